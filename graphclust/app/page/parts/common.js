// The small pieces that many views show: titles, pictures, chips and pagers.
import { library, source } from "../data/library.js";
import { clipped, counted, h, icon, number } from "../dom.js";
import { current, go, here, href } from "../route.js";

export const titleOf = ({ id, name }) => name ?? (id < 0 ? "In no cluster" : `Cluster ${id}`);
export const sized = (cluster) => `${titleOf(cluster)} (${number(cluster.size)})`;
export const labelOf = (item) => item.values[library.text ?? library.label] ?? item.id;
export const itemHref = (item) => here({ item: item.id });
export const levelParameter = (level) => (level === library.level ? null : level);
export const clusterHref = ({ id, level }) => href({ view: "cluster", id, level: levelParameter(level) });
export const dot = ({ color }) => h("i.dot", { style: { background: color } });
export const heading = (text) => h("h1", { tabindex: -1 }, text);
export const empty = (title, text) => h(".empty", {}, h("strong", {}, title), text && h("p", {}, text));

export const clusterChip = (cluster) =>
  h(
    "a.chip",
    { href: clusterHref(cluster) },
    dot(cluster),
    h("span", {}, titleOf(cluster)),
    h("small", {}, number(cluster.size)),
  );

export const keywords = (cluster) =>
  cluster.keywords.length > 0 &&
  h(
    ".keywords",
    {},
    cluster.keywords.map((word) => h("span", {}, word)),
  );

// An item's picture, or its id where there is none to show.
export function picture(item, { whole = false } = {}) {
  const src = whole ? source.photo(item) : source.thumbnail(item);
  const absent = () => h("span.picture.absent", { title: "No picture to show" }, clipped(item.id, 40));
  if (!src) return absent();
  const image = h("img.picture", { loading: whole ? null : "lazy", alt: whole ? item.id : "", src });
  image.onerror = () => image.replaceWith(absent());
  return image;
}

export const avatar = (cluster) => h(".avatar", {}, library.pictures ? picture(cluster.items[0]) : dot(cluster));

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null);
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

// Pairs of a column's name and an item's value, without the one that is shown as its label.
export const columnsOf = (item) =>
  library.columns
    .map((name, place) => [name, item.values[place]])
    .filter((_, place) => place !== (library.text ?? library.label));

export function choices(label, name, options) {
  const link = ([value, text]) => {
    const chosen = (current()[name] ?? null) === value;
    return h(
      "a",
      { href: here({ [name]: value, page: null, item: null }), "aria-current": chosen && "true", "data-focus": text },
      text,
    );
  };
  return h("nav.choices", { "aria-label": label }, options.map(link));
}

export function levelMenu(level) {
  if (library.levels.length < 2) return null;
  const option = ({ clusters }, value) =>
    h(
      "option",
      { value, selected: value === level },
      `Level ${value}: ${counted(clusters, "cluster")}${value === library.level ? " (in use)" : ""}`,
    );
  const onchange = ({ target }) =>
    go(here({ level: levelParameter(Number(target.value)), page: null, within: null, cluster: null }));
  return h("select", { "aria-label": "Level of detail", "data-focus": "level", onchange }, library.levels.map(option));
}

// The range that the address's `page` stands for.
export const range = (page, count) => ({ start: (Math.max(parseInt(page) || 1, 1) - 1) * count, count });

export function pager(total, { start, count }, name = "page") {
  const [page, last] = [start / count + 1, Math.max(Math.ceil(total / count), 1)];
  if (last === 1 && page === 1) return null;
  const to = (target) => here({ [name]: Math.min(Math.max(target, 1), last), item: null });
  const step = (target, side, label, key) =>
    h(
      "a.button.square",
      {
        href: target >= 1 && target <= Math.max(last, page - 1) && to(target),
        "aria-label": label,
        title: label,
        role: "link",
        "aria-keyshortcuts": key,
      },
      icon(side),
    );
  const field = h("input", {
    type: "number",
    min: 1,
    max: last,
    value: page,
    "aria-label": "Page",
    onchange: () => go(to(parseInt(field.value) || 1)),
  });
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    step(page - 1, "left", "Previous page", "["),
    field,
    `of ${number(last)}`,
    step(page + 1, "right", "Next page", "]"),
  );
}
