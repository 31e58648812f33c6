// One item: its whole photo or text, its columns and its neighbours. It opens over any view, as ?item=ID.
import { editable, library, source } from "../data/library.js";
import { button, byId, clipped, counted, fill, h, iconButton, modal, toast } from "../dom.js";
import { move } from "../editing/actions.js";
import { current, go, here, href } from "../route.js";
import { clusterChip, columnsOf, dot, facts, itemHref, labelOf, picture, titleOf } from "./common.js";

const BATCH = 60; // neighbours listed at a time
let dialog = null;

export const whole = (item) => library.pictures && h(".whole", {}, picture(item, { whole: true }));

export async function details(item, ...tools) {
  const title = library.text === null ? labelOf(item) : item.id;
  const onMap =
    current().view !== "map" && h("a.button", { href: href({ view: "map", item: item.id }) }, "Show on the map");
  return [
    h("header", {}, h("h2", {}, title), tools),
    h("p", {}, clusterChip(item.cluster)),
    library.text !== null && h("p.prose", {}, labelOf(item)),
    facts([["id", title === item.id ? null : item.id], ...columnsOf(item), ["confidence", `${item.confidence}%`]]),
    h(".actions", {}, editable && button("Move to…", () => move([item]), { key: "m" }), onMap),
    item.neighbors.length > 0 && (await neighbors(item)),
  ];
}

async function neighbors(item) {
  const list = h("ul.neighbors");
  const more = button("Show more", extend, { kind: "quiet" });
  async function extend() {
    const start = list.children.length;
    const others = await source.items({ rows: item.neighbors.slice(start, start + BATCH) });
    const row = (other, at) => {
      const measure = String(Number(item.measures[start + at].toPrecision(3)));
      const text = h(
        "span",
        {},
        clipped(labelOf(other), 140),
        h("small", {}, dot(other.cluster), titleOf(other.cluster)),
      );
      return h(
        "li",
        {},
        h("a", { href: itemHref(other) }, library.pictures && picture(other), text, h("small", {}, measure)),
      );
    };
    if (start === list.children.length) list.append(...others.map(row));
    more.hidden = list.children.length >= item.neighbors.length;
  }
  await extend();
  const title = library.network ? counted(item.neighbors.length, "neighbour") : "Nearest items";
  return [h("h3", {}, title, h("small", {}, library.measure)), list, more];
}

// Show the item that the address names in a dialog, or close the dialog if `id` is undefined.
export async function showItem(id) {
  if (id === undefined) {
    dialog?.close();
    dialog = null;
    return;
  }
  const item = await source.item({ id });
  const listed = [...byId("view").querySelectorAll("[data-item]")].map((link) => link.dataset.item);
  const step = (by, side, label, key) => {
    const other = listed[listed.indexOf(id) + by];
    return (
      listed.includes(id) &&
      iconButton(side, label, () => go(here({ item: other }), { replace: true }), {
        key,
        disabled: other === undefined,
      })
    );
  };
  const close = iconButton("close", "Close", () => dialog.close());
  const side = await details(
    item,
    step(-1, "left", "Previous item", "ArrowLeft"),
    step(1, "right", "Next item", "ArrowRight"),
    close,
  );
  if (current().item !== id) return;
  if (!dialog?.open) {
    const own = (dialog = modal(library.pictures ? ".item.pictured" : ".item", "Item"));
    own.addEventListener("close", () => own === dialog && current().item !== undefined && go(here({ item: null })));
  }
  fill(dialog, whole(item), h(".details", {}, side), toast); // all outside a modal dialog is inert
  close.focus({ preventScroll: true });
}
