// One cluster, and all its members.
import { editable, levelOf, library, source } from "../data/library.js";
import { button, counted, h, icon } from "../dom.js";
import { hide, mergeWith, name } from "../editing/actions.js";
import { avatar, choices, heading, keywords, levelParameter, pager, range, titleOf } from "../parts/common.js";
import { itemList } from "../parts/item-list.js";
import { current, href, note } from "../route.js";
import { otherLevel } from "./clusters.js";

// A cluster that is merged away is followed to where it went, and one that is emptied back to the list.
addEventListener("edited", ({ detail: { action, merged, retired } }) => {
  const { view, id, level } = current();
  if (view !== "cluster" || (level && action !== "level")) return;
  if (id in merged && action !== "level") note({ id: merged[id], page: null });
  else if (action === "level" || retired.includes(Number(id)))
    note({ view: "clusters", id: null, level: null, page: null });
});

export async function clusterView(route) {
  const [level, id, page] = [levelOf(route), route.id, range(route.page, 120)];
  const [cluster, { total, rows }] = await Promise.all([
    source.cluster({ level, id }),
    source.members({ level, id, reverse: route.order === "least", ...page }),
  ]);
  const chosen = level === library.level;
  const about = [
    counted(cluster.size, "item"),
    cluster.name !== null && ` · cluster ${cluster.id}`,
    cluster.hidden && " · hidden",
  ];
  const actions = editable &&
    chosen && [
      button(cluster.name === null ? "Add a name" : "Rename", () => name(cluster), {
        key: "n",
        kind: cluster.name === null && "primary",
      }),
      button("Merge with…", () => mergeWith(cluster), { key: "g" }),
      button(cluster.hidden ? "Unhide" : "Hide", () => hide([cluster], !cluster.hidden), { key: "h" }),
    ];
  const onLevel = (other, text) =>
    library.levels[other] &&
    h("a", { href: href({ view: "clusters", level: levelParameter(other), within: `${level},${id}` }) }, text);
  const onMap = h("a", { href: href({ view: "map", level: levelParameter(level), cluster: id }) }, "Show on the map");
  return [
    h("a.back", { href: href({ view: "clusters", level: levelParameter(level) }) }, icon("left"), "Clusters"),
    h(
      ".head",
      {},
      avatar(cluster),
      h(".name.stacked", {}, heading(titleOf(cluster)), h("p", {}, about)),
      h(".actions", {}, actions),
    ),
    keywords(cluster),
    otherLevel(level),
    h(
      ".toolbar",
      {},
      choices("Order", "order", [
        [null, "Most typical first"],
        ["least", "Least typical first"],
      ]),
      h(".links", {}, onLevel(level - 1, "Finer parts"), onLevel(level + 1, "Coarser cluster"), onMap),
    ),
    itemList(rows, `members ${level} ${id}`, { mixed: level > library.level }),
    pager(total, page),
  ];
}
