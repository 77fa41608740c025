// Long content is cut into blocks, of which only those near the screen have elements.

import { el, fill } from "./dom.js";

// A browser lays out no more than some millions of pixels.
const tallestGuess = 1000;

export class LazyBlocks {
  #blocks = new WeakMap();
  #observer;

  // The scroller is the element that the blocks scroll in, or null for the page.
  constructor(scroller, signal) {
    this.#observer = new IntersectionObserver((changes) => changes.forEach((change) => this.#moved(change)), { root: scroller, rootMargin: "1500px 0px" });
    signal.addEventListener("abort", () => this.#observer.disconnect());
  }

  add(guessedHeight, render) {
    const element = el("div", { style: { height: `${Math.min(guessedHeight, tallestGuess)}px` } });
    this.#blocks.set(element, { render, shown: false });
    this.#observer.observe(element);
    return element;
  }

  // slices has a block for every so many of the items.
  slices(items, size, itemHeight, render) {
    return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => {
      const slice = items.slice(i * size, (i + 1) * size);
      return this.add(slice.length * itemHeight, () => slice.map(render));
    });
  }

  isShown(element) {
    return this.#blocks.get(element).shown;
  }

  show(element) {
    const block = this.#blocks.get(element);
    if (block.shown) return;
    block.shown = true;
    element.style.height = "";
    fill(element, block.render());
  }

  #moved({ target, isIntersecting, boundingClientRect: { height } }) {
    if (!target.isConnected) {
      this.#observer.unobserve(target);
    } else if (isIntersecting) {
      this.show(target);
    } else if (this.isShown(target) && height > 0 && !target.contains(document.activeElement)) {
      this.#blocks.get(target).shown = false;
      target.style.height = `${height}px`;
      target.replaceChildren();
    }
  }
}
