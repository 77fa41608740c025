// Draws one entry of a transcript.

import { el, plain } from "./dom.js";
import { clock, count, shortCommit } from "./format.js";
import { badge, code, disclosure, output, prose, runBadges } from "./parts.js";

const longestOutput = 100_000;

function beginning(text) {
  const rest = (text?.length ?? 0) - longestOutput;
  if (!text) return undefined;
  return [
    el("pre.excerpt", { tabindex: 0 }, plain(text.slice(0, longestOutput)).trimEnd()),
    rest > 0 && el("p.quiet", prose(`And ${count(rest, "more character")}, which \`sandcastle logs -v\` prints.`)),
  ];
}

// inWords has a tool's arguments a line each, and the one that says most about the call.
function inWords(input = "") {
  let named = [];
  try {
    if (input.startsWith("{")) named = Object.entries(JSON.parse(input));
  } catch {
    // Some agents give a command that only looks like JSON.
  }
  if (named.length === 0) return { gist: input, full: input };
  const texts = named.filter(([, value]) => typeof value === "string");
  const telling = texts.find(([name]) => /command|pattern|path|url|query/i.test(name)) ?? texts[0];
  return { gist: telling?.[1] ?? input, full: named.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n") };
}

function tool(call) {
  const { gist, full } = inWords(call.input);
  const inSummary = full === gist && full.length < 40 && !full.includes("\n");
  return disclosure(".tool", call, [el("b", call.name ?? "tool"), code(gist.slice(0, 300)), call.failed && badge("failed")],
    () => [!inSummary && beginning(full), beginning(call.output) ?? el("p.quiet", call.answered ? "It printed nothing." : "It has no result.")]);
}

function check(entry) {
  const { command, passed, reason, output: printed } = entry.check;
  entry.open ??= !passed;
  return disclosure(".tool", entry, [el("b", "check"), code(command), badge(passed ? "passed" : "failed")],
    () => [reason && el("p", reason), output(printed) || el("p.quiet", "It printed nothing.")]);
}

const aside = (...text) => el("p.quiet", text);

const kinds = {
  text: ({ text }) => el("p.words", plain(text).replace(/^\n+|\n$/g, "")),
  tool,
  check,
  start: ({ start }) => (start.strategy === "merge"
    ? aside("Merging ", code(start.sourceBranch), " into ", code(start.targetBranch))
    : aside("Started on ", code(start.sourceBranch))),
  phase: ({ phase, text }) => (phase === "agent" ? el("p.rule", text) : aside(`${phase}: `, text)),
  notice: ({ text }) => el("pre.quiet", plain(text).slice(0, longestOutput).trimEnd()),
  warning: ({ text }) => el("p.wary", "Warning: ", prose(text)),
  network: ({ host }) => el("p.wary", "Refused ", code(host.address), `: ${host.reason}`),
  commits: ({ commits }) => aside(`Collected ${count(commits.length, "commit")}, up to `, code(shortCommit(commits.at(-1)))),
  end: ({ end }) => el("p.badges", runBadges(end)),
};

export const drawEntry = (entry) => el("div.entry", el("time", entry.time && clock(entry.time)), kinds[entry.kind](entry));
