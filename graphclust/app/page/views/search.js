// The clusters and items that match a search.
import { source } from "../data/library.js";
import { counted, h } from "../dom.js";
import { clusterList } from "../parts/cluster-list.js";
import { empty, heading, pager, range } from "../parts/common.js";
import { itemList } from "../parts/item-list.js";

export async function searchView({ q: query = "", ...route }) {
  const [clusterPage, itemPage] = [range(route.clusters, 12), range(route.page, 120)];
  const [clusters, items] = await Promise.all([
    source.clusters({ query, ...clusterPage }),
    source.search({ query, ...itemPage }),
  ]);
  return [
    h(".head", {}, h(".name", {}, heading(`Results for “${query}”`))),
    clusters.total > 0 && [
      h("h2", {}, counted(clusters.total, "cluster")),
      clusterList(clusters.rows),
      pager(clusters.total, clusterPage, "clusters"),
    ],
    items.total > 0 && [
      h("h2", {}, counted(items.total, "item")),
      itemList(items.rows, `search ${query}`, { mixed: true }),
      pager(items.total, itemPage),
    ],
    !clusters.total &&
      !items.total &&
      empty("Nothing found", "Search looks at names, keywords, cluster numbers such as #12, ids and your columns."),
  ];
}
