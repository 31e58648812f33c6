// The map. Dots go straight into a pixel buffer while they are tiny, so that a million of them stay fluid.
const canvas = $("map");
const pen = canvas.getContext("2d");
const view = { x: 0, y: 0, scale: 1, least: 0.01, width: 1, height: 1, moved: false, marked: [] };
const screenX = (x) => (x - view.x) * view.scale + view.width / 2;
const screenY = (y) => (view.y - y) * view.scale + view.height / 2;
const images = new Map();
let frame = 0;

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function visibleClusters() {
  const found = [];
  const across = view.width / 2 / view.scale + 1;
  const down = view.height / 2 / view.scale + 1;
  for (let c = 0; c < sizes.length; c++) {
    const r = radii[c];
    if (Math.abs(centres[2 * c] - view.x) < across + r && Math.abs(centres[2 * c + 1] - view.y) < down + r) found.push(c);
  }
  return found;
}

function draw() {
  frame = 0;
  const ratio = canvas.width / view.width;
  const visible = visibleClusters();
  const ink = getComputedStyle(document.body).color;
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  if (view.scale < 4.5 && ids.length > 20000) drawPixels(visible, ratio);
  else drawDots(visible);
  pen.strokeStyle = ink;
  pen.lineWidth = 2;
  for (const c of view.marked) {
    circle(screenX(centres[2 * c]), screenY(centres[2 * c + 1]), (radii[c] + 0.2) * view.scale + 2);
    pen.stroke();
  }
  drawTitles(visible.slice(0, 150), ink);
}

function circle(x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function drawPixels(visible, ratio) {
  const { width, height } = canvas;
  const image = pen.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const side = Math.max(1, Math.round(0.8 * view.scale * ratio));
  for (const c of visible) {
    const color = (255 << 24) | (colors[3 * c + 2] << 16) | (colors[3 * c + 1] << 8) | colors[3 * c];
    for (let i = starts[c]; i < starts[c + 1]; i++) {
      const x = Math.round(screenX(positions[2 * i]) * ratio - side / 2);
      const y = Math.round(screenY(positions[2 * i + 1]) * ratio - side / 2);
      if (x < 0 || y < 0 || x + side > width || y + side > height) continue;
      for (let v = y; v < y + side; v++) for (let u = x; u < x + side; u++) pixels[v * width + u] = color;
    }
  }
  pen.putImageData(image, 0, 0);
}

function drawDots(visible) {
  const { scale, width, height } = view;
  for (const c of visible) {
    pen.fillStyle = colorOf(c);
    pen.globalAlpha = 0.13;
    circle(screenX(centres[2 * c]), screenY(centres[2 * c + 1]), (radii[c] + 0.1) * scale);
    if (sizes[c] > 1) pen.fill();
    pen.globalAlpha = 1;
    for (let i = starts[c]; i < starts[c + 1]; i++) {
      const x = screenX(positions[2 * i]);
      const y = screenY(positions[2 * i + 1]);
      if (x < -scale || y < -scale || x > width + scale || y > height + scale) continue;
      circle(x, y, Math.max(0.7, (0.24 + (0.18 * density[i]) / 255) * scale));
      pen.fill();
      if (scale > 28 && data.pictures[i]) drawPicture(i, x, y, 0.66 * scale);
    }
  }
}

function drawPicture(item, x, y, side) {
  if (!images.has(item)) images.set(item, Object.assign(pictureOf(item), { onload: redraw }));
  if (images.get(item).complete) pen.drawImage(images.get(item), x - side / 2, y - side / 2, side, side);
}

function drawTitles(clusters, ink) {
  const paper = getComputedStyle($("stage")).backgroundColor;
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const c of clusters) {
    const radius = radii[c] * view.scale;
    if (radius < 18 || sizes[c] === 1) break;
    const text = (nameOf(c) ?? String(clusterIds[c])).slice(0, 24);
    const width = pen.measureText(text).width + 12;
    const x = screenX(centres[2 * c]);
    const y = screenY(centres[2 * c + 1]) - (view.scale > 28 ? radius + 10 : 0);
    pen.fillStyle = paper;
    pen.beginPath();
    pen.roundRect(x - width / 2, y - 10, width, 20, 10);
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(text, x, y + 0.5);
  }
}

