// `solve`: a task, the trace of the tries, and what the script has made.

import { Disconnected, request } from "./api.js";
import { readEvents } from "./connection.js";
import { el, fill } from "./dom.js";
import { field, form, loadProfiles, profileField } from "./form.js";
import { count, spent } from "./format.js";
import { showTitle } from "./frame.js";
import { badge, disclosure, facts, heading, notice, output, prose } from "./parts.js";

const doings = { coder: "The coder writes a script", install: "Its requirements are installed", run: "The script runs", critic: "The critic reads the error" };
const imageTypes = new Set(["image/png", "image/jpeg", "image/gif", "image/svg+xml", "image/webp"]);

const doing = (step) => [el("b", `Try ${step.try}`), el("span", doings[step.kind] ?? step.kind)];

function drawStep(step) {
  const summary = [doing(step), step.error && badge("failed"), el("span.quiet", [step.usage && spent(step.usage), `${step.seconds.toFixed(1)}s`].filter(Boolean).join(" · "))];
  return disclosure(".tool", {}, summary, () => [
    facts(["error", step.error, "bad"], ["advice", step.advice], ["requirements", step.requirements && step.requirements.join(", ") + (step.cached ? " (cached)" : "")]),
    step.script && el("pre.excerpt", { tabindex: 0 }, step.script),
    output(step.output), output(step.stderr),
  ]);
}

// In an img no SVG runs a script. Opened in a tab, a data address has no origin, where a blob's
// would have the dashboard's.
function figure({ name, media_type: type, content }) {
  return imageTypes.has(type) && el("figure", el("img", { src: `data:${type};base64,${content}`, alt: name }),
    el("figcaption", el("a", { href: `data:application/octet-stream;base64,${content}`, download: name }, `Save ${name}`)));
}

function drawResult(result) {
  return el("section.card",
    el("p.badges", badge(result.success ? "solved" : "not solved"), result.retries_used > 0 && el("span.quiet", `after ${count(result.retries_used, "failed attempt")}`)),
    !result.success && notice("bad", prose(result.error)), output(result.output), result.files.map(figure));
}

async function solve(values, into, signal) {
  const trace = el("div"), now = el("div"), end = el("div");
  fill(into, el("div.trace", trace, now), end);
  try {
    const answer = await request("run", { body: values, signal, headers: { Accept: "text/event-stream" } });
    const ended = await readEvents(answer, {
      "step-start": (step) => fill(now, el("p.badges", badge("running"), doing(step))),
      step: (step) => trace.append(drawStep(step)),
      notice: ({ text }) => trace.append(notice("wary", prose(text))),
      result: (result) => Boolean(fill(end, drawResult(result))),
    });
    if (!ended) throw new Disconnected();
  } finally {
    fill(now, signal.aborted && el("p.quiet", "Stopped."));
  }
}

// A solve ends with its request and is stored nowhere, so the page outlasts a look at the others.
let kept;

function build(profiles) {
  let stopping;
  const progress = el("div", { "aria-live": "polite" }), stop = el("button.danger", { type: "button", hidden: true, onclick: () => stopping.abort() }, "Stop");
  const ask = form("Solve", (values) => {
    [stopping, stop.hidden] = [new AbortController(), false];
    return solve(values, progress, stopping.signal).finally(() => { stop.hidden = true; });
  }, [
    field("Task", el("textarea", { name: "prompt", rows: 3, required: true, placeholder: "Plot the first 200 primes against n log n." })),
    profileField(profiles),
  ], stop);
  return el("div.narrow", heading("Solve"), el("p.lead", "An agent writes a Python script, and mends it until it runs in a sandbox. It does not see your repository."), ask, progress);
}

export async function solvePage({ element, signal }) {
  showTitle("Solve");
  kept ??= build(await loadProfiles(signal));
  fill(element, kept).querySelector("textarea").focus();
}
