// All the clusters of a level.
import { editable, levelOf, library, source } from "../data/library.js";
import { button, counted, h } from "../dom.js";
import { hide, merge } from "../editing/actions.js";
import { edit } from "../editing/edits.js";
import { selection } from "../editing/selection.js";
import { clusterList } from "../parts/cluster-list.js";
import { choices, clusterChip, empty, heading, levelMenu, pager, range } from "../parts/common.js";
import { href } from "../route.js";

const SHOWN = [
  [null, "All"],
  ["named", "Named"],
  ["unnamed", "Unnamed"],
  ["hidden", "Hidden"],
];
const NONE = {
  named: ["No cluster has a name yet", editable && "Choose “Add a name” on any cluster."],
  unnamed: ["Every cluster has a name"],
  hidden: ["Nothing is hidden", editable && "Tick the clusters of no interest, and choose “Hide”."],
};

export async function clustersView(route) {
  const [level, page] = [levelOf(route), range(route.page, 60)];
  const [parentLevel, parentId] = route.within?.split(",") ?? [];
  const [{ total, rows }, parent] = await Promise.all([
    source.clusters({ level, show: route.show ?? "all", within: route.within, ...page }),
    route.within && source.cluster({ level: Number(parentLevel), id: parentId }),
  ]);
  const ticks = clusterTicks(level);
  const about = parent
    ? ["that share items with ", clusterChip(parent)]
    : !route.show && `of ${counted(library.items, "item")}`;
  return [
    h(
      ".head",
      {},
      h(".name", {}, heading(counted(total, route.show ? `${route.show} cluster` : "cluster")), h("p", {}, about)),
      choices("Show", "show", SHOWN),
      levelMenu(level),
    ),
    library.warning && h(".notice", {}, library.warning),
    otherLevel(level),
    rows.length ? clusterList(rows, ticks) : empty(...(NONE[route.show] ?? ["No clusters here"])),
    pager(total, page),
    ticks?.bar(),
  ];
}

function clusterTicks(level) {
  const actions = (chosen) => {
    const hidden = chosen.every((cluster) => cluster.hidden);
    return [
      button(hidden ? "Unhide" : "Hide", () => hide(chosen, !hidden), { key: "h" }),
      button("Merge", () => merge(chosen), { key: "m", kind: "primary", disabled: chosen.length < 2 }),
    ];
  };
  return editable && level === library.level ? selection(`clusters ${library.revision}`, "cluster", actions) : null;
}

export function otherLevel(level) {
  if (level === library.level) return null;
  const text = `Level ${level} is ${level < library.level ? "finer" : "coarser"} than the one in use, and numbers its clusters anew.`;
  const use = editable && button("Use this level", () => edit("level", { level }), { kind: "primary" });
  const back = h("a.button", { href: href({ view: "clusters" }) }, `Back to level ${library.level}`);
  return h(".notice", {}, h("span", {}, text, editable && " Use it to name or merge them."), back, use);
}
