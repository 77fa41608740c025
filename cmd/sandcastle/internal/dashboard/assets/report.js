// What came of a night's work.

import { stopWorkButton } from "./actions.js";
import { get } from "./api.js";
import { repeat } from "./connection.js";
import { changeSize } from "./diff.js";
import { arrange, el, fill, refill } from "./dom.js";
import { cost, count, date, duration, spent, tokens, took, totalUsage } from "./format.js";
import { showTitle } from "./frame.js";
import { LazyBlocks } from "./lazy.js";
import { badge, code, empty, facts, heading, notice, prose, table } from "./parts.js";
import { taskCard } from "./taskcard.js";
import { periodOf, timeline } from "./timeline.js";

const pathOf = (workID, task) => `#/report/${encodeURIComponent(workID)}${task ? `/${encodeURIComponent(task.id)}` : ""}`;
const doneBefore = (task) => task.earlier && ["landed", "no-change"].includes(task.outcome) && !task.tip && !task.reason;
const tasksOf = (report) => report.tasks.filter((task) => !doneBefore(task));

function row(task, href) {
  const time = task.attempts?.map(periodOf).reduce((sum, { from, to }) => sum + to - from, 0);
  return el("tr",
    el("td", el("a", { href }, task.id), " ", task.title),
    el("td", badge(task.outcome), task.risks && badge("risky")),
    el("td", task.change && changeSize(task.change)),
    el("td", task.check ? (task.check.passed ? "passed" : "failed") : task.outcome === "landed" && task.endedAt && "none"),
    el("td", task.attempts && duration(time)),
    el("td", spent(task.usage)));
}

function overview(report, linkTo, news) {
  const tasks = tasksOf(report), usage = totalUsage(tasks.map((task) => task.usage));
  const outcomes = [...Map.groupBy(tasks, (task) => task.outcome)].sort(([, a], [, b]) => b.length - a.length);
  const risky = tasks.filter((task) => task.risks).length, earlier = report.tasks.length - tasks.length;
  const contacted = new Set(tasks.flatMap((task) => task.hosts ?? []).filter((host) => !host.refused).map((host) => host.address.replace(/:443$/, "")));
  const length = report.endedAt ? `took ${took(report.startedAt, report.endedAt)}` : report.status !== "interrupted" && "still running";
  return [
    heading(["Work into ", code(report.into)],
      outcomes.map(([outcome, own]) => badge(outcome, `${own.length} ${outcome}`)), risky > 0 && badge("risky", `${risky} risky`),
      el("div.buttons",
        report.previousWorkId && el("a.button", { href: pathOf(report.previousWorkId) }, "The work before"),
        report.works?.filter((work) => work.status === "running").map((work) => stopWorkButton(work.workId, news)))),
    el("p.lead", [report.works?.length > 1 ? count(report.works.length, "work") : report.workId, `began ${date(report.startedAt)}`, length, count(report.jobs, "worker"), tokens(usage), cost(usage)].filter(Boolean).join(" · ")),
    el("div", report.error && notice("bad", prose(report.error)), report.warnings?.map((warning) => notice("wary", prose(warning)))),
    el("div", timeline(tasks, linkTo)),
    tasks.length > 0 ? table(["Task", "Outcome", "Change", "Check", "Time", "Spent"], el("tbody", tasks.map((task) => row(task, linkTo(task)))))
      : empty("There was nothing to do", prose("Add tasks to the backlog, and run `sandcastle work` again.")),
    facts(["contacted", code([...contacted].sort().join(", "))], ["earlier", earlier > 0 && `${count(earlier, "task")} had been done before`]),
  ];
}

export async function reportPage(page) {
  const { element, signal } = page, id = page.id ??= "latest";
  // A link to the address that is shown changes nothing by itself.
  const top = el("div", { onclick: ({ target }) => target.closest("a")?.hash === location.hash && page.onPart() });
  const list = el("div"), news = el("div"), lazy = new LazyBlocks(null, signal);
  const route = `v1/reports/${encodeURIComponent(id)}`;
  let cards = new Map(), drawnFor;

  // Diffs are fetched, and a card is drawn again, only when a task has moved on.
  async function drawCards(report) {
    const stateOf = (task) => [task.id, task.outcome, task.tip, task.runIds].join();
    const state = report.tasks.map(stateOf).join();
    if (state === drawnFor) return;
    const tasks = tasksOf(await get(`${route}?diffs=true`, signal));
    const cardOf = (task) => (cards.get(task.id)?.state === stateOf(task) ? cards.get(task.id) : { state: stateOf(task), element: taskCard(task, lazy, signal) });
    const [focused] = [...cards].find(([, card]) => card.element.contains(document.activeElement)) ?? [];
    const awaited = !cards.has(page.part);
    cards = new Map(tasks.map((task) => [task.id, cardOf(task)]));
    arrange(list, [...cards.values()].map((card) => card.element));
    if (awaited) page.onPart();
    if (document.activeElement === document.body) cards.get(focused)?.element.focus({ preventScroll: true });
    drawnFor = state;
  }

  async function refresh() {
    const report = await get(route, signal).catch((error) => (error.status === 404 && id === "latest" ? undefined : Promise.reject(error)));
    if (!report) return refill(top, empty("No work yet", prose("Put tasks in `.sandcastle/tasks` and run `sandcastle work`. Its timeline and report appear here as it goes.")));
    const scrolled = top.querySelector(".scroll")?.scrollLeft;
    refill(top, overview(report, (task) => pathOf(id, task), news));
    top.querySelector(".scroll")?.scrollTo(scrolled, 0);
    await drawCards(report);
    return id === "latest" || !report.endedAt;
  }

  page.onPart = () => cards.get(page.part)?.element.focus();
  showTitle("Report");
  fill(element, news, top, list);
  await repeat(refresh, 3000, signal);
}
