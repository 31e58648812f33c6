// The source of the served app: it asks the server. export/report/catalog.py defines the answers.
import { unpack, unpackLevel } from "./packed.js";

export function remote() {
  const token = new URLSearchParams(location.search).get("token");
  const url = (path, given = {}) =>
    `${path}?${new URLSearchParams([...Object.entries(given).filter(([, value]) => value != null), ["token", token]])}`;

  async function request(name, given, options) {
    const response = await fetch(url(`api/${name}`, given), options).catch(() => {
      throw new Error("the server does not answer; is graphclust serve still running?");
    });
    if (!response.ok) throw Object.assign(new Error(await response.text()), { stale: response.status === 409 });
    return response.json();
  }

  const names = [
    "overview",
    "clusters",
    "cluster",
    "members",
    "similar",
    "search",
    "item",
    "items",
    "questions",
    "map",
  ];
  return {
    ...Object.fromEntries(names.map((name) => [name, (given) => request(name, given)])),
    async coloring({ level }) {
      const columns = await request("coloring", { level });
      return unpackLevel(level, columns, unpack(columns.of, Uint32Array));
    },
    thumbnail: ({ id }) => url("thumbnail", { id }),
    photo: ({ id }) => url("photo", { id }),
    edit: (given) => request("edit", {}, { method: "POST", body: JSON.stringify(given) }),
  };
}
