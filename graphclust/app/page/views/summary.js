// The clustering in figures: counts, sizes, levels, settings and history.
import { library } from "../data/library.js";
import { counted, h, number } from "../dom.js";
import { facts, heading, levelParameter } from "../parts/common.js";
import { href } from "../route.js";

export async function summaryView() {
  const { items, clusters, largest, alone, named, notes, settings, histogram, levels, history } = library;
  const figures = [
    [items, "items"],
    [clusters, "clusters"],
    [largest, "largest"],
    [alone, "alone"],
    [named, "named"],
  ];
  const panel = (title, ...content) => h("section", {}, h("h2", {}, title), content);
  const bar = (label, share, text) => [
    h("span", {}, label),
    share === null ? h("span") : h(".meter", {}, h("i", { style: { width: `${100 * share}%` } })),
    h("span", {}, text),
  ];
  const size = (count, power) =>
    bar(
      power ? `${number(2 ** power)}–${number(2 ** (power + 1) - 1)}` : "1",
      count / Math.max(...histogram),
      counted(count, "cluster"),
    );
  const level = ({ clusters: count, support }, at) => {
    const link = h(
      "a",
      { href: href({ view: "clusters", level: levelParameter(at) }) },
      `Level ${at}: ${counted(count, "cluster")}`,
    );
    return bar([link, at === library.level && " (in use)"], support, support?.toFixed(2));
  };
  const entry = ({ command, changes, undone }) => [undone ? h("s", {}, command) : command, changes];
  return [
    h(".head", {}, h(".name", {}, heading(library.title))),
    h(
      ".figures",
      {},
      figures.map(([value, label]) => h("div", {}, h("b", {}, number(value)), label)),
    ),
    notes.map((text) => h(".notice", {}, text)),
    h(
      ".panels",
      {},
      panel("Cluster sizes", h(".bars", {}, histogram.map(size).slice(histogram.findIndex(Boolean)))),
      panel(
        levels.some(({ support }) => support !== null) ? "Levels, and how well the data supports each" : "Levels",
        h(".bars", {}, levels.map(level)),
      ),
      panel("Settings", facts(Object.entries(settings))),
      history?.length > 0 && panel("Latest changes", facts(history.map(entry).reverse())),
    ),
  ];
}
