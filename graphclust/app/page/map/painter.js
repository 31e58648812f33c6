// Drawing the map. Items are asked for only once they are near enough to need a label or a picture.
import { library, source } from "../data/library.js";
import { clipped } from "../dom.js";
import { labelOf, titleOf } from "../parts/common.js";

const MANY = 20000; // more dots than this go straight into a pixel buffer, and more edges are left out
const LABELS = 150;
const PICTURES = 400;

export class Painter {
  focus = {}; // a cluster's `place`, or an item's `row` and `neighbors`
  #items = new Map();
  #images = new Map();
  #frame = 0;
  #asking = false;

  constructor(canvas, camera, places) {
    Object.assign(this, { canvas, camera, places, pen: canvas.getContext("2d") });
  }

  redraw = () => {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  };

  #draw() {
    this.#frame = 0;
    const { pen, camera, places, canvas, focus } = this;
    const { color: ink, backgroundColor: paper } = getComputedStyle(canvas);
    const ratio = canvas.width / camera.width;
    const rows = places.visible(camera);
    const near = focus.neighbors && new Set([focus.row, ...focus.neighbors]);
    const { of, hidden } = places.level;
    this.lit = (row) => (near ? near.has(row) : focus.place === undefined ? !hidden[of[row]] : of[row] === focus.place);
    Object.assign(this, { ink, paper, taken: [] });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, camera.width, camera.height);
    if (rows.length > MANY) this.#pixels(rows, ratio);
    this.#edges(rows);
    if (rows.length <= MANY) this.#dots(rows);
    const pictured = library.pictures && rows.length <= PICTURES && places.typical * camera.scale > 9;
    if (pictured) this.#pictures(rows);
    if (near) this.#ring(focus.row);
    else this.#titles(pictured);
    if (library.pictures) return;
    if (near) this.#labels([...near].slice(0, LABELS));
    else if (library.network || places.typical * camera.scale > 22) {
      this.#labels(places.largest(rows.filter(this.lit), rows.length > 2000 ? LABELS / 5 : LABELS));
    }
  }

  #at = (row) => [this.camera.screenX(this.places.x(row)), this.camera.screenY(this.places.y(row))];
  #radius = (row) => Math.max(this.places.radii[row] * this.camera.scale, 0.8);
  #color = (row) =>
    `rgb(${this.places.level.colors.subarray(3 * this.places.level.of[row], 3 * this.places.level.of[row] + 3)})`;

  #pixels(rows, ratio) {
    const {
      camera,
      places,
      canvas: { width, height },
    } = this;
    const { of, colors } = places.level;
    const image = this.pen.createImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const side = Math.max(1, Math.round(2 * places.typical * camera.scale * ratio));
    for (const row of rows) {
      const c = 3 * of[row];
      const color = ((this.lit(row) ? 255 : 50) << 24) | (colors[c + 2] << 16) | (colors[c + 1] << 8) | colors[c];
      const x = Math.round(camera.screenX(places.x(row)) * ratio - side / 2);
      const y = Math.round(camera.screenY(places.y(row)) * ratio - side / 2);
      if (x < 0 || y < 0 || x + side > width || y + side > height) continue;
      for (let v = y; v < y + side; v++) for (let u = x; u < x + side; u++) pixels[v * width + u] = color;
    }
    this.pen.putImageData(image, 0, 0);
  }

  #edges(rows) {
    const {
      pen,
      focus,
      places: { edges, radii },
    } = this;
    const seen = new Uint8Array(radii.length);
    const pairs = [];
    for (const row of rows) seen[row] = 1;
    for (let at = 0; at < edges.length && pairs.length < MANY; at += 2) {
      if (seen[edges[at]] || seen[edges[at + 1]]) pairs.push([edges[at], edges[at + 1]]);
    }
    const stroke = (some, alpha, lineWidth, arrows) => {
      Object.assign(pen, { globalAlpha: alpha, lineWidth, strokeStyle: this.ink });
      for (const [from, to] of some) {
        const [[x, y], [u, v]] = [this.#at(from), this.#at(to)];
        pen.beginPath();
        pen.moveTo(x, y);
        pen.lineTo(u, v);
        if (arrows) this.#arrow(Math.atan2(y - v, x - u), u, v, this.#radius(to));
        pen.stroke();
      }
    };
    const faint = focus.row === undefined ? 1 : 0.4;
    stroke(pairs, faint * Math.min(0.25, 6 / Math.sqrt(pairs.length)), 1, library.directed && pairs.length < 1000);
    stroke(
      (focus.neighbors ?? []).slice(0, MANY).map((other) => [focus.row, other]),
      0.6,
      1.5,
    );
    pen.globalAlpha = 1;
  }

  #arrow(angle, x, y, radius) {
    const [u, v] = [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
    this.pen.moveTo(u + 8 * Math.cos(angle - 0.4), v + 8 * Math.sin(angle - 0.4));
    this.pen.lineTo(u, v);
    this.pen.lineTo(u + 8 * Math.cos(angle + 0.4), v + 8 * Math.sin(angle + 0.4));
  }

  #circle(row, more = 0) {
    this.pen.beginPath();
    this.pen.arc(...this.#at(row), this.#radius(row) + more, 0, 2 * Math.PI);
  }

  #dots(rows) {
    for (const row of rows) {
      Object.assign(this.pen, { fillStyle: this.#color(row), globalAlpha: this.lit(row) ? 1 : 0.25 });
      this.#circle(row);
      this.pen.fill();
    }
    this.pen.globalAlpha = 1;
  }

  #ring(row) {
    Object.assign(this.pen, { strokeStyle: this.ink, lineWidth: 2.5 });
    this.#circle(row, 3);
    this.pen.stroke();
  }

  #pictures(rows) {
    const { pen } = this;
    for (const item of this.known(rows)) {
      const src = source.thumbnail(item);
      if (src && !this.#images.has(src))
        this.#images.set(src, Object.assign(new Image(), { onload: this.redraw, src }));
      const image = this.#images.get(src);
      if (!image?.complete || !image.naturalWidth) continue;
      const [[x, y], radius] = [this.#at(item.row), this.#radius(item.row)];
      pen.save();
      pen.globalAlpha = this.lit(item.row) ? 1 : 0.35;
      this.#circle(item.row, -0.08 * radius);
      pen.clip();
      pen.drawImage(image, x - radius, y - radius, 2 * radius, 2 * radius);
      pen.restore();
    }
  }

  // Reserves the room for a text, unless it is off the screen or another has it.
  #room(x, y, width, height) {
    const free = ([u, v, w, h]) => Math.abs(u - x) > (w + width) / 2 || Math.abs(v - y) > (h + height) / 2;
    const inside = Math.min(x, this.camera.width - x) > width / 2 - 8 && y > 0 && y < this.camera.height;
    return inside && this.taken.every(free) && this.taken.push([x, y, width, height]);
  }

  #titles(above) {
    const {
      pen,
      camera,
      places: { level, centres, spreads },
    } = this;
    Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    for (let place = 0; place < level.ids.length && this.taken.length < 60; place++) {
      const radius = spreads[place] * camera.scale;
      if (place !== this.focus.place && (radius < 16 || level.sizes[place] < 2 || level.hidden[place])) continue;
      const cluster = level.cluster(place);
      if (library.network && cluster.name === null && place !== this.focus.place) continue; // its nodes have labels
      const text = clipped(
        cluster.name ?? (cluster.keywords.slice(0, library.text === null ? 0 : 2).join(", ") || titleOf(cluster)),
        28,
      );
      const width = pen.measureText(text).width + 14;
      const [x, y] = [
        camera.screenX(centres[2 * place]),
        camera.screenY(centres[2 * place + 1]) - (above ? radius + 6 : 0),
      ];
      if (!this.#room(x, y, width + 4, 24)) continue;
      pen.fillStyle = this.paper;
      pen.beginPath();
      pen.roundRect(x - width / 2, y - 10, width, 20, 10);
      pen.fill();
      pen.fillStyle = this.ink;
      pen.fillText(text, x, y + 0.5);
    }
  }

  #labels(rows) {
    const { pen } = this;
    Object.assign(pen, {
      font: "12px system-ui, sans-serif",
      textAlign: "center",
      textBaseline: "middle",
      lineJoin: "round",
    });
    Object.assign(pen, { fillStyle: this.ink, strokeStyle: this.paper, lineWidth: 3 });
    for (const item of this.known(rows)) {
      const [text, [x, y]] = [clipped(labelOf(item), 24), this.#at(item.row)];
      const below = y + this.#radius(item.row) + 9;
      if (!this.#room(x, below, pen.measureText(text).width + 8, 16)) continue;
      pen.strokeText(text, x, below);
      pen.fillText(text, x, below);
    }
  }

  // The items in these rows that have arrived. The others are sent for, and then drawn.
  known(rows) {
    const missing = [...rows].filter((row) => !this.#items.has(row));
    if (missing.length && !this.#asking) {
      this.#asking = true;
      source.items({ rows: missing }).then((items) => {
        for (const item of items) this.#items.set(item.row, item);
        this.#asking = false;
        this.redraw();
      });
    }
    return [...rows].map((row) => this.#items.get(row)).filter(Boolean);
  }
}
