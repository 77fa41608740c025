// Asks before something is done.

import { el } from "./dom.js";
import { valuesOf } from "./form.js";
import { main } from "./frame.js";

// ask resolves to the form's values, or to null if the user backs out.
export function ask(title, verb, ...content) {
  const form = el("form", { method: "dialog" }, el("h2", { id: "question" }, title), content,
    el("div.buttons", el("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), el("button.primary", { value: "yes" }, verb)));
  const dialog = el("dialog", { "aria-labelledby": "question" }, form);
  main.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    resolve(dialog.returnValue === "yes" ? valuesOf(form) : null);
    dialog.remove();
  }));
}
