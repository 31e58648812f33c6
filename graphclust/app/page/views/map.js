// The map, beside a panel with the largest clusters, or the chosen cluster or item.
import { levelOf, library, source } from "../data/library.js";
import { clipped, counted, fill, h, iconButton, number } from "../dom.js";
import { Camera, steer } from "../map/camera.js";
import { Painter } from "../map/painter.js";
import { Places } from "../map/places.js";
import { clusterHref, dot, heading, keywords, labelOf, levelMenu, picture, titleOf } from "../parts/common.js";
import { details, whole } from "../parts/item-details.js";
import { current, go, here, note } from "../route.js";

const LISTED = 50;
let shown = null; // the map that was drawn last, which a change of focus keeps

export async function mapView(route) {
  const level = levelOf(route);
  const key = `${library.revision} ${level}`;
  if (shown?.key !== key) shown = { key, ...stage(...(await Promise.all([source.map(), source.coloring({ level })]))) };
  const { places, element, show } = shown;
  const item = route.item !== undefined && (await source.item({ id: route.item }));
  const place = places.level.ids.indexOf(Number(route.cluster));
  const close = iconButton("close", "Close", () => go(here({ item: null })), { key: "Escape" });
  const side = item ? [whole(item), await details(item, close)] : legend(places.level, place, level);
  const members = () => [...places.level.of.keys()].filter((row) => places.level.of[row] === place);
  if (item) show({ row: item.row, neighbors: item.neighbors }, [item.row, ...item.neighbors], route.at);
  else show(place < 0 ? {} : { place }, place < 0 ? undefined : members(), route.at);
  return h(".map", {}, element, h("aside.details", {}, side));
}

function legend(clusters, focused, level) {
  const entry = (place) => {
    const [cluster, open] = [clusters.cluster(place), place === focused];
    const address = here({ cluster: open ? null : cluster.id, at: null });
    const text = h("span", {}, titleOf(cluster), !open && h("small", {}, cluster.keywords.slice(0, 4).join(", ")));
    const link = h(
      "a",
      { href: address, "aria-current": open && "true", "data-focus": `cluster ${cluster.id}` },
      dot(cluster),
      text,
      h("small", {}, number(cluster.size)),
    );
    return h(
      "li",
      {},
      link,
      open &&
        h(".opened", {}, keywords(cluster), h("a.button.primary", { href: clusterHref(cluster) }, "Open the cluster")),
    );
  };
  const places = [...clusters.ids.keys()].filter((place) => !clusters.hidden[place]).slice(0, LISTED);
  return [
    h("header", {}, heading("Map"), levelMenu(level)),
    h(
      "p.hint",
      {},
      `Choose a ${library.network ? "node" : "dot"} to see it and its neighbours. Zoom in for ${library.pictures ? "pictures" : "labels"}.`,
    ),
    h("ul.neighbors", {}, (focused < 0 || places.includes(focused) ? places : [focused, ...places]).map(entry)),
  ];
}

function stage(map, coloring) {
  const label = `Map of ${counted(library.items, "item")}. Arrow keys move it, and Enter chooses the item in the middle.`;
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label, "data-focus": "map" });
  const [camera, places, tip] = [new Camera(), new Places(map, coloring), h(".tip", { hidden: true })];
  const painter = new Painter(canvas, camera, places);
  const everything = places.bounds();
  let [aim, timer, pointedRow] = [null, 0, -1];

  const position = () => [camera.x, camera.y, camera.scale].map((value) => Number(value.toPrecision(6))).join(",");
  function moved() {
    [aim, tip.hidden, pointedRow] = [null, true, -1];
    painter.redraw();
    clearTimeout(timer);
    timer = setTimeout(() => canvas.isConnected && current().view === "map" && note({ at: position() }), 300);
  }

  async function pointed(x, y) {
    const row = places.nearest(camera, x, y, 4);
    if (row === pointedRow) return;
    [pointedRow, tip.hidden] = [row, true];
    const [item] = row < 0 ? [] : await source.items({ rows: [row] });
    if (!item || row !== pointedRow) return;
    const cluster = coloring.cluster(coloring.of[row]);
    fill(
      tip,
      library.pictures && picture(item),
      h("span", {}, clipped(labelOf(item), 140), h("small", {}, titleOf(cluster))),
    ).hidden = false;
    tip.style.left = `${Math.max(Math.min(x + 14, camera.width - tip.offsetWidth - 4), 0)}px`;
    tip.style.top = `${Math.min(y + 14, camera.height - tip.offsetHeight - 4)}px`;
  }

  async function chose(x, y, reach) {
    const row = places.nearest(camera, x, y, reach);
    const [item] = row < 0 ? [] : await source.items({ rows: [row] });
    go(here({ item: item?.id, cluster: null, at: position() }));
  }

  function resize() {
    if (!canvas.clientWidth || !canvas.clientHeight) return;
    Object.assign(camera, { width: canvas.clientWidth, height: canvas.clientHeight, most: 70 / places.typical });
    [canvas.width, canvas.height] = [camera.width, camera.height].map((side) => Math.ceil(side * devicePixelRatio));
    const { x, y, scale } = camera;
    camera.frame(everything);
    Object.assign(camera, { x, y, scale, least: camera.scale / 2 });
    if (aim) camera.frame(aim);
    painter.redraw();
  }

  // Highlight `focus`, and look from the address's position, or else at `rows`.
  function show(focus, rows, at) {
    const [x, y, scale] = at?.split(",").map(Number) ?? [];
    clearTimeout(timer);
    painter.focus = focus;
    aim = Number.isFinite(x + y) && scale > 0 ? null : rows ? places.bounds(rows) : everything;
    if (!aim) Object.assign(camera, { x, y, scale });
    resize();
  }

  steer(canvas, camera, { moved, pointed, chose });
  new ResizeObserver(resize).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = painter.redraw;
  const zooms = [
    iconButton("plus", "Zoom in", () => moved(camera.zoom(1.6)), { key: "+" }),
    iconButton("minus", "Zoom out", () => moved(camera.zoom(1 / 1.6)), { key: "-" }),
    iconButton("fit", "Show everything", () => moved(camera.frame(everything)), { key: "0" }),
  ];
  const drawn = places.edges.length / 2;
  const partial =
    drawn < map.allEdges && h("small.partial", {}, `The heaviest ${number(drawn)} of ${counted(map.allEdges, "edge")}`);
  return { places, show, element: h(".stage", {}, canvas, tip, h(".zooms", {}, zooms), partial) };
}
