// Keeps a page current, and picks up again after a lost connection.

import { Disconnected, request, textOf } from "./api.js";
import { showBanner } from "./frame.js";
import { prose } from "./parts.js";

const shortestWait = 250, longestWait = 4000;
// The server sends something every 15 seconds, so a stream that is silent for this long has died.
const longestSilence = 45_000;

// sleep ends early if the signal does, or if the tab is shown or hidden.
function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      document.removeEventListener("visibilitychange", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal.addEventListener("abort", wake);
    document.addEventListener("visibilitychange", wake);
  });
}

async function untilVisible(signal) {
  while (document.hidden && !signal.aborted) await sleep(60_000, signal);
  signal.throwIfAborted();
}

// persist repeats an attempt for as long as the server cannot be reached. One that lasts calls
// its argument once it has got through.
export async function persist(attempt, signal) {
  let wait = shortestWait;
  const connected = () => {
    wait = shortestWait;
    showBanner();
  };
  for (; ; wait = Math.min(2 * wait, longestWait)) {
    signal.throwIfAborted();
    try {
      const result = await attempt(connected);
      connected();
      return result;
    } catch (error) {
      if (!(error instanceof Disconnected)) throw error;
      if (error.reason) wait = Math.max(wait, 4 * shortestWait);
      if (wait > shortestWait) showBanner("The connection is lost, so this may be out of date: ", prose(error.reason ?? "check that `sandcastle serve` is running"), ". Trying again…");
    }
    await sleep(wait, signal);
  }
}

// repeat calls step while the tab is in view, until it returns false.
export async function repeat(step, milliseconds, signal) {
  while (await persist(step, signal) !== false) {
    await sleep(milliseconds, signal);
    await untilVisible(signal);
  }
}

// readEvents gives each server-sent event to the handler of its name, and reports whether one
// has returned true, to say that it was the last.
export async function readEvents(answer, handlers) {
  let rest = "";
  for await (const text of textOf(answer, longestSilence)) {
    const blocks = text.includes("\n") ? (rest + text).split("\n\n") : [rest + text];
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = { event: "message" };
      for (const line of block.split("\n")) fields[line.slice(0, line.indexOf(":"))] = line.slice(line.indexOf(":") + 1).trim();
      if (fields.event === "error") throw new Disconnected(JSON.parse(fields.data).error);
      if (fields.data && handlers[fields.event]?.(JSON.parse(fields.data), fields.id) === true) return true;
    }
  }
  return false;
}

// follow reads a stream to its last event. A browser has six connections for all its tabs, so a
// hidden one gives its own up.
export function follow(path, handlers, signal, lastID = () => undefined) {
  return persist(async (connected) => {
    for (;;) {
      await untilVisible(signal);
      const hide = new AbortController();
      document.addEventListener("visibilitychange", () => hide.abort(), { signal: hide.signal });
      try {
        const answer = await request(path, { signal: AbortSignal.any([signal, hide.signal]), headers: lastID() ? { "Last-Event-ID": lastID() } : {} });
        connected();
        if (await readEvents(answer, handlers)) return;
        throw new Disconnected();
      } catch (error) {
        if (!hide.signal.aborted) throw error;
      } finally {
        hide.abort();
      }
    }
  }, signal);
}
