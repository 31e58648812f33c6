// Building elements. Strings only ever become text nodes and attribute values, never markup.

export const byId = (id) => document.getElementById(id);
export const toast = byId("toast");

// h("a.card", { href, onclick }, ...children). Absent attributes and children (null, false) are left out.
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const ICONS = {
  clusters: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  review: "M3 7l2.5 2.5L10 5M3 17l2.5 2.5L10 15M14 7h7M14 17h7",
  map: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14",
  summary: "M5 20v-8M12 20V4M19 20V9",
  undo: "M9 14L4 9l5-5M4 9h10a6 6 0 010 12h-3",
  redo: "M15 14l5-5-5-5M20 9H10a6 6 0 000 12h3",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  pencil: "M4 20l1-5L16 4l4 4L9 19z",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

// A button. `key` is its shortcut: see keys.js.
export function button(label, onclick, { key, kind, ...more } = {}) {
  const hint = key?.length === 1 && h("kbd", { "aria-hidden": "true" }, key.toUpperCase());
  const attributes = { type: "button", onclick, "aria-keyshortcuts": key, "data-focus": key, ...more };
  return h(`button.button${kind ? `.${kind}` : ""}`, attributes, label, hint);
}

export function iconButton(name, label, onclick, { key, ...more } = {}) {
  const attributes = { type: "button", onclick, title: label, "aria-label": label, "aria-keyshortcuts": key };
  return h("button.button.square", { ...attributes, ...more }, icon(name));
}

// A modal dialog, which goes when it is closed, also by a click beside it.
export function modal(spec, label, ...children) {
  const dialog = h(`dialog${spec}`, { "aria-label": label }, children);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => {
    if (dialog.contains(toast)) document.body.append(toast);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const number = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
