// Turns a run's events into the entries of its transcript.

const longestWords = 4000;

export class Entries {
  // all only grows. changed has those that have been added to since it was last cleared.
  all = [];
  changed = new Set();
  #calls = new Map();

  add(event) {
    switch (event.kind) {
      case "text": return this.#addWords(event);
      case "tool-call": return this.#addCall(event);
      case "tool-result": return this.#addResult(event);
      case "phase": return event.text && this.all.push(event);
      case "network": return event.host.refused && event.host.count === 1 && this.all.push(event);
      case "start": case "notice": case "warning": case "commits": case "check": case "end": return this.all.push(event);
    }
  }

  // Words come in pieces of any size, and are kept in pieces that are quick to draw.
  #addWords({ text, time }) {
    let entry = this.all.at(-1);
    if (entry?.kind === "text") this.changed.add(entry);
    else if (text.trim()) this.all.push(entry = { kind: "text", time, text: "" });
    else return;
    entry.text += text;
    while (entry.text.length > longestWords) {
      const wholeCharacters = longestWords - (entry.text.codePointAt(longestWords - 1) > 0xffff ? 1 : 0);
      const cut = entry.text.slice(0, longestWords).lastIndexOf("\n") + 1 || wholeCharacters;
      const rest = { kind: "text", text: entry.text.slice(cut) };
      entry.text = entry.text.slice(0, cut);
      this.all.push(entry = rest);
    }
  }

  #addCall({ tool, time }) {
    const entry = { kind: "tool", time, ...tool };
    this.#calls.set(tool.id, entry);
    this.all.push(entry);
  }

  #addResult({ tool, time }) {
    if (!this.#calls.has(tool.id)) this.#addCall({ tool, time });
    this.changed.add(Object.assign(this.#calls.get(tool.id), { output: tool.output, failed: tool.failed, answered: true }));
    this.#calls.delete(tool.id);
  }
}
