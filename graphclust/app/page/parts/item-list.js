// A list of items: a grid of pictures, or else a table of their texts or columns.
import { editable, library } from "../data/library.js";
import { button, clipped, h } from "../dom.js";
import { move } from "../editing/actions.js";
import { selection } from "../editing/selection.js";
import { clusterChip, columnsOf, itemHref, labelOf, picture, titleOf } from "./common.js";

const COLUMNS = 12; // of the user's; an item's details have them all

// `list` names the list for its selection. With `mixed`, each item's cluster is shown too.
export function itemList(items, list, { mixed = false } = {}) {
  const actions = (chosen) => button("Move to…", () => move(chosen), { key: "m", kind: "primary" });
  const ticks = editable ? selection(`${list} ${library.revision}`, "item", actions) : null;
  return [(library.pictures ? grid : table)(items, ticks, mixed), ticks?.bar()];
}

const opening = (item) => ({ href: itemHref(item), "data-item": item.id, "data-focus": `item ${item.id}` });

function grid(items, ticks, mixed) {
  const tile = (item) => {
    const link = h("a.open", { ...opening(item), "aria-label": item.id, title: item.id }, picture(item));
    return h("li.entry", {}, link, ticks?.box(item, item.id), mixed && h("small", {}, titleOf(item.cluster)));
  };
  return h("ul.tiles", { "aria-label": "Items" }, items.map(tile));
}

function table(items, ticks, mixed) {
  if (!items.length) return null;
  const labelled = library.text ?? library.label;
  const own = (item) => [...(labelled === null ? [] : [["id", item.id]]), ...columnsOf(item).slice(0, COLUMNS)];
  const names = [
    library.columns[labelled] ?? "id",
    ...(mixed ? ["cluster"] : []),
    ...own(items[0]).map(([name]) => name),
    "confidence",
  ];
  const row = (item) =>
    h(
      "tr.entry",
      {},
      ticks && h("td.ticks", {}, ticks.box(item, item.id)),
      h(
        library.text === null ? "td" : "td.prose",
        {},
        h("a.open", opening(item), clipped(labelOf(item), 400) || "(empty)"),
      ),
      mixed && h("td", {}, clusterChip(item.cluster)),
      own(item).map(([, value]) => h("td.value", {}, clipped(value ?? "", 80))),
      h("td.value", {}, `${item.confidence}%`),
    );
  const head = h(
    "tr",
    {},
    ticks && h("td"),
    names.map((name) => h("th", { scope: "col" }, name)),
  );
  return h(
    ".scrolling",
    {},
    h("table", { "aria-label": "Items" }, h("thead", {}, head), h("tbody", {}, items.map(row))),
  );
}
