// What can be done with a run, a task and a work.

import { post, runRoute } from "./api.js";
import { ask } from "./dialog.js";
import { el, fill } from "./dom.js";
import { attempt, checkbox, field, loadProfiles, profileField } from "./form.js";
import { shortCommit } from "./format.js";
import { code, notice, prose, runPath } from "./parts.js";

async function merge(run, { signal }) {
  const values = await ask(`Merge into ${run.targetBranch}?`, "Merge",
    el("p", code(run.result.branch), " goes through the merge queue, and through the check if there is one. A conflict never reaches your files."),
    profileField(await loadProfiles(signal), "It gives the check and its sandbox."),
    checkbox("resolve", "Let the agent resolve a conflict"),
    run.merge === "held" && checkbox("allowProtected", "I have read what was held, and allow it", true));
  if (!values) return;
  const merging = await post(runRoute(run.runId, "/merge"), { resolve: false, ...values });
  if (!signal.aborted) location.hash = runPath(merging.runId);
}

async function resume(run) {
  const values = await ask("Resume this run?", "Resume",
    el("p", "It goes on from where it was cut off, with the options that it had."), checkbox("newSession", "Start the agent afresh on the same work"));
  if (values) await post(runRoute(run.runId, "/resume"), values);
}

async function discard(run, { news }) {
  if (!await ask("Discard this run's work?", "Discard", el("p", "Its worktree goes, with any edits, and so does a branch that was made for it. What has been merged stays."))) return;
  const { removed, kept, warnings = [] } = await post(runRoute(run.runId, "/discard"));
  fill(news, notice("quiet",
    removed.map(({ kind, name, commit }) => [`Removed the ${kind} `, code(name), commit && prose(`. To undo that: \`git branch NAME ${shortCommit(commit)}\``), "\n"]),
    kept.map(({ kind, name, reason }) => [`Kept the ${kind} `, code(name), `: ${reason}\n`]),
    warnings.map((warning) => [prose(warning), "\n"]),
    removed.length + kept.length === 0 && "It had left nothing."));
}

const stop = (run) => post(runRoute(run.runId, "/stop"));

// runButtons act on the run as page.run has it when they are pressed, and then call page.refresh.
export function runButtons(page) {
  const { status, discarded, resumable, kind, targetBranch, merge: merged, mergedSince, result } = page.run;
  const button = (selector, words, action) => el(selector, {
    onclick: ({ currentTarget }) => attempt(currentTarget, page.news, async () => {
      await action(page.run, page);
      await page.refresh();
    }),
  }, words);
  if (status === "running") return button("button.danger", "Stop", stop);
  const unmerged = !discarded && result.commits.length > 0 && merged !== "merged" && !mergedSince && result.branch !== targetBranch;
  const hasLeft = unmerged || result.preservedWorktreePath || result.savedRefs || status === "interrupted";
  return [
    !discarded && hasLeft && kind !== "merge" && button("button.danger", "Discard", discard),
    resumable && button("button", "Resume", resume),
    unmerged && button("button.primary", "Merge", merge),
  ];
}

export function retryButton(task, news, signal) {
  const asked = task.outcome === "blocked";
  async function retry() {
    const values = await ask(`Work on ${task.id} again?`, "Retry", asked && el("p", task.reason),
      field(asked ? "Your answer" : "Advice for the agent", el("textarea", { name: "note", rows: 4, required: asked }), "It runs with the flags of the last `sandcastle work`."));
    if (!values) return;
    await post(`v1/tasks/${encodeURIComponent(task.id)}/retry`, values);
    if (!signal.aborted) location.hash = `#/report/latest/${encodeURIComponent(task.id)}`;
  }
  return el("button", { onclick: ({ currentTarget }) => attempt(currentTarget, news, retry) }, asked ? "Answer and retry" : "Retry");
}

export function stopWorkButton(workId, news) {
  async function stopWork() {
    if (await ask("Stop this work?", "Stop", el("p", prose("Its runs stop, and what they have done is kept. The next `sandcastle work` goes on from there.")))) {
      await post(`v1/works/${encodeURIComponent(workId)}/stop`);
    }
  }
  return el("button.danger", { title: `Work ${workId}`, onclick: ({ currentTarget }) => attempt(currentTarget, news, stopWork) }, "Stop the work");
}
