// Fields, and what a form does while the server answers.

import { get } from "./api.js";
import { persist } from "./connection.js";
import { el, fill } from "./dom.js";
import { problem, prose } from "./parts.js";

export const field = (label, control, hint) => el("label.field", el("span", label), control, hint && el("small", prose(hint)));
export const checkbox = (name, label, required) => el("label.field", el("input", { type: "checkbox", name, required }), label);

export const loadProfiles = async (signal) => (await persist(() => get("v1/profiles", signal), signal)).profiles;

// profileField is there only if there is a choice.
export function profileField(profiles, hint) {
  const option = ({ name, agent, sandbox }) => {
    const setUp = [agent, sandbox].filter(Boolean).join(" in ");
    return Object.assign(el("option", name || "Default", setUp && ` (${setUp})`), { value: name });
  };
  return profiles.length > 1 && field("Profile", el("select", { name: "profile" }, profiles.map(option)), hint);
}

// valuesOf leaves out what is empty, so that the server's defaults apply.
export function valuesOf(form) {
  const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.type === "number" ? control.valueAsNumber : control.value);
  return Object.fromEntries([...form.elements].filter((control) => control.name && !control.disabled && valueOf(control) !== false && control.value).map((control) => [control.name, valueOf(control)]));
}

// attempt keeps a button from being pressed twice, and puts a failure in news.
export async function attempt(button, news, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(news);
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") fill(news, problem(error)).scrollIntoView({ block: "nearest" });
  } finally {
    button.ariaDisabled = null;
  }
}

export function form(verb, action, fields, ...beside) {
  const news = el("div"), button = el("button.primary", verb);
  const element = el("form.card", {
    onsubmit(event) {
      event.preventDefault();
      attempt(button, news, () => action(valuesOf(element)));
    },
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && element.requestSubmit(),
  }, fields, news, el("div.buttons", button, beside));
  return element;
}
