// The edits that first ask the user something: naming, merging and moving.
import { source } from "../data/library.js";
import { counted, h, icon } from "../dom.js";
import { sized } from "../parts/common.js";
import { edit } from "./edits.js";
import { clusterOption, pick } from "./picker.js";

const badge = (name) => h(".avatar.blank", {}, icon(name));

export async function name(cluster) {
  async function suggest(text) {
    const typed = text !== cluster.name && text;
    const pages = await Promise.all(
      ["named", "hidden"].map((show) => source.clusters({ show, query: typed || null, count: 20 })),
    );
    const others = pages.flatMap(({ rows }) => rows).filter((other) => other.name !== null && other.id !== cluster.id);
    const joins = (some) => some.map((other) => clusterOption(other, other.name, "Merge with "));
    const taken = others.filter((other) => other.name === text);
    const own = { value: text, picture: badge("pencil"), title: `Name it “${text}”` };
    const none = { value: "", picture: badge("close"), title: "Remove the name" };
    // What Enter takes is never a merge, unless its very name was typed.
    const first = taken.length
      ? joins(taken)
      : text
        ? [own]
        : cluster.name
          ? []
          : [{ picture: badge("pencil"), title: "Type a name" }];
    return [
      ...first,
      ...(cluster.name && !typed ? [none] : []),
      ...joins(others.filter((other) => other.name !== text)),
    ];
  }
  const text = await pick({ title: `Name ${sized(cluster)}`, field: "Name", text: cluster.name ?? "", suggest });
  if (text !== undefined && text !== cluster.name) await edit("name", { cluster: cluster.id, name: text });
}

export async function merge(clusters) {
  const named = clusters.filter((cluster) => cluster.name !== null);
  const suggest = async (text) => {
    const known = named.filter((each) => each.name.toLowerCase().includes(text.toLowerCase()));
    return known.map((each) => clusterOption(each, each.name));
  };
  const kept = named.length > 1 ? await pick({ title: "Which name stays?", field: "Name", suggest }) : "";
  if (kept !== undefined) await edit("merge", { clusters: clusters.map(({ id }) => id), name: kept });
}

// Clusters to choose from: those that match the text, or else those that resemble `near`, and the named.
async function candidates(text, near, except) {
  const pages = text ? [{ query: text }] : [{ show: "named" }, { show: "unnamed" }];
  const [similar, ...found] = await Promise.all([
    text ? [] : source.similar({ id: near }),
    ...pages.map(async (page) => (await source.clusters({ ...page, count: 15 })).rows),
  ]);
  const distinct = new Map([...similar, ...found.flat()].map((cluster) => [cluster.id, cluster]));
  distinct.delete(except);
  return [...distinct.values()].map((cluster) => clusterOption(cluster, cluster));
}

export async function mergeWith(cluster) {
  const suggest = (text) => candidates(text, cluster.id, cluster.id);
  const other = await pick({ title: `Merge ${sized(cluster)} with`, field: "Name, keyword or number", suggest });
  if (other) await merge([cluster, other]);
}

export async function move(items) {
  const [from, ids] = [items[0].cluster.id, items.map(({ id }) => id)];
  const except = items.every((item) => item.cluster.id === from) ? from : null;
  const fresh = { value: "new", picture: badge("plus"), title: "A new cluster" };
  const suggest = async (text) => [...(text ? [] : [fresh]), ...(await candidates(text, from, except))];
  const to = await pick({
    title: `Move ${counted(items.length, "item")} to`,
    field: "Name, keyword or number",
    suggest,
  });
  if (to) await (to === "new" ? edit("split", { items: ids }) : edit("move", { items: ids, to: to.id }));
}

export const hide = (clusters, hidden) => edit(hidden ? "hide" : "unhide", { clusters: clusters.map(({ id }) => id) });
