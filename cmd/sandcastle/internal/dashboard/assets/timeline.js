// A night's timeline: a lane for each worker, and in it a bar for each task.

import { el } from "./dom.js";
import { clock, date, duration } from "./format.js";
import { toneOf } from "./parts.js";

const activities = { agent: "agent", mend: "agent", wait: "wait", merge: "merge", check: "check" };
const legend = { "set-up": "set-up and clean-up", agent: "agent", wait: "waiting for the model", merge: "merge queue", check: "check" };
const minute = 60_000, hour = 60 * minute;
const steps = [1000, 2000, 5000, 10_000, 30_000, minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 2 * hour, 6 * hour, 12 * hour];
const mostTicks = 6;

export const periodOf = ({ startedAt, endedAt }) => ({ from: Date.parse(startedAt), to: Date.parse(endedAt) });

function place(part, whole) {
  const share = (time) => Math.min(Math.max(100 * (time - whole.from) / Math.max(whole.to - whole.from, 1), 0), 100);
  return { left: `${share(part.from)}%`, width: `${share(part.to) - share(part.from)}%` };
}

// ticks fall on round times of the local clock.
function ticks(whole) {
  const length = whole.to - whole.from, offset = new Date(whole.from).getTimezoneOffset() * minute;
  const step = steps.find((step) => length <= mostTicks * step) ?? Math.ceil(length / mostTicks / (24 * hour)) * 24 * hour;
  const label = (time) => (length > 24 * hour ? date(time) : clock(time).slice(0, step < minute ? 8 : 5));
  const marks = [];
  for (let time = Math.ceil((whole.from - offset) / step) * step + offset; time < whole.to; time += step) {
    marks.push(el("span", { style: { left: place({ from: time, to: time }, whole).left } }, label(time)));
  }
  return marks;
}

function bar(task, whole, href) {
  const own = periodOf(task);
  return el(`a.bar.${toneOf(task.outcome)}`, { href, title: `${task.id}: ${task.outcome}, ${duration(own.to - own.from)}`, style: place(own, whole) },
    el("b", task.id),
    task.spans?.map((span) => el(`i.${activities[span.phase] ?? "set-up"}`, { style: place(periodOf(span), own) })));
}

// lanesOf gives a worker a further lane where two works ran at once.
function lanesOf(worked) {
  const lanes = [];
  for (const task of worked) {
    const free = lanes.find((lane) => lane[0].worker === task.worker && periodOf(lane.at(-1)).to <= periodOf(task).from);
    if (free) free.push(task);
    else lanes.push([task]);
  }
  return lanes.sort(([a], [b]) => a.worker - b.worker);
}

export function timeline(tasks, linkTo) {
  const during = (task, attempt) => ({ ...task, ...attempt, spans: task.spans?.filter((span) => attempt.runIds?.includes(span.runId)) });
  const worked = tasks.flatMap((task) => task.attempts?.map((attempt) => during(task, attempt)) ?? []).sort((a, b) => periodOf(a).from - periodOf(b).from);
  if (worked.length === 0) return undefined;
  const whole = { from: periodOf(worked[0]).from, to: worked.reduce((last, task) => Math.max(last, periodOf(task).to), 0) };
  return el("section.card", { "aria-label": "Timeline" },
    el("div.scroll", el("div.timeline", el("span"), el("div.axis", ticks(whole)),
      lanesOf(worked).map((own) => [el("span.quiet", `Worker ${own[0].worker}`), el("div.lane", own.map((task) => bar(task, whole, linkTo(task))))]))),
    el("p.legend.quiet", Object.entries(legend).map(([activity, words]) => el("span", el(`i.${activity}`), words))));
}
