// Shows changed files.

import { el } from "./dom.js";
import { count } from "./format.js";
import { code, disclosure } from "./parts.js";
import { linesOf } from "./patch.js";

const longestLine = 4000, mostLines = 1_000_000;
const modes = { 100644: "not executable", 100755: "executable", 120000: "symbolic link", 160000: "submodule" };

function line({ kind, text, before, after }) {
  const rest = text.length - longestLine;
  return el(`div.line.${kind}`, { "data-before": before, "data-after": after },
    el("span", text.slice(0, longestLine), rest > 0 && el("em.wary", ` … and ${count(rest, "more character")}`)));
}

export const changeSize = ({ added, deleted }) => el("span.size", el("span.good", `+${added}`), " ", el("span.bad", `−${deleted}`));

function changedFile(file, lazy) {
  const summary = [
    code(file.oldPath ? `${file.oldPath} → ${file.path}` : file.path),
    el("span.quiet", [file.status, modes[file.mode], file.binary && "binary"].filter(Boolean).join(", ")),
    !file.binary && changeSize(file),
  ];
  return disclosure(".file", file, summary, () => {
    const lines = file.diff ? linesOf(file.diff, mostLines + 1) : [];
    const cut = file.diffCut || lines.length > mostLines;
    return [
      lazy.slices(lines.slice(0, mostLines), 100, 20, line),
      cut ? el("p.quiet", "The rest is too long for this page: read it with git.") : lines.length === 0 && el("p.quiet", "There are no lines to show."),
    ];
  });
}

// changedFiles shows the lines of those that have open set, and of the others at a click.
export const changedFiles = (files, lazy) => lazy.slices(files, 25, 48, (file) => changedFile(file, lazy));
