// One task of a report, with its diff.

import { retryButton } from "./actions.js";
import { changedFiles } from "./diff.js";
import { el } from "./dom.js";
import { count, shortCommit } from "./format.js";
import { badge, code, disclosure, facts, output, prose, runPath, webLink } from "./parts.js";

const riskLabels = {
  "tests-deleted": "tests deleted", "tests-skipped": "tests skipped", "ci-changed": "CI changed",
  "lock-file-changed": "lock file changed", "conflict-resolved": "conflict", leftovers: "not committed",
};

// Lock files are long, and nobody reads them.
const isAtRisk = (path, risks = []) => risks.some(({ kind, details = [] }) => kind !== "lock-file-changed" && details.some((detail) => detail === path || detail.startsWith(`${path}: `)));

function factsOf(task) {
  const refused = task.hosts?.filter((host) => host.refused).map((host) => `${host.address}${host.allowWith ? ` (${host.allowWith})` : ""}`);
  return facts(
    ...(task.risks ?? []).map(({ kind, details }) => [riskLabels[kind] ?? kind, code(details?.join("\n")) ?? "a model has resolved it", "wary"]),
    [task.outcome === "blocked" ? "question" : "why", prose(task.reason)],
    ["warning", prose(task.warnings?.join("\n")), "wary"],
    ["refused", code(refused?.join("\n")), "wary"],
    ["pull request", webLink(task.pullRequestUrl)],
    ["source", webLink(task.url)],
    task.commit ? ["commit", code(shortCommit(task.commit))] : ["branch", task.tip && code(task.branch)],
    ["runs", task.runIds?.map((id) => [el("a", { href: runPath(id) }, code(id)), " "])]);
}

export function taskCard(task, lazy, signal) {
  const { files = [], fileCount = 0 } = task.change ?? {}, news = el("div");
  const canRetry = !["landed", "no-change", "running"].includes(task.outcome) && !task.commit;
  for (const file of files) file.open = isAtRisk(file.path, task.risks);
  return el(task.risks ? "article.risky" : "article", { tabindex: -1, "aria-label": task.id },
    el("div.heading", badge(task.outcome), el("h2", task.id, " ", el("span.title", task.title)), canRetry && el("div.buttons", retryButton(task, news, signal))),
    news, factsOf(task),
    task.check?.output && disclosure(".file", { open: !task.check.passed }, [el("b", "check"), code(task.check.command)], () => output(task.check.output)),
    changedFiles(files, lazy),
    fileCount > files.length && el("p.quiet", `And ${count(fileCount - files.length, "more file")}: read them with git.`));
}
