// The backlog.

import { get } from "./api.js";
import { persist } from "./connection.js";
import { el, fill } from "./dom.js";
import { showTitle } from "./frame.js";
import { LazyBlocks } from "./lazy.js";
import { badge, code, disclosure, empty, facts, heading, prose, webLink } from "./parts.js";

function drawTask(task) {
  return disclosure(".file", task, [el("b", task.id), el("span", task.title), el("span.size", badge(task.state))], () => [
    facts(["why", prose(task.reason)], ["depends on", task.dependsOn.join(", ")], ["source", webLink(task.url)], ["branch", code(task.branch)]),
    task.body.trim() && el("pre.excerpt", { tabindex: 0 }, task.body.trim()),
  ]);
}

// A tracker may be a service with a quota, so it is asked once.
export async function tasksPage({ element, signal }) {
  showTitle("Tasks");
  const { tasks } = await persist(() => get("v1/tasks", signal), signal);
  const states = [...Map.groupBy(tasks, (task) => task.state)];
  fill(element, heading("Tasks", states.map(([state, own]) => badge(state, `${own.length} ${state}`))),
    tasks.length === 0
      ? empty("The backlog is empty", prose("Put a Markdown file for each task in `.sandcastle/tasks`, or name a tracker in the config."))
      : [el("p.lead", prose("`sandcastle work` takes those that are ready.")), new LazyBlocks(null, signal).slices(tasks, 50, 48, drawTask)]);
}
