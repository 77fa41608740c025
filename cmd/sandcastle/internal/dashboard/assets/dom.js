// Elements are made here alone, and from text alone.

const unprintable = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const colours = /\x1b\[[\d;]*m/g;

// printable makes control characters visible, and the marks that reorder a line.
export function printable(text) {
  return text.replace(unprintable, (c) => (c === "\r" ? "" : c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\ufffd"));
}

// plain drops the colours from what a program printed.
export const plain = (text = "") => text.replace(colours, "");

// el("a.badge.good", { href }, "text", child) leaves out attributes and children that are unset.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isSet(value)) element.setAttribute(name, value === true ? "" : printable(String(value)));
  }
  return fill(element, children);
}

const isSet = (value) => value !== undefined && value !== null && value !== false && value !== "";

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(isSet)) {
    element.append(child instanceof Node ? child : printable(String(child)));
  }
  return element;
}

// refill is fill for what is drawn again and again. It leaves alone the children that have not
// changed, with their focus and selection, and gives the focus to the like of one that has.
export function refill(element, ...children) {
  const fresh = [...fill(document.createElement("div"), children).childNodes];
  const stale = [...element.childNodes];
  const focused = element.contains(document.activeElement) && document.activeElement;
  fresh.forEach((node, i) => (!stale[i] ? element.append(node) : stale[i].isEqualNode(node) || stale[i].replaceWith(node)));
  stale.slice(fresh.length).forEach((node) => node.remove());
  if (focused && !focused.isConnected) {
    const name = (control) => control.getAttribute("href") ?? control.textContent;
    [...element.querySelectorAll("a, button")].find((control) => name(control) === name(focused))?.focus({ preventScroll: true });
  }
}

// arrange makes these the children, and moves none that is in its place.
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else element.insertBefore(child, next);
  }
}
