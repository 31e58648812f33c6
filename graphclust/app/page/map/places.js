// Where the items and clusters lie on the map.
import { unpack } from "../data/packed.js";

export class Places {
  constructor(map, level) {
    this.level = level;
    this.positions = unpack(map.positions, Float32Array);
    this.radii = Float32Array.from(unpack(map.radii, Uint8Array), (radius) => (radius * map.largest) / 255);
    this.edges = unpack(map.edges, Uint32Array);
    this.typical = this.radii.reduce((sum, radius) => sum + radius, 0) / this.radii.length || 1;
    // Each cluster's mean position, and the radius of a disc with its spread.
    this.centres = new Float64Array(2 * level.ids.length);
    this.spreads = new Float64Array(level.ids.length);
    level.of.forEach((place, row) => {
      this.centres[2 * place] += this.x(row) / level.sizes[place];
      this.centres[2 * place + 1] += this.y(row) / level.sizes[place];
    });
    level.of.forEach((place, row) => {
      this.spreads[place] +=
        (this.x(row) - this.centres[2 * place]) ** 2 + (this.y(row) - this.centres[2 * place + 1]) ** 2;
    });
    this.spreads = this.spreads.map((sum, place) => Math.sqrt((2 * sum) / level.sizes[place]) + this.typical);
  }

  x(row) {
    return this.positions[2 * row];
  }

  y(row) {
    return this.positions[2 * row + 1];
  }

  bounds(rows = this.radii.keys()) {
    let [left, low, right, high] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const row of rows) {
      left = Math.min(left, this.x(row) - this.radii[row]);
      right = Math.max(right, this.x(row) + this.radii[row]);
      low = Math.min(low, this.y(row) - this.radii[row]);
      high = Math.max(high, this.y(row) + this.radii[row]);
    }
    return [left, low, right, high];
  }

  visible(camera) {
    const [across, down] = [camera.width, camera.height].map((side) => side / 2 / camera.scale);
    const rows = new Uint32Array(this.radii.length);
    let count = 0;
    for (let row = 0; row < rows.length; row++) {
      const radius = this.radii[row];
      if (Math.abs(this.x(row) - camera.x) < across + radius && Math.abs(this.y(row) - camera.y) < down + radius)
        rows[count++] = row;
    }
    return rows.subarray(0, count);
  }

  // The `count` of these rows that have the largest dots, which in a network are its hubs.
  largest(rows, count) {
    this.bySize ??= Uint32Array.from(this.radii.keys()).sort((a, b) => this.radii[b] - this.radii[a]);
    const given = new Uint8Array(this.radii.length);
    for (const row of rows) given[row] = 1;
    return this.bySize.filter((row) => given[row]).slice(0, count);
  }

  // The row whose dot is nearest to a point of the screen and within `reach` pixels of it, or -1.
  nearest(camera, x, y, reach = 12) {
    let best = -1;
    for (let row = 0; row < this.radii.length; row++) {
      const squared = (camera.screenX(this.x(row)) - x) ** 2 + (camera.screenY(this.y(row)) - y) ** 2;
      const gap = Math.sqrt(squared) - this.radii[row] * camera.scale;
      if (gap < reach) [best, reach] = [row, gap];
    }
    return best;
  }
}
