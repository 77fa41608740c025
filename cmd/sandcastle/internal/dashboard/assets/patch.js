// Reads what git prints as a patch.

const escapes = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

function unquote(name) {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal, letter) => (octal
    ? new TextDecoder().decode(Uint8Array.from(octal.split("\\").slice(1), (digits) => parseInt(digits, 8)))
    : escapes[letter] ?? letter));
}

function occurrences(text, part) {
  let n = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) n++;
  return n;
}

function readFile(text) {
  const firstHunk = text.indexOf("\n@@");
  const [names, ...header] = (firstHunk < 0 ? text : text.slice(0, firstHunk)).split("\n");
  const value = (name) => header.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
  const diff = firstHunk < 0 ? "" : text.slice(firstHunk + 1);
  const file = {
    // Unless it was renamed, the line has the same name twice.
    path: unquote(names.slice(0, names.length >> 1)).slice("a/".length),
    status: value("new file mode") ? "added" : value("deleted file mode") ? "deleted" : "modified",
    mode: value("new mode") ?? (value("new file mode") === "100644" ? undefined : value("new file mode")),
    binary: Boolean(value("Binary files")),
    added: occurrences(diff, "\n+"),
    deleted: occurrences(diff, "\n-"),
    diff,
  };
  if (value("rename to")) Object.assign(file, { status: "renamed", oldPath: unquote(value("rename from")), path: unquote(value("rename to")) });
  return file;
}

// filesOf gives files in the shape that a report has them in.
export const filesOf = (patch) => `\n${patch}`.split("\ndiff --git ").slice(1).map(readFile);

// linesOf numbers the first lines of a file's hunks.
export function linesOf(diff, most) {
  let before = 0, after = 0;
  return diff.replace(/\n$/, "").split("\n", most).map((text) => {
    switch (text[0]) {
      case "+": return { kind: "added", text, after: after++ };
      case "-": return { kind: "deleted", text, before: before++ };
      case "\\": return { kind: "hunk", text };
      case "@":
        [before, after] = (/^@@ -(\d+)\S* \+(\d+)/.exec(text) ?? []).slice(1).map(Number);
        return { kind: "hunk", text };
      default: return { kind: "same", text, before: before++, after: after++ };
    }
  });
}
