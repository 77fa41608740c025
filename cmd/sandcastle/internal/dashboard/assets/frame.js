// What is around every page.

import { el, fill, printable } from "./dom.js";
import { look } from "./look.js";

// Once the dashboard is running no other script may, and no text may become markup.
const policy = "script-src 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const icon = `data:image/svg+xml,${encodeURIComponent(look.icon)}`;

const links = Object.entries({ runs: "Runs", report: "Report", tasks: "Tasks", solve: "Solve" })
  .map(([section, words]) => el("a", { href: `#/${section}` }, words));
const repository = el("span.repository");
const banner = el("div.banner", { role: "status" });
export const main = el("main", { tabindex: -1 });

export function buildFrame() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(look.style);
  document.adoptedStyleSheets = [sheet];
  document.querySelector("link[rel=icon]")?.remove();
  document.head.append(el("meta", { "http-equiv": "Content-Security-Policy", content: policy }), el("link", { rel: "icon", href: icon }));
  fill(document.body,
    el("header.top",
      el("a.brand", { href: "#/runs", "aria-label": "Sandcastle" }, el("img", { src: icon, alt: "", width: 26, height: 26 }), el("span", "Sandcastle")),
      el("nav", { "aria-label": "Pages" }, links), repository, el("a.button.primary", { href: "#/new" }, "New run")),
    banner, main);
}

// markCurrent sets off the link that leads to what is shown.
export function markCurrent(anchors, href) {
  for (const anchor of anchors) anchor.ariaCurrent = anchor.getAttribute("href") === href ? "page" : null;
}

export const showSection = (section) => markCurrent(links, `#/${section}`);
export const showRepository = (name) => fill(repository, name);
export const showBanner = (...text) => fill(banner, text);

export function showTitle(title) {
  document.title = printable(`${title} · Sandcastle`);
}
