// The list of runs.

import { get } from "./api.js";
import { follow, persist } from "./connection.js";
import { el, fill, refill } from "./dom.js";
import { ago, count, date, spent, took } from "./format.js";
import { showTitle } from "./frame.js";
import { badge, empty, heading, problem, prose, runBadges, runPath, runTitle, table } from "./parts.js";

const pageSize = 50;

function row(run) {
  const setUp = [run.agent, run.sandbox].filter(Boolean).join(" in ");
  return el("tr",
    el("td", el("a", { href: runPath(run.runId) }, runTitle(run)), el("small", [run.runId, run.name && run.sourceBranch, setUp].filter(Boolean).join(" · "))),
    el("td", runBadges(run)),
    el("td", run.commitCount > 0 && count(run.commitCount, "commit")),
    el("td", spent(run.usage)),
    el("td", (run.endedAt || run.status === "running") && took(run.startedAt, run.endedAt)),
    el("td.quiet", { title: date(run.startedAt) }, ago(run.startedAt)));
}

// RunList has the newest runs from the stream of changes, and fetches the others when they are wanted.
class RunList {
  #runs = new Map();
  #sorted;
  #loading;

  put(run) {
    const words = [run.runId, run.name, run.kind, run.status, run.merge, run.agent, run.sandbox, run.sourceBranch].join(" ").toLowerCase();
    this.#runs.set(run.runId, { ...run, words, started: Date.parse(run.startedAt), live: run.status === "running" });
    this.#sorted = undefined;
  }

  matching(query) {
    this.#sorted ??= [...this.#runs.values()].sort((a, b) => b.live - a.live || b.started - a.started);
    const wanted = query.toLowerCase().split(/\s+/);
    return this.#sorted.filter((run) => wanted.every((word) => run.words.includes(word)));
  }

  loadAll(signal) {
    return this.#loading ??= (async () => {
      let before = "";
      do {
        const page = await persist(() => get(`v1/runs?limit=5000&before=${before}`, signal), signal);
        for (const run of page.runs) if (!this.#runs.has(run.runId)) this.put(run);
        before = page.next;
      } while (before);
    })();
  }
}

export async function runsPage({ element, signal }) {
  const list = new RunList();
  let first = 0, ready = false, timer;
  const search = el("input", { type: "search", placeholder: "Search by name, branch, status…", "aria-label": "Search the runs", oninput: () => turnTo(0) });
  const [live, news, nothing, rows, position] = [el("span"), el("div"), el("div"), el("tbody"), el("span.quiet")];
  const runs = table(["Run", "Status", "Commits", "Spent", "Time", "Started"], rows);
  const newer = el("button", { onclick: () => turnTo(first - pageSize) }, "Newer");
  const older = el("button", { onclick: () => turnTo(first + pageSize) }, "Older");
  const pager = el("div.buttons.more", newer, position, older);
  runs.hidden = pager.hidden = true;

  function draw() {
    timer = undefined;
    if (!ready) return;
    const found = list.matching(search.value), running = found.filter((run) => run.live).length;
    refill(live, running > 0 && badge("running", `${running} running`));
    refill(rows, found.slice(first, first + pageSize).map(row));
    refill(position, `${first + 1} to ${Math.min(first + pageSize, found.length)}`);
    refill(nothing, found.length === 0 && (search.value
      ? empty("No run matches", "Try fewer words, or the beginning of a run's id.")
      : empty("No runs yet", [el("a", { href: "#/new" }, "Start one here"), prose(", or with `sandcastle run` in this repository. It appears as it begins.")])));
    [runs.hidden, pager.hidden] = [found.length === 0, found.length <= pageSize];
    [newer.disabled, older.disabled] = [first === 0, first + pageSize >= found.length];
  }

  function turnTo(index) {
    first = index;
    draw();
    scrollTo(0, 0);
    list.loadAll(signal).then(draw, (error) => fill(news, problem(error)));
  }

  showTitle("Runs");
  fill(element, heading("Runs", live, el("div.buttons.search", search)), news, nothing, runs, pager);
  const ticking = setInterval(() => document.hidden || draw(), 1000);
  signal.addEventListener("abort", () => clearInterval(ticking));
  await follow("v1/changes", {
    run(run) {
      list.put(run);
      timer ??= setTimeout(draw, 50);
    },
    ready() {
      ready = true;
      draw();
    },
  }, signal);
}
