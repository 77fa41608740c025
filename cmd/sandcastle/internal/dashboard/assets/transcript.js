// A run's transcript, which stays at its end unless the reader has scrolled away.

import { el } from "./dom.js";
import { Entries } from "./entries.js";
import { drawEntry } from "./entry.js";
import { LazyBlocks } from "./lazy.js";

const blockSize = 20;
const drawInterval = 50;

export class Transcript {
  #entries = new Entries();
  #elements = new WeakMap();
  #scroller = el("div.transcript", { tabindex: 0, role: "region", "aria-label": "Transcript", onscroll: () => this.#scrolled() });
  #toEnd = el("button.to-end", { hidden: true, onclick: () => this.#follow() }, "Go to the end");
  #lazy;
  #drawn = 0;
  #following = true;
  #lastTop = 0;
  #timer;

  element = el("div.card.flush", this.#scroller, this.#toEnd);

  constructor(signal) {
    this.#lazy = new LazyBlocks(this.#scroller, signal);
    // A hidden element forgets how far it was scrolled.
    const shown = new ResizeObserver(() => this.#following && this.#follow());
    shown.observe(this.#scroller);
    signal.addEventListener("abort", () => shown.disconnect());
  }

  add(event) {
    this.#entries.add(event);
    this.#timer ??= setTimeout(() => this.#draw(), drawInterval);
  }

  #draw() {
    const { all, changed } = this.#entries;
    this.#timer = undefined;
    this.#scrolled();
    for (const entry of changed) {
      const stale = this.#elements.get(entry)?.deref();
      if (stale?.isConnected) stale.replaceWith(this.#drawEntry(entry));
    }
    changed.clear();
    for (; this.#drawn < all.length; this.#drawn++) {
      const at = this.#drawn, last = this.#scroller.lastChild;
      if (at % blockSize === 0) this.#scroller.append(this.#lazy.add(blockSize * 36, () => all.slice(at, Math.min(at + blockSize, this.#drawn)).map((entry) => this.#drawEntry(entry))));
      else if (this.#lazy.isShown(last)) last.append(this.#drawEntry(all[at]));
    }
    if (this.#following) this.#follow();
  }

  #drawEntry(entry) {
    const element = drawEntry(entry);
    this.#elements.set(entry, new WeakRef(element));
    return element;
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const atEnd = scrollHeight - scrollTop - clientHeight < 8;
    this.#following = atEnd || (this.#following && scrollTop >= this.#lastTop);
    this.#lastTop = scrollTop;
    this.#toEnd.hidden = this.#following;
  }

  #follow() {
    if (this.#scroller.clientHeight === 0) return;
    const last = this.#scroller.lastChild;
    for (const block of [last?.previousSibling, last]) if (block) this.#lazy.show(block);
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#scrolled();
  }
}
