// The bar at the top: the views, search, undo and redo.
import { editable, library } from "./data/library.js";
import { byId, fill, h, icon, iconButton } from "./dom.js";
import { edit } from "./editing/edits.js";
import { showKeys } from "./keys.js";
import { current, go, href } from "./route.js";

const TABS = { clusters: "Clusters", review: "Review", map: "Map", summary: "Summary" };
const tabs = Object.entries(TABS).map(([view, text], place) =>
  h("a", { href: href({ view }), "data-view": view, "aria-keyshortcuts": place + 1 }, icon(view), text),
);
const travels = Object.entries({ undo: "Control+Z", redo: "Control+Shift+Z" }).map(([action, key]) => [
  action,
  iconButton(action, action === "undo" ? "Undo" : "Redo", () => edit(action), { key, disabled: true }),
]);

export function buildHeader() {
  const keys = h(
    "button.button.square.help",
    { type: "button", onclick: showKeys, title: "Keys", "aria-label": "Keys", "aria-keyshortcuts": "?" },
    "?",
  );
  fill(byId("tabs"), tabs);
  fill(byId("tools"), editable ? travels.map(([, node]) => node) : h("span.badge", {}, "Report"), keys);
  const field = byId("search");
  let timer;
  const search = () => {
    const replace = current().view === "search";
    if (field.value.trim() || replace)
      go(href(field.value.trim() ? { view: "search", q: field.value } : { view: "clusters" }), { replace });
  };
  field.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, 200);
  };
  field.onkeydown = ({ key }) => {
    if (key === "Enter" || key === "ArrowDown") byId("view").querySelector("h1")?.focus();
  };
}

export function markTab({ view }) {
  for (const tab of tabs)
    tab.ariaCurrent = tab.dataset.view === (view === "cluster" ? "clusters" : view) ? "page" : null;
}

export function updateHeader({ view, q }) {
  byId("library").textContent = library.title;
  for (const [action, node] of travels)
    Object.assign(node, { disabled: !library[action], title: `${node.ariaLabel} ${library[action] ?? ""}` });
  if (document.activeElement !== byId("search") || (view !== "search" && byId("view").dataset.view === "search"))
    byId("search").value = q ?? "";
}
