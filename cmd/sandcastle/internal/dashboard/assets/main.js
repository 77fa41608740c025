// Starts the dashboard, and shows the page that the address names.

import { get } from "./api.js";
import { persist } from "./connection.js";
import { el, fill } from "./dom.js";
import { buildFrame, main, showRepository, showSection } from "./frame.js";
import { empty, problem } from "./parts.js";
import { reportPage } from "./report.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { solvePage } from "./solve.js";
import { startPage } from "./start.js";
import { tasksPage } from "./tasks.js";

const pages = new Map(Object.entries({ runs: runsPage, new: startPage, report: reportPage, tasks: tasksPage, solve: solvePage }));
let current;

function lostPage({ element }) {
  fill(element, empty("There is no such page", el("a", { href: "#/runs" }, "See all runs")));
}

function partsOfAddress() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return ["?"];
  }
}

// An address is #/section/id/part. A page lasts while only the part changes, and its signal ends with it.
async function open(section, id) {
  current?.leave.abort();
  const leave = new AbortController();
  const page = current = { section, id, leave, signal: leave.signal, element: el("div"), onPart: undefined };
  showSection(section);
  fill(main, page.element).focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    await (section === "runs" && id ? runPage : pages.get(section) ?? lostPage)(page);
  } catch (error) {
    if (!page.signal.aborted) fill(page.element, problem(error), el("button", { onclick: () => location.reload() }, "Try again"));
    leave.abort();
  }
}

function route() {
  if (location.hash.startsWith("#token=")) return location.reload();
  const [section, id, part] = partsOfAddress();
  if (current?.section !== (section || "runs") || current.id !== id) open(section || "runs", id);
  current.part = part;
  current.onPart?.();
}

buildFrame();
addEventListener("hashchange", route);
route();
persist(() => get("v1/server"), new AbortController().signal).then((server) => showRepository(server.repository));
