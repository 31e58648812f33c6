// The questions of `review`, one at a time and side by side.
import { editable, library, source } from "../data/library.js";
import { button, clipped, h } from "../dom.js";
import { edit } from "../editing/edits.js";
import { clusterChip, columnsOf, empty, facts, heading, itemHref, labelOf, picture, sized } from "../parts/common.js";
import { current, go, here, note } from "../route.js";

// No answer decides a later question, so a list lasts until some other edit. An answered question leaves
// it, and the address's `n` counts among those that are still open.
let list = null;
const place = (route) => Math.max(parseInt(route.n) || 1, 1) - 1;

addEventListener("edited", ({ detail: { action, before, revision } }) => {
  if (!list || list.revision !== before || current().view !== "review") return;
  if (action === "same" || action === "different") list.answered.push([list.shown, ...list.open.splice(list.shown, 1)]);
  else if (action === "undo" && list.answered.length) {
    const [at, question] = list.answered.pop();
    list.open.splice(at, 0, question);
    note({ n: at + 1 });
  } else return;
  list.revision = revision;
});

export async function reviewView(route) {
  const { revision } = library;
  if (!list || list.revision !== revision) list = { revision, open: await source.questions(), answered: [] };
  const [at, done] = [place(route), list.answered.length];
  const turn = (to) => () => go(here({ n: to + 1 }), { replace: true });
  if (at >= list.open.length) {
    const again = () => {
      list = null;
      note({ n: null });
      dispatchEvent(new CustomEvent("refresh"));
    };
    const asked = done + list.open.length > 0;
    const more =
      asked && h("p.centred", {}, button(editable ? "Look for more" : "Start again", again, { kind: "primary" }));
    return [
      heading("Review"),
      asked ? empty("That was the last question") : empty("Nothing to ask", "No pair of items is in doubt."),
      more,
    ];
  }
  const { question, rows } = list.open[at];
  const items = await source.items({ rows });
  const [a, b] = items.map((item) => item.cluster);
  const clusters = await Promise.all([a, b].map((cluster) => question === "merge" && source.cluster(cluster)));
  const answer = (action) => () => {
    list.shown = at;
    edit(action, { items: items.map(({ id }) => id) });
  };
  const effect =
    a.id === b.id ? `Both are in ${sized(a)}. “No” splits it.` : `“Yes” merges ${sized(a)} and ${sized(b)}.`;
  return h(
    ".review",
    {},
    h("small", {}, `Question ${done + at + 1} of ${done + list.open.length}`),
    heading("Do these belong together?"),
    h("p", {}, effect),
    h(
      ".sides",
      {},
      items.map((item, side) => panel(item, clusters[side])),
    ),
    !editable && commands(question, items),
    h(
      ".answers",
      {},
      button("Back", turn(at - 1), { key: "b", kind: "quiet", disabled: at === 0 }),
      editable && [
        button("Yes", answer("same"), { key: "y", kind: "yes" }),
        button("No", answer("different"), { key: "n", kind: "no" }),
      ],
      button(editable ? "Skip" : "Next", turn(at + 1), { key: "s", kind: editable ? "quiet" : "primary" }),
    ),
  );
}

function panel(item, cluster) {
  const link = (each, ...content) =>
    h("a", { href: itemHref(each), "aria-label": library.pictures && each.id }, content);
  const others = cluster ? cluster.items.filter(({ row }) => row !== item.row).slice(0, 3) : [];
  const shown = (each, length) => link(each, library.pictures ? picture(each) : clipped(labelOf(each), length));
  return h(
    "section",
    {},
    h(".subject", {}, shown(item, 700)),
    !library.pictures &&
      facts(
        columnsOf(item)
          .slice(0, 8)
          .map(([name, value]) => [name, value && clipped(value, 80)]),
      ),
    clusterChip(item.cluster),
    others.length > 0 &&
      h(
        library.pictures ? ".others.strip" : ".others",
        {},
        others.map((each) => shown(each, 120)),
      ),
  );
}

// A report cannot edit, so it spells out the command that would. `merge` takes clusters, and `different` items.
function commands(question, items) {
  const quoted = (text) => (/^[\w./][\w./:@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const [a, b] = items.map((item) => item.cluster.id);
  const yes = question === "merge" && Math.min(a, b) >= 0 && ["If yes", h("code", {}, `graphclust merge DB ${a} ${b}`)];
  const no = ["If no", h("code", {}, `graphclust different DB ${items.map(({ id }) => quoted(id)).join(" ")}`)];
  return facts([yes, no].filter(Boolean));
}
