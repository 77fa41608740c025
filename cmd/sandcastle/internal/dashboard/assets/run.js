// One run: its header, its tabs and its facts.

import { runButtons } from "./actions.js";
import { get, runRoute } from "./api.js";
import { changesPanel } from "./changes.js";
import { follow, repeat } from "./connection.js";
import { el, fill, refill } from "./dom.js";
import { cost, date, shortCommit, tokens, took, totalUsage } from "./format.js";
import { markCurrent, showTitle } from "./frame.js";
import { badge, code, empty, facts, notice, output, problem, prose, runBadges, runPath, runTitle, table } from "./parts.js";
import { Transcript } from "./transcript.js";

function factsOf(run) {
  const { result } = run, usage = totalUsage(result.iterations.map((iteration) => iteration.usage));
  return facts(
    ["Run", code(run.runId)], ["Agent", run.agent], ["Sandbox", run.sandbox],
    ["Branch", code(run.sourceBranch)], ["Target", code(run.targetBranch)],
    ["Started", date(run.startedAt)], ["Time", (run.endedAt || run.status === "running") && took(run.startedAt, run.endedAt)],
    ["Iterations", result.iterations.length], ["Commits", result.commits.length], ["Merged as", code(shortCommit(result.mergeCommit))],
    ["Check", result.check && badge(result.check.passed ? "passed" : "failed")],
    ["Cost", cost(usage)], ["Usage", tokens(usage)],
    ["Worktree", !run.discarded && code(result.preservedWorktreePath)]);
}

function alertsOf({ kind, status, discarded, resumable, mergedSince, targetBranch, result }) {
  return !discarded && [
    status === "interrupted" ? notice("wary", "Its process has died. Its work is kept", resumable ? ", and Resume goes on with it." : ".")
      : result.error && notice(status === "failed" ? "bad" : "wary", prose(result.error)),
    kind === "merge" && result.merge === "nothing" ? notice("quiet", "There was nothing to merge: the target has these commits already.")
      : mergedSince ? notice("quiet", "Its commits have since been merged into ", code(targetBranch), ".")
        : result.mergeReason && notice("wary", "Not merged: ", prose(result.mergeReason)),
  ];
}

function checkOf(check) {
  if (!check) return empty("No check has run", prose("A check guards each merge once `check` is set in `.sandcastle/config.toml`."));
  return el("div.card", el("p.badges", badge(check.passed ? "passed" : "failed"), code(check.command), el("span.quiet", "on ", code(shortCommit(check.commit)))),
    check.reason && el("p", check.reason), output(check.output) || el("p.quiet", "It printed nothing."));
}

function hostsOf(hosts) {
  if (hosts.length === 0) return empty("No hosts", "Those that the sandbox reaches or is refused are listed here, unless its network is open.");
  return table(["Host", "Outcome", "Attempts"], el("tbody", hosts.sort((a, b) => b.refused - a.refused).map((host) => el("tr",
    el("td", code(host.address), host.refused && el("small", host.reason, host.allowWith && ["; allow it with ", code(host.allowWith)])),
    el("td", host.refused ? badge("refused") : "contacted"), el("td", host.count)))));
}

export async function runPage(page) {
  const { element, signal, id } = page;
  const transcript = new Transcript(signal), changes = changesPanel(id, signal), hosts = new Map();
  const [title, status, buttons, alerts, news, aside] = ["h1", "span.badges", "div.buttons", "div", "div", "aside.card"].map((selector) => el(selector));
  const panels = { transcript: transcript.element, diff: changes.element, check: el("div"), hosts: el("div") };
  const tabs = Object.keys(panels).map((name) => el("a", { href: `${runPath(id)}/${name}` }, name[0].toUpperCase() + name.slice(1)));
  const state = { run: undefined, news, signal, refresh };
  let lastID, following = false, followedUntil, asked = 0, answered = 0;

  function draw() {
    const { run } = state, tab = Object.hasOwn(panels, page.part) ? page.part : "transcript";
    if (!run) return;
    showTitle(runTitle(run));
    refill(title, runTitle(run));
    refill(status, runBadges(run));
    if (!buttons.querySelector("[aria-disabled]")) refill(buttons, runButtons(state));
    refill(alerts, alertsOf(run));
    refill(aside, factsOf(run));
    refill(panels.check, checkOf(run.result.check));
    refill(panels.hosts, hostsOf([...hosts.values()]));
    markCurrent(tabs, `${runPath(id)}/${tab}`);
    for (const [name, panel] of Object.entries(panels)) panel.hidden = name !== tab;
    if (tab === "diff") changes.update(run);
    if (!element.firstChild) {
      fill(element, el("div.heading", title, status, buttons), news, alerts,
        el("div.run", el("div", el("nav.tabs", { "aria-label": "Parts of the run" }, tabs), Object.values(panels)), aside));
    }
  }

  async function followEvents() {
    following = true;
    await follow(runRoute(id, "/events"), {
      message(event, eventID) {
        lastID = eventID;
        transcript.add(event);
        if (event.host?.count) hosts.set(`${event.host.refused} ${event.host.address}`, event.host);
      },
      done(record) {
        followedUntil = `${record.status} ${record.endedAt}`;
        return true;
      },
    }, signal, () => lastID);
    following = false;
    await refresh().catch(() => {}); // The next round tries again.
  }

  // An ended run may be resumed from anywhere, which gives it more events.
  async function refresh() {
    const turn = ++asked, run = await get(runRoute(id), signal);
    if (turn < answered) return;
    [answered, state.run] = [turn, run];
    if (!following && followedUntil !== `${run.status} ${run.endedAt}`) {
      followEvents().catch((error) => fill(news, problem(error)));
    }
    setTimeout(() => signal.aborted || draw());
  }

  page.onPart = draw;
  await repeat(refresh, 1500, signal);
}
