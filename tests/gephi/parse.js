// Prints each GraphML or GEXF file named on the command line as Gephi Lite's parsers read it.
import { readFileSync } from "node:fs";
import Graph from "graphology";
import gexf from "graphology-gexf";
import graphml from "graphology-graphml";

const read = (path) => (path.endsWith(".gexf") ? gexf : graphml).parse(Graph, readFileSync(path, "utf8")).export();
console.log(JSON.stringify(process.argv.slice(2).map(read), (_, value) => (value === Infinity ? "inf" : value)));
