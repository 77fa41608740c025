// The panel with a run's diff.

import { request, runRoute, textOf } from "./api.js";
import { persist } from "./connection.js";
import { changeSize, changedFiles } from "./diff.js";
import { el, fill } from "./dom.js";
import { count } from "./format.js";
import { LazyBlocks } from "./lazy.js";
import { empty, notice, problem, prose } from "./parts.js";
import { filesOf } from "./patch.js";

const longestPatch = 32 << 20;
const mostFilesOpen = 100, mostLinesOpen = 1000;

async function readPatch(id, signal) {
  let patch = "";
  for await (const text of textOf(await request(runRoute(id, "/patch"), { signal }))) {
    if ((patch += text).length > longestPatch) return { patch, cut: true };
  }
  return { patch };
}

export function changesPanel(id, signal) {
  const element = el("div", el("p.quiet", "Reading the diff…")), lazy = new LazyBlocks(null, signal);
  let shownFor, shownPatch, files = [];

  function draw({ patch, cut }, running) {
    const wasOpen = new Map(files.map((file) => [file.path, file.open]));
    files = filesOf(patch);
    for (const file of files) file.open = wasOpen.get(file.path) ?? (files.length <= mostFilesOpen && file.added + file.deleted <= mostLinesOpen);
    if (cut) files.at(-1).diffCut = true;
    const sum = (name) => files.reduce((total, file) => total + file[name], 0);
    const again = running && el("button", { onclick: () => load(running) }, "Read it again");
    if (files.length === 0) return fill(element, empty(running ? "No changes yet" : "No changes", again || "The run has left no commits and no edits."));
    return fill(element,
      cut && notice("wary", prose(`These are the first ${longestPatch >> 20} MiB. Read it all with \`sandcastle diff ${id}\`.`)),
      el("div.badges", el("b", count(files.length, "file")), changeSize({ added: sum("added"), deleted: sum("deleted") }), again),
      changedFiles(files, lazy));
  }

  async function load(running) {
    const wantedFor = shownFor;
    try {
      const read = await persist(() => readPatch(id, signal), signal);
      if (wantedFor === shownFor && (read.patch !== shownPatch || !running)) draw(read, running);
      shownPatch = running ? read.patch : undefined;
    } catch (error) {
      fill(element, problem(error), el("button", { onclick: () => load(running) }, "Try again"));
      shownPatch = undefined;
    }
  }

  // Lines must not move under a reader, so it is read again only when the run has moved on.
  function update({ status, endedAt, discarded, result }) {
    const state = [status, endedAt, discarded, result.commits.length].join();
    if (state === shownFor) return;
    shownFor = state;
    load(status === "running");
  }

  return { element, update };
}
