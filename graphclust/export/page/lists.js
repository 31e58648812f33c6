// The header, and the lists of clusters and doubtful merges. A list grows a page at a time.
const PAGE = 40;
const ALL = 300; // members shown of a cluster that is opened
let pending = { entries: [], card: null, done: 0 };
let folded = null;

function showHeader() {
  document.title = `${data.title} · graphclust`;
  $("title").textContent = data.title;
  const alone = sizes.length - (sizes.findLastIndex((size) => size > 1) + 1);
  const figures = { items: ids.length, clusters: sizes.length, "in the largest": sizes[0] ?? 0, alone };
  for (const [name, value] of Object.entries(figures)) {
    $("figures").append(element("span", {}, element("b", {}, number(value)), name));
  }
  for (const [name, value] of Object.entries(data.settings)) {
    $("settings").append(element("span", {}, name, element("b", {}, value)));
  }
  $("notes").append(...data.notes.map((note) => element("li", {}, note)));
}

function showSizes() {
  const steps = sizes[0] < 5000 ? [1, 2, 5] : sizes[0] < 300000 ? [1, 3] : [1];
  const lows = [...Array(10).keys()].flatMap((power) => steps.map((step) => step * 10 ** power));
  const bins = lows.filter((low) => low <= Math.max(sizes[0], 20)).map((low) => ({ low, items: 0, clusters: 0 }));
  for (const size of sizes) {
    const bin = bins.findLast(({ low }) => low <= size);
    bin.items += size;
    bin.clusters++;
  }
  const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
  const most = Math.max(...bins.map((bin) => bin.items));
  bins.forEach(({ low, items, clusters }, at) => {
    const bar = element("i", {});
    bar.style.height = `${Math.ceil((50 * items) / most)}px`;
    const high = lows[at + 1] - 1;
    const range = high === low ? String(low) : high < 100 ? `${low}–${high}` : `${short(low)}+`;
    const title = `${counted(items, "item")} in ${counted(clusters, "cluster")} of ${number(low)} to ${number(high)}`;
    $("sizes").append(element("div", { title }, items ? short(items) : "", bar, element("small", {}, range)));
  });
}

const range = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, i) => start + i);

function members(caption, items) {
  const shown = items.map((item) => {
    const made = pictureOf(item) ?? element("span", {}, labelOf(item));
    return Object.assign(made, { title: `${labelOf(item)} · confidence ${confidence[item]}%` });
  });
  return element("div", {}, caption && element("h3", {}, caption), element("div", { className: "members" }, ...shown));
}

function heading(c, detail = "") {
  const dot = element("i", {});
  dot.style.background = colorOf(c);
  const about = `${nameOf(c) === undefined ? "" : `#${clusterIds[c]} · `}${counted(sizes[c], "item")}${detail}`;
  return element("h2", {}, dot, element("span", {}, titleOf(c)), element("small", {}, about));
}

function card(clusters, ...children) {
  const onclick = () => focusOn(clusters);
  const onkeydown = (event) => event.key === "Enter" && onclick();
  return element("article", { tabIndex: 0, onclick, onkeydown }, ...children);
}

const halves = (...children) => element("div", { className: "halves" }, ...children);

function clusterCard([c, found], opened) {
  const [start, stop] = [starts[c], starts[c + 1]];
  const mean = confidence.subarray(start, stop).reduce((sum, value) => sum + value, 0) / sizes[c];
  const parts = [heading(c, ` · confidence ${Math.round(mean)}%`)];
  if (sizes[c] <= data.shown) parts.push(members("", range(start, stop)));
  else {
    const least = range(Math.max(stop - data.shown, start + data.shown), stop).reverse();
    parts.push(halves(members("Most typical", range(start, start + data.shown)), members("Least typical", least)));
  }
  if (found?.length) parts.push(members("Found", found));
  if (opened && sizes[c] > 2 * data.shown) {
    const caption = sizes[c] > ALL ? `The ${ALL} most typical` : "All, from the most typical to the least";
    parts.push(members(caption, range(start, Math.min(stop, start + ALL))));
  }
  return card([c], ...parts);
}

function mergeCard([one, other, value, arcs]) {
  const side = (item) => {
    const c = clusterOf[item];
    return element("div", {}, heading(c), members("", [...new Set([item, starts[c]])]));
  };
  const evidence = `Closest pair at ${data.measure} ${Number(value.toPrecision(3))} · ${counted(arcs, "link")}`;
  return card([clusterOf[one], clusterOf[other]], halves(side(one), side(other)), element("h3", {}, evidence));
}

function showList(tab, status, entries, makeCard) {
  for (const id of ["show-clusters", "show-merges"]) $(id).setAttribute("aria-pressed", id === tab);
  $("status").textContent = status;
  $("list").replaceChildren();
  $("scroller").scrollTop = 0;
  pending = { entries, card: makeCard, done: 0 };
  showMore();
}

function showMore() {
  $("list").append(...pending.entries.slice(pending.done, (pending.done += PAGE)).map((entry) => pending.card(entry)));
  $("more").hidden = pending.done >= pending.entries.length;
}

// Clusters with their matching items: by cluster id, then name, then an item's whole id, then a part of it.
function matches(text) {
  const byId = clusterIds.indexOf(/^#?\d+$/.test(text) ? Number(text.replace("#", "")) : NaN);
  const found = new Map(byId < 0 ? [] : [[byId, []]]);
  if (byId >= 0 && text.startsWith("#")) return [...found];
  for (let c = 0; c < sizes.length; c++) if (nameOf(c)?.toLowerCase().includes(text)) found.set(c, []);
  folded ??= ids.map((id, item) => (data.labels ? `${id}\n${labelOf(item)}` : id).toLowerCase());
  const add = (item) => {
    if (!found.has(clusterOf[item])) found.set(clusterOf[item], []);
    const items = found.get(clusterOf[item]);
    if (items.length < 2 * data.shown) items.push(item);
  };
  folded.forEach((id, item) => id === text && add(item));
  folded.forEach((id, item) => id !== text && id.includes(text) && add(item));
  return [...found];
}

function search(text) {
  $("search").value = text;
  const wanted = text.trim().toLowerCase();
  if (!wanted) {
    return showList("show-clusters", `${counted(sizes.length, "cluster")}, the largest first`, range(0, sizes.length), (c) => clusterCard([c]));
  }
  const found = matches(wanted);
  showList("show-clusters", `${counted(found.length, "cluster")} found`, found, (entry) => clusterCard(entry, found.length === 1));
}

function showMerges() {
  const status = data.merges.length
    ? "Clusters that may belong together, the most useful to check first. Each shows its closest item, then its most typical."
    : "No two clusters are close.";
  showList("show-merges", status, data.merges, mergeCard);
}

$("search").oninput = () => search($("search").value);
$("show-clusters").onclick = () => search("");
$("show-merges").onclick = showMerges;
$("more").onclick = showMore;
showHeader();
showSizes();
search("");
resize();
