// Shows the view that the address names, and again after each edit. Scrolling and focus are kept.
import { library, source } from "./data/library.js";
import { byId, fill, h } from "./dom.js";
import { say } from "./editing/edits.js";
import { buildHeader, markTab, updateHeader } from "./header.js";
import { onKey } from "./keys.js";
import { empty, heading } from "./parts/common.js";
import { showItem } from "./parts/item-details.js";
import { current, href } from "./route.js";
import { clusterView } from "./views/cluster.js";
import { clustersView } from "./views/clusters.js";
import { mapView } from "./views/map.js";
import { reviewView } from "./views/review.js";
import { searchView } from "./views/search.js";
import { summaryView } from "./views/summary.js";

const VIEWS = {
  clusters: clustersView,
  cluster: clusterView,
  search: searchView,
  review: reviewView,
  map: mapView,
  summary: summaryView,
};
const main = byId("view");
const visited = new Map(); // by history entry: where the user was
let onScreen = {};
let renders = 0;

// An item opens over a view, which stays as it is. The map shows it by itself.
const viewKey = (route) => href(route.view === "map" ? route : { ...route, item: null });
const whereabouts = () => ({ scroll: scrollY, focus: document.activeElement.dataset.focus });

async function render({ again = false } = {}) {
  const [route, own] = [current(), ++renders];
  const here = whereabouts();
  visited.set(onScreen.entry, here);
  if (!history.state) history.replaceState(Math.random(), "");
  if (again || viewKey(route) !== onScreen.key) {
    onScreen.key = null;
    main.ariaBusy = "true";
    markTab(route);
    const content = await build(route);
    if (own !== renders) return;
    document.querySelector("dialog.picker")?.close(); // its question was about the old view
    const sameKind = route.view === main.dataset.view;
    await showItem();
    updateHeader(route);
    fill(main, content).dataset.view = route.view;
    [main.ariaBusy, library.seen] = ["false", library.revision];
    document.title = `${main.querySelector("h1")?.textContent ?? "Map"} – ${library.title ?? "graphclust"}`;
    restore(again ? here : (visited.get(history.state) ?? { scroll: 0, focus: sameKind && here.focus }));
  }
  onScreen = { key: viewKey(route), entry: history.state };
  await showItem(route.view === "map" ? undefined : route.item).catch((error) => say(error.message, { failed: true }));
}

async function build(route) {
  try {
    Object.assign(library, await source.overview());
    if (!Object.hasOwn(VIEWS, route.view)) throw new Error(`there is no view called ${route.view}`);
    return await VIEWS[route.view](route);
  } catch (error) {
    const home = h("p.centred", {}, h("a.button", { href: href({ view: "clusters" }) }, "Show all clusters"));
    return [heading("Not available"), empty(error.message[0].toUpperCase() + error.message.slice(1)), home];
  }
}

function restore({ scroll, focus }) {
  scrollTo(0, scroll);
  if (document.activeElement === byId("search")) return;
  const target = [...main.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === focus);
  (target ?? main.querySelector("h1"))?.focus({ preventScroll: true });
}

// A tab that comes to the front catches up with the edits of the others.
async function catchUp() {
  const { revision } = await source.overview().catch(() => library);
  if (revision !== library.seen && !document.querySelector(".saving, dialog.picker")) render({ again: true });
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => render());
addEventListener("refresh", ({ detail: done }) => render({ again: true }).finally(done));
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
buildHeader();
render();