// Bring these clusters into view, with `margin` times their extent.
function frameClusters(clusters, margin) {
  let [left, right, low, high] = [Infinity, -Infinity, Infinity, -Infinity];
  for (const c of clusters) {
    const r = radii[c] + 0.5;
    left = Math.min(left, centres[2 * c] - r);
    right = Math.max(right, centres[2 * c] + r);
    low = Math.min(low, centres[2 * c + 1] - r);
    high = Math.max(high, centres[2 * c + 1] + r);
  }
  if (left > right) return;
  view.x = (left + right) / 2;
  view.y = (low + high) / 2;
  view.scale = Math.min(view.width / (right - left) / margin, view.height / (high - low) / margin, 70);
  redraw();
}

function fit() {
  frameClusters(sizes.keys(), 1.1);
  Object.assign(view, { least: view.scale / 2, moved: false });
}

function focusOn(clusters) {
  Object.assign(view, { marked: clusters, moved: true });
  frameClusters(clusters, 1.4);
}

function zoom(factor, x = view.width / 2, y = view.height / 2) {
  const scale = Math.min(Math.max(view.scale * factor, view.least), 160);
  view.x += (x - view.width / 2) * (1 / view.scale - 1 / scale);
  view.y -= (y - view.height / 2) * (1 / view.scale - 1 / scale);
  Object.assign(view, { scale, moved: true });
  redraw();
}

// The item nearest to a point of the screen, within the disc under it, or -1.
function itemAt(px, py) {
  const x = view.x + (px - view.width / 2) / view.scale;
  const y = view.y - (py - view.height / 2) / view.scale;
  const away = (points, i) => (points[2 * i] - x) ** 2 + (points[2 * i + 1] - y) ** 2;
  const c = radii.findIndex((radius, at) => away(centres, at) < (radius + 0.2) ** 2);
  if (c < 0) return -1;
  let best = starts[c];
  for (let i = best; i < starts[c + 1]; i++) if (away(positions, i) < away(positions, best)) best = i;
  return best;
}

function showTip(item, x, y) {
  const tip = $("tip");
  tip.hidden = item < 0;
  if (item < 0) return;
  const text = `${labelOf(item)}\n${titleOf(clusterOf[item])} · confidence ${confidence[item]}%`;
  tip.replaceChildren(pictureOf(item) ?? "", text);
  tip.style.left = `${Math.max(0, Math.min(x + 14, view.width - 240))}px`;
  tip.style.top = `${Math.min(y + 14, view.height - tip.offsetHeight - 4)}px`;
}

let drag = null;
canvas.onpointerdown = (event) => {
  drag = { x: event.offsetX, y: event.offsetY, distance: 0 };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
  showTip(drag ? -1 : itemAt(x, y), x, y);
  if (!drag) return;
  view.x -= (x - drag.x) / view.scale;
  view.y += (y - drag.y) / view.scale;
  view.moved = true;
  drag = { x, y, distance: drag.distance + Math.hypot(x - drag.x, y - drag.y) };
  redraw();
};
canvas.onpointerup = (event) => {
  const item = drag?.distance < 4 ? itemAt(event.offsetX, event.offsetY) : -1;
  drag = null;
  if (item < 0) return;
  view.marked = [clusterOf[item]];
  search(`#${clusterIds[clusterOf[item]]}`);
  redraw();
};
canvas.onpointerleave = canvas.onpointercancel = () => {
  drag = null;
  showTip(-1);
};
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
};
$("zoom-in").onclick = () => zoom(2);
$("zoom-out").onclick = () => zoom(0.5);
$("zoom-fit").onclick = fit;

function resize() {
  view.width = Math.max(canvas.clientWidth, 1);
  view.height = Math.max(canvas.clientHeight, 1);
  canvas.width = Math.ceil(view.width * devicePixelRatio);
  canvas.height = Math.ceil(view.height * devicePixelRatio);
  if (!view.moved) fit();
  draw();
}
new ResizeObserver(resize).observe(canvas);

