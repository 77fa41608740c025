// The small pieces that pages share.

import { el, plain } from "./dom.js";

const tones = new Map(Object.entries({
  good: ["completed", "merged", "landed", "no-change", "passed", "solved", "ready"],
  bad: ["failed", "check-failed", "refused", "not solved"],
  quiet: ["cancelled", "discarded", "not-started", "done"],
  live: ["running"],
}).flatMap(([tone, words]) => words.map((word) => [word, tone])));

export const toneOf = (word) => tones.get(word) ?? "wary";
export const badge = (word, text = word) => el(`span.badge.${toneOf(word)}`, text);
export const code = (text) => text && el("code", text);
export const runPath = (id) => `#/runs/${encodeURIComponent(id)}`;

export const runTitle = (run) => run.name || `${run.kind === "merge" ? "merge of " : ""}${run.sourceBranch || run.runId}`;

export function runBadges(run) {
  if (run.status === "running") return badge("running", run.phase ? `running · ${run.phase}` : "running");
  const merge = run.merge !== "nothing" && run.merge;
  const words = [merge && run.status === "completed" ? "" : run.status, merge, run.discarded && "discarded"];
  return words.filter(Boolean).map((word) => badge(word));
}

// prose sets the commands in one of Sandcastle's messages as code.
export const prose = (text) => text && text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? code(part) : part));

// facts takes [label, value, tone] and leaves out those that have no value.
export function facts(...rows) {
  const known = rows.filter((row) => row && row[1] && row[1].length !== 0);
  return known.length > 0 && el("dl", known.map(([label, value, tone]) => [el("dt", { class: tone }, label), el("dd", value)]));
}

export const notice = (tone, ...text) => el(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, text);
export const problem = (error) => notice("bad", prose(error.message));
export const empty = (title, ...advice) => el("div.empty", el("h2", title), advice.map((line) => el("p", line)));
export const output = (text) => text && el("div.output", { tabindex: 0 }, el("pre", plain(text).trimEnd()));
export const heading = (title, ...beside) => el("div.heading", el("h1", title), beside);

export function table(columns, body) {
  return el("div.card.flush", el("table", el("thead", el("tr", columns.map((name) => el("th", { scope: "col" }, name)))), body));
}

// webLink is a link only if the address is one of the web's.
export function webLink(address) {
  return address && (/^https?:\/\/\S+$/.test(address) ? el("a", { href: address, rel: "noreferrer", target: "_blank" }, address) : address);
}

// disclosure makes its content when it is first opened. It keeps in state.open whether it is.
export function disclosure(selector, state, summary, content) {
  const details = el(`details${selector}`, { open: state.open }, el("summary", summary));
  const show = () => {
    state.open = details.open;
    if (details.open && details.children.length === 1) details.append(el("div", content()));
  };
  details.addEventListener("toggle", show);
  show();
  return details;
}
