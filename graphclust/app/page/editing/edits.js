// Sending an edit, and telling the user what it did.
import { library, source } from "../data/library.js";
import { button, fill, h, iconButton, toast } from "../dom.js";

let busy = false;
let timer;

export function say(message, { failed = false, action } = {}) {
  const text = message[0].toUpperCase() + message.slice(1);
  const dismiss = () => fill(toast);
  fill(
    toast,
    h(failed ? ".toast.failed" : ".toast", {}, h("span", {}, text), action, iconButton("close", "Dismiss", dismiss)),
  );
  clearTimeout(timer);
  if (!failed) timer = setTimeout(dismiss, 12000);
}

// Resolves to the server's reply, or to null if nothing was saved.
export async function edit(action, fields = {}) {
  if (busy) return null;
  busy = true;
  document.body.classList.add("saving");
  let reply = null;
  try {
    reply = await source.edit({ action, revision: library.seen, ...fields });
    const undo = () => edit("undo", { revision: reply.revision });
    say(reply.message, { action: reply.changed && action !== "undo" && button("Undo", undo) });
    dispatchEvent(new CustomEvent("edited", { detail: { action, before: library.seen, ...reply } }));
  } catch (error) {
    say(error.stale ? `${error.message}. The view is up to date now.` : error.message, { failed: true });
  }
  // No further edit is taken until the user can see this one.
  await new Promise((done) => dispatchEvent(new CustomEvent("refresh", { detail: done })));
  document.body.classList.remove("saving");
  busy = false;
  return reply;
}
