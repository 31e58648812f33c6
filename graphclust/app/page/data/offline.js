// The source of a report: it gives the server's answers from the data in the file, and cannot edit.
import { unpack, unpackLevel } from "./packed.js";

const TYPICAL = 4;

export function offline(data) {
  const { overview, ids, columns } = data;
  const [order, leaves] = [data.order, data.leaves].map((text) => unpack(text, Uint32Array));
  const confidence = unpack(data.confidence, Uint8Array);
  const levels = [];
  let searched, arcs;

  // A level, with its items by cluster and then from the most typical.
  function levelOf(number = overview.level) {
    if (!data.levels[number]) throw new Error(`there is no level ${number}`);
    if (levels[number]) return levels[number];
    const ofLeaf = unpack(data.levels[number].ofLeaf, Uint32Array);
    const level = unpackLevel(
      number,
      data.levels[number],
      leaves.map((leaf) => ofLeaf[leaf]),
    );
    let total = 0;
    const ends = level.sizes.map((size) => (total += size) - size);
    const sorted = new Uint32Array(order.length);
    for (const row of order) sorted[ends[level.of[row]]++] = row;
    level.rows = (place) => sorted.subarray(ends[place] - level.sizes[place], ends[place]);
    level.place = (id) => found(level.ids.indexOf(Number(id)), `cluster ${id}`);
    return (levels[number] = level);
  }

  function found(place, what) {
    if (place < 0) throw new Error(`there is no ${what}`);
    return place;
  }

  const values = (row) => columns.map((column) => column[row] ?? null);
  const cluster = (row) => levelOf().cluster(levelOf().of[row]);
  const item = (row) => ({
    row,
    id: ids[row],
    values: values(row),
    confidence: confidence[row],
    cluster: cluster(row),
  });
  const card = (level, place) => ({
    ...level.cluster(place),
    items: Array.from(level.rows(place).slice(0, TYPICAL), item),
  });
  const page = (all, { start = 0, count }, shown) => ({
    total: all.length,
    rows: Array.from(all.slice(start, start + count), (each) => shown(each)),
  });
  const firstIf = (all, exact) => [...all.filter(exact), ...all.filter((each) => !exact(each))];

  const answers = {
    overview: () => overview,
    questions: () => data.questions,
    map: () => data.map,
    coloring: ({ level }) => levelOf(level),
    items: ({ rows }) => rows.map(item),
    cluster: ({ level, id }) => card(levelOf(level), levelOf(level).place(id)),

    clusters({ level: number, show, query = "", within, ...range }) {
      const level = levelOf(number);
      const text = query.trim().toLowerCase();
      const exact = (place) =>
        String(level.ids[place]) === text.replace(/^#/, "") || level.cluster(place).name?.toLowerCase() === text;
      let places = [...level.ids.keys()];
      if (within) {
        const [other, id] = within.split(",").map(Number);
        const met = new Set(
          levelOf(other)
            .rows(levelOf(other).place(id))
            .map((row) => level.of[row]),
        );
        places = places.filter((place) => met.has(place));
      }
      places = places.filter((place) => {
        const { name, hidden, keywords } = level.cluster(place);
        if (show && hidden !== (show === "hidden")) return false;
        if (show === (name === null ? "named" : "unnamed")) return false;
        return exact(place) || [name ?? "", keywords.join(" ")].some((own) => own.toLowerCase().includes(text));
      });
      return page(firstIf(places, exact), range, (place) => card(level, place));
    },

    members({ level, id, reverse, ...range }) {
      const rows = levelOf(level).rows(levelOf(level).place(id));
      return page(reverse ? rows.slice().reverse() : rows, range, item);
    },

    search({ query, ...range }) {
      searched ??= ids.map((id, row) => [id, ...values(row)].join("\n").toLowerCase());
      const words = query.toLowerCase().match(/\S+/g);
      const rows = words ? [...ids.keys()].filter((row) => words.every((word) => searched[row].includes(word))) : [];
      return page(
        firstIf(rows, (row) => ids[row] === query),
        range,
        item,
      );
    },

    item({ id }) {
      const row = found(ids.indexOf(id), `item ${id}`);
      const { sources, targets, values: weights } = data.arcs;
      arcs ??= [unpack(sources, Uint32Array), unpack(targets, Uint32Array), unpack(weights, Float32Array)];
      const sums = new Map();
      arcs[0].forEach((source, arc) => {
        const target = arcs[1][arc];
        const other = source === row ? target : overview.network && target === row ? source : row;
        if (other !== row) sums.set(other, (sums.get(other) ?? 0) + arcs[2][arc]);
      });
      const near = overview.network ? [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]) : [...sums];
      return { ...item(row), neighbors: near.map((pair) => pair[0]), measures: near.map((pair) => pair[1]) };
    },
  };
  const picture = ({ row }) => data.pictures[row] ?? null;
  return {
    ...Object.fromEntries(Object.entries(answers).map(([name, answer]) => [name, async (given) => answer(given)])),
    thumbnail: picture,
    photo: picture,
  };
}
