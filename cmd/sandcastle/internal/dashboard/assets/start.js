// The form that starts a run.

import { post } from "./api.js";
import { el, fill } from "./dom.js";
import { field, form, loadProfiles, profileField } from "./form.js";
import { showTitle } from "./frame.js";
import { heading, prose, runPath } from "./parts.js";

// What was typed outlasts a look at another page.
const prompt = el("textarea", { name: "prompt", rows: 7 });

// nameFor tells a run from the others in the list.
function nameFor(text = "") {
  const line = [...text.trim().split("\n", 1)[0].slice(0, 200).replace(/\p{Cc}+/gu, " ")];
  return (line.length > 60 ? `${line.slice(0, 59).join("")}…` : line.join("")) || undefined;
}

export async function startPage({ element, signal }) {
  showTitle("New run");
  const profiles = await loadProfiles(signal);
  const strategy = el("select", { name: "strategy" },
    el("option", { value: "branch" }, "Keep its branch"), el("option", { value: "merge-to-head" }, "Merge its commits"));
  const branch = el("input", { name: "branch", placeholder: "A new one", autocapitalize: "off", spellcheck: "false" });
  const advice = el("span.quiet");

  const start = form("Start the run", async (values) => {
    const run = await post("v1/runs", { name: nameFor(values.prompt), ...values });
    prompt.value = "";
    if (!signal.aborted) location.hash = runPath(run.runId);
  }, [
    field("Prompt", prompt, "The agent gets it as it is. Ask for a commit: only commits are merged."),
    el("div.fields",
      profileField(profiles),
      field("Name", el("input", { name: "name", placeholder: "The prompt's first words" })),
      field("When it ends", strategy),
      field("Branch", branch),
      field("Iterations, at most", el("input", { name: "maxIterations", type: "number", min: 1, placeholder: "The profile's" })),
      field("Cost, at most ($)", el("input", { name: "maxCost", type: "number", min: 0.01, step: "any", placeholder: "The profile's" }))),
  ], advice);

  function adapt(changed) {
    const profile = profiles[start.elements.profile?.selectedIndex ?? 0];
    if (!changed || changed.name === "profile") strategy.value = profile.strategy === "merge-to-head" ? profile.strategy : "branch";
    prompt.required = !profile.hasPrompt;
    prompt.placeholder = profile.hasPrompt ? "Leave this empty for the profile's prompt." : "Fix the failing test, and commit.";
    branch.disabled = strategy.value !== "branch";
    fill(advice, branch.disabled && !profile.hasCheck && prose("There is no `check` in the config, so its commits are merged untested."));
  }
  start.addEventListener("change", (event) => adapt(event.target));
  adapt();
  fill(element, el("div.narrow", heading("New run"), el("p.lead", "An agent works in a sandbox, on a worktree of its own."), start));
  prompt.focus();
}
