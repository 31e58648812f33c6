// A list of clusters: cards with a cover for photos, and otherwise rows with keywords and typical members.
import { editable, library } from "../data/library.js";
import { clipped, counted, h, icon, number } from "../dom.js";
import { name } from "../editing/actions.js";
import { clusterHref, columnsOf, dot, keywords, labelOf, picture, titleOf } from "./common.js";

export function clusterList(clusters, ticks) {
  const largest = Math.max(...clusters.map(({ size }) => size));
  const shown = clusters.map((cluster) =>
    (library.pictures ? card : row)(cluster, ticks?.box(cluster, titleOf(cluster)), largest),
  );
  return h(library.pictures ? "ul.cards" : "ul.topics", { "aria-label": "Clusters" }, shown);
}

const opening = (cluster) => ({ href: clusterHref(cluster), "data-focus": `cluster ${cluster.id}` });

function naming(cluster) {
  if (!editable || cluster.level !== library.level) return null;
  const [label, onclick] = [`${cluster.name === null ? "Name" : "Rename"} ${titleOf(cluster)}`, () => name(cluster)];
  const attributes = {
    type: "button",
    onclick,
    "aria-label": label,
    "data-entry-key": "n",
    "data-focus": `name ${cluster.id}`,
  };
  return h("button.naming", attributes, cluster.name === null ? "Add a name" : icon("pencil"));
}

function card(cluster, box) {
  const covers = cluster.items.slice(0, cluster.items.length < 4 ? 1 : 4).map((item) => picture(item));
  const title = h(cluster.name === null ? "span.title.unnamed" : "span.title", {}, titleOf(cluster));
  const foot = h(
    ".foot",
    {},
    h("small", {}, counted(cluster.size, "item"), cluster.hidden && " · hidden"),
    naming(cluster),
  );
  return h("li.entry", {}, h("a.open", opening(cluster), h(".cover", {}, covers), title), box, foot);
}

function row(cluster, box, largest) {
  const title = h("a.open", opening(cluster), dot(cluster), h("span.title", {}, titleOf(cluster)));
  const bar = h("i", { style: { width: `${(100 * cluster.size) / largest}%`, background: cluster.color } });
  return h(
    "li.entry",
    {},
    box,
    h(".who", {}, title, naming(cluster), cluster.hidden && h("small", {}, "hidden")),
    h(".what", {}, keywords(cluster), typical(cluster.items)),
    h(".size", {}, h("span", { title: "Items" }, number(cluster.size)), h(".meter", {}, bar)),
  );
}

function typical(items) {
  if (library.text !== null)
    return [...new Set(items.map(labelOf))].slice(0, 2).map((text) => h("p", {}, clipped(text, 300)));
  const columns = library.network ? [] : columnsOf(items[0]).filter(([, value]) => value !== null);
  if (!columns.length) return h("p", {}, items.map(labelOf).join(", "));
  return h("p", {}, clipped([items[0].id, ...columns.map((pair) => pair.join(": "))].join(" · "), 300));
}
