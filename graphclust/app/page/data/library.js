// The clustering that the page shows: where its data comes from, and what was last heard of it.
import { byId } from "../dom.js";
import { offline } from "./offline.js";
import { remote } from "./remote.js";

const data = JSON.parse(byId("data").textContent);
byId("data").remove();

export const source = data ? offline(data) : remote();
export const editable = !data;

// The latest overview, and `seen`: the revision of the view on screen, which goes with each edit.
export const library = {};

export const levelOf = (route, overview = library) => Number(route.level ?? overview.level);
