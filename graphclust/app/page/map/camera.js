// What part of the map is in view, and moving it by mouse, touch or keyboard.

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  width = 1;
  height = 1;
  least = 0;
  most = Infinity;

  screenX = (x) => (x - this.x) * this.scale + this.width / 2;
  screenY = (y) => (this.y - y) * this.scale + this.height / 2;

  pan(right, down) {
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.scale = Math.min(Math.max(this.scale * factor, this.least), this.most);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  frame([left, low, right, high]) {
    [this.x, this.y] = [(left + right) / 2, (low + high) / 2];
    this.scale = Math.min((0.88 * this.width) / (right - left), (0.88 * this.height) / (high - low), this.most / 2);
  }
}

const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

// Calls `moved()` after each change, and `pointed(x, y)` and `chose(x, y)` with a place on the canvas.
export function steer(canvas, camera, { moved, pointed, chose }) {
  const pointers = new Map();
  let travelled = 0;
  canvas.onpointerdown = ({ pointerId, offsetX: x, offsetY: y }) => {
    if (!pointers.size) travelled = 0;
    pointers.set(pointerId, { x, y });
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
    const last = pointers.get(pointerId);
    if (!last) return pointed(x, y);
    pointers.set(pointerId, { x, y });
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    travelled += Math.hypot(x - last.x, y - last.y);
    camera.pan((x - last.x) / pointers.size, (y - last.y) / pointers.size);
    if (other) {
      const pinch = (Math.hypot(x - other.x, y - other.y) + 1) / (Math.hypot(last.x - other.x, last.y - other.y) + 1);
      camera.zoom(pinch, (x + other.x) / 2, (y + other.y) / 2);
    }
    moved();
  };
  canvas.onpointerup = ({ pointerId, offsetX: x, offsetY: y }) => {
    if (pointers.delete(pointerId) && !pointers.size && travelled < 6) chose(x, y);
  };
  canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.onpointerleave = () => pointed(NaN, NaN);
  canvas.onwheel = (event) => {
    event.preventDefault();
    camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
    moved();
  };
  canvas.onkeydown = (event) => {
    if (event.altKey || event.metaKey) return;
    if (event.key === "Enter") chose(camera.width / 2, camera.height / 2, Infinity);
    if (!(event.key in PANS)) return;
    event.preventDefault();
    camera.pan(...PANS[event.key]);
    moved();
  };
}
