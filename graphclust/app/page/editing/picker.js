// A dialog with a text field and a list of suggestions below it, for naming and for choosing a cluster.
import { library } from "../data/library.js";
import { button, counted, fill, h, modal } from "../dom.js";
import { avatar, labelOf, titleOf } from "../parts/common.js";

const hints = ({ keywords, items }) =>
  keywords.length || library.pictures ? keywords.slice(0, 4) : items.map(labelOf);

export const clusterOption = (cluster, value, verb = "") => ({
  value,
  picture: avatar(cluster),
  title: verb + titleOf(cluster),
  detail: [counted(cluster.size, "item"), ...hints(cluster)].join(" · "),
});

// `suggest(text)` resolves to options { value, title, detail, picture }. Resolves to a value, or undefined.
export function pick({ title, field, text = "", suggest }) {
  let [options, active, latest, chosen] = [[], 0];
  const list = h("ul", { id: "options", role: "listbox", "aria-label": "Suggestions" });
  const input = h("input", {
    role: "combobox",
    "aria-controls": "options",
    "aria-expanded": "true",
    "aria-label": field,
    placeholder: field,
    value: text,
    autocomplete: "off",
    oninput: update,
  });
  const head = h(
    "header",
    {},
    h("h2", {}, title),
    button("Cancel", () => dialog.close(), { kind: "quiet" }),
  );
  const dialog = modal(".picker", title, h("div", {}, head, input, list));

  function update() {
    const own = (latest = suggest(input.value.trim()).then(
      (found) => own === latest && show(found, "Nothing matches."),
      (error) => show([], error.message),
    ));
  }

  function show(found, otherwise) {
    options = found;
    const row = (option, place) =>
      h(
        "li",
        { id: `option-${place}`, role: "option", onclick: () => choose(place) },
        option.picture ?? h(".avatar.blank"),
        h("div", {}, h("b", {}, option.title), h("small", {}, option.detail)),
      );
    fill(list, found.length ? found.map(row) : h("li.nothing", {}, otherwise));
    activate(0);
  }

  function activate(place) {
    if (!options.length) return;
    active = (place + options.length) % options.length;
    [...list.children].forEach((row, at) => row.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", `option-${active}`);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function choose(place) {
    chosen = options[place]?.value;
    if (chosen !== undefined) dialog.close();
  }

  input.onkeydown = async (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    await latest; // a quick typist must get the suggestions for all that they typed
    if (event.key === "Enter") choose(active);
    else activate(active + (event.key === "ArrowDown" ? 1 : -1));
  };
  input.select();
  input.focus();
  update();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(chosen)));
}
