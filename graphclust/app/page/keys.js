// The keyboard. A key presses the control that names it in aria-keyshortcuts; arrows move within a list.
import { editable } from "./data/library.js";
import { byId, h, iconButton, modal } from "./dom.js";
import { facts } from "./parts/common.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const BROWSING = {
  "/": "Search",
  "1 2 3 4": "Clusters, review, map, summary",
  Arrows: "Move in a list or on the map",
  Enter: "Open",
  "[ ]": "Previous and next page",
  "+ - 0": "Zoom the map",
  Esc: "Close",
};
const EDITING = {
  Space: "Select; A then selects the page",
  N: "Name",
  M: "Merge or move the selection",
  G: "Merge this cluster with another",
  H: "Hide",
  "Y N S": "Answer yes or no, or skip",
  "Ctrl Z": "Undo; with Shift, redo",
};

export function showKeys() {
  const pairs = Object.entries({ ...BROWSING, ...(editable && EDITING) }).map(([keys, text]) => [
    keys.split(" ").map((key) => h("kbd", {}, key)),
    text,
  ]);
  const head = h(
    "header",
    {},
    h("h2", {}, "Keys"),
    iconButton("close", "Close", () => dialog.close()),
  );
  const dialog = modal(".keys", "Keys", h("div", {}, head, facts(pairs)));
}

function neighbor(entry, [right, down]) {
  const entries = [...entry.parentNode.children];
  const across = entries.filter((other) => other.offsetTop === entries[0].offsetTop).length;
  return entries[entries.indexOf(entry) + right + down * across];
}

function control(key, target) {
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  const entry = !dialog && target.closest(".entry");
  if (key === " " && target.matches(".open")) return entry.querySelector(".tick input");
  const own = entry && [...entry.querySelectorAll("[data-entry-key]")].find((node) => node.dataset.entryKey === key);
  return (
    own ||
    [...(dialog ?? document).querySelectorAll("[aria-keyshortcuts]")].findLast((node) => node.ariaKeyShortcuts === key)
  );
}

export function onKey(event) {
  const { target, ctrlKey, metaKey, shiftKey, altKey } = event;
  if (event.defaultPrevented || target.matches("input:not([type=checkbox]), select")) return;
  const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const command = (ctrlKey || metaKey) && !altKey;
  const key = command ? `Control+${shiftKey ? "Shift+" : ""}${plain.toUpperCase()}` : plain === "=" ? "+" : plain;
  if (altKey && !/^[^a-z\d]$/.test(key)) return; // some layouts need Alt for brackets
  const entry = target.closest(".entry");
  if (key in ARROWS && !target.closest("dialog") && (entry || (target.matches("h1") && key === "ArrowDown"))) {
    const next = entry ? neighbor(entry, ARROWS[key]) : byId("view").querySelector(".entry");
    next?.querySelector(".open").focus();
  } else if (key === "/" && !target.closest("dialog")) {
    byId("search").focus();
    byId("search").select();
  } else {
    const found = control(key, target);
    if (!found || (event.repeat && /^[a-z]$/.test(key))) return;
    found.click();
  }
  event.preventDefault();
}
