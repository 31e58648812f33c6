// The data, and helpers. Clusters are numbered by falling size; cluster c holds the items starts[c] to starts[c + 1].
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
$("data").remove();

function unpack(text, Type) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Type(bytes.buffer);
}

const { ids, sizes, clusterIds } = data;
const positions = unpack(data.positions, Float32Array);
const centres = unpack(data.centres, Float32Array);
const confidence = unpack(data.confidence, Uint8Array);
const density = unpack(data.density, Uint8Array);
const colors = unpack(data.colors, Uint8Array);
const radii = Float32Array.from(sizes, (size) => Math.sqrt(size / Math.PI));
const starts = new Int32Array(sizes.length + 1);
const clusterOf = new Int32Array(ids.length);
sizes.forEach((size, c) => {
  starts[c + 1] = starts[c] + size;
  clusterOf.fill(c, starts[c], starts[c + 1]);
});

const number = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const colorOf = (c) => `rgb(${colors[3 * c]},${colors[3 * c + 1]},${colors[3 * c + 2]})`;
const nameOf = (c) => data.names[clusterIds[c]];
const titleOf = (c) => nameOf(c) ?? `Cluster ${clusterIds[c]}`;
const labelOf = (item) => data.labels?.[item] ?? ids[item];

// Children that are strings become text nodes, so the user's text is never parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const pictureOf = (item) => data.pictures[item] && element("img", { src: data.pictures[item], alt: labelOf(item) });

