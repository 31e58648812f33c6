// Ticking clusters or items, and the bar of what can be done with them. Ticks last across pages of one list.
import { button, counted, fill, h, iconButton } from "../dom.js";

let scope;
const chosen = new Map();

// `list` names the list, and its revision. `actions(chosen)` gives the bar's buttons.
export function selection(list, noun, actions) {
  if (list !== scope) chosen.clear();
  scope = list;
  const bar = h(".bar", { role: "toolbar", "aria-label": "Selection" });
  const boxes = [];
  let anchor = null;

  function set(some, ticked) {
    for (const { thing } of some) ticked ? chosen.set(thing.id, thing) : chosen.delete(thing.id);
    update();
  }

  function update() {
    for (const { thing, input } of boxes) input.checked = chosen.has(thing.id);
    bar.hidden = !chosen.size;
    if (bar.hidden) return fill(bar);
    const all =
      boxes.some(({ input }) => !input.checked) &&
      button("All", () => set(boxes, true), { key: "a", kind: "quiet", title: "Select all on this page" });
    const clear = iconButton("close", "Clear the selection", () => update(chosen.clear()), { key: "Escape" });
    return fill(bar, clear, h("b", {}, counted(chosen.size, noun)), all, actions([...chosen.values()]));
  }

  function box(thing, label) {
    const place = boxes.length;
    const onclick = ({ shiftKey }) => {
      const from = shiftKey ? (anchor ?? place) : place;
      anchor = place;
      set(boxes.slice(Math.min(from, place), Math.max(from, place) + 1), input.checked);
    };
    const input = h("input", { type: "checkbox", "aria-label": `Select ${label}`, onclick });
    boxes.push({ thing, input });
    return h("label.tick", {}, input);
  }

  return { box, bar: update };
}
