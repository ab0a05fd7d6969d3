// The frame around every view, the choice of view, and the clock that keeps it live.

import { batchView } from "./batch.js";
import { closeDialog, redrawDialog } from "./dialog.js";
import { h, render } from "./dom.js";
import { formView } from "./form.js";
import { homeView } from "./home.js";
import { listView } from "./list.js";
import { loopView } from "./loop.js";
import { ago, button, mark, notice, pending, prose, stateOf } from "./parts.js";
import { providersView } from "./providers.js";
import { loopLink, page, use } from "./store.js";

const RECENT = 12;

function route() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function draw() {
  const answer = use("loops", { seconds: 0.9 });
  const [listing, [name, id, tab]] = [answer.data, route()];
  const loops = listing?.loops ?? [];
  const views = {
    loop: () => loopView(id, tab),
    batch: () => batchView(id, listing),
    loops: () => listView(listing),
    new: formView,
    providers: providersView,
  };
  const view = Object.hasOwn(views, name) ? name : "";
  const row = view === "loop" ? loops.find((one) => one.loop === id) : null;
  const waiting = loops.filter((one) => one.attention).length;
  page.root = listing?.root;
  document.title = `${row ? `${stateOf(row)} · ${row.loop} · ` : waiting ? `(${waiting}) ` : ""}loop-engineer`;
  const dismiss = () => ((page.news = null), draw());
  render(document.getElementById("app"), [
    h(
      "button.skip.button",
      { type: "button", onclick: () => document.querySelector("main").focus() },
      "Skip to content",
    ),
    sidebar(loops, view, row, waiting),
    h(
      "main",
      { id: `view-${view}-${id}`, tabindex: -1 },
      h(
        "div.slot.sticky",
        page.trouble && notice("warn", page.trouble, prose(" `loop-engineer gui` opens a new one.")),
        page.news &&
          notice(`${page.news.kind}.news`, h("p", prose(page.news.text)), button("Dismiss", dismiss, "quiet")),
      ),
      !listing ? pending(answer) : view ? views[view]() : homeView(listing),
    ),
  ]);
  redrawDialog();
}

function sidebar(loops, view, current, waiting) {
  const link = (name, label, number) =>
    h(
      "a.place",
      { href: `#/${name}`, "aria-current": name === view && "page" },
      label,
      number > 0 && h("small", { "aria-hidden": "true" }, number),
    );
  const item = (row) =>
    h(
      "a.loop-link",
      { href: loopLink(row.loop), title: row.goal, "aria-current": row === current && "page" },
      mark(stateOf(row)),
      h("b", row.goal || row.loop),
      h("small", [stateOf(row), row.updated && ago(row.updated), row.loop].filter(Boolean).join(" · ")),
    );
  return h(
    "aside.side",
    h(
      "a.brand",
      { href: "#/" },
      h("img", { src: "icon.svg", alt: "" }),
      h("b", "loop-engineer"),
      h("small", { title: page.root }, page.root?.split(/[\\/]/).at(-1)),
    ),
    h("a.button.plain.new", { href: "#/new", "aria-current": view === "new" && "page" }, "New run"),
    h(
      "nav.places",
      { "aria-label": "Views" },
      link("", "Review", waiting),
      link("loops", "All loops", loops.length),
      link("providers", "Providers"),
    ),
    h("nav.loops", { "aria-label": "Recent loops" }, loops.slice(0, RECENT).map(item)),
  );
}

page.redraw = draw;
addEventListener("hashchange", () => {
  closeDialog();
  const before = document.querySelector("main");
  page.news = null;
  draw();
  if (before.isConnected) return;
  scrollTo(0, 0);
  document.querySelector("main [autofocus]")?.focus();
});
setInterval(draw, 1000);
draw();
