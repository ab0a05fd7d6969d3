// Every step and gate in order, and the drawer that opens one of them.

import { dialogHead, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { badge, clock, dollars, duration, empty, mark, notice, now, pending, prose, sentence, tone } from "./parts.js";
import { loopPath, page, use, useLoop } from "./store.js";
import { transcript } from "./transcript.js";

const GATES = { baseline: "Baseline checks", reference: "Checks, afresh", gate: "Checks", final: "Final checks" };

export const isOpen = (entry) => entry.ended === null;
export const model = (entry) => [entry.provider, entry.model].filter(Boolean).join(" ");
/** Red checks before any work are the starting point, and nobody's failure. */
export const verdict = (entry) =>
  isIdle(entry)
    ? "idle"
    : ["baseline", "reference"].includes(entry.stage) && entry.verdict === "failed"
      ? "red"
      : entry.verdict;
/** A gate that had no check to run, and found nothing else wrong, vouches for nothing. */
export const isIdle = (entry) => entry.role === "checks" && !entry.checks && entry.verdict === "passed";

export function title(entry) {
  const who =
    entry.role === "checks"
      ? entry.checks
        ? GATES[entry.stage]
        : "Gate"
      : entry.stage === "final"
        ? "Final review"
        : sentence(entry.role);
  return `${who} ${entry.tasks.join(", ")}`.trim();
}

const took = (entry) => entry.role !== "checks" && duration((entry.ended ?? now()) - entry.began);

export function timelineView(loop) {
  if (!loop.timeline.length)
    return empty("No step yet", h("p", "Each step and each run of the checks will be listed here."));
  const span = Math.max(1, (loop.state === "running" ? now() : loop.updated) - loop.created);
  const at = (time) => `${(100 * Math.min(1, (time - loop.created) / span)).toFixed(1)}%`;
  const row = (entry) =>
    h(
      "button.entry",
      { type: "button", onclick: () => openEntry(loop.loop, entry.key) },
      h("time", clock(entry.began)),
      mark(verdict(entry)),
      h(
        "span.who",
        h("b", title(entry)),
        h(
          "small",
          [entry.verdict !== "answered" && !isIdle(entry) && entry.verdict, model(entry)].filter(Boolean).join(" · "),
        ),
      ),
      h("span.said", prose(entry.summary)),
      h(
        `svg.bar.${tone(verdict(entry))}`,
        { "aria-hidden": "true" },
        h("line", { x1: at(entry.began), x2: at(entry.ended ?? now()), y1: "50%", y2: "50%" }),
      ),
      h("span.took", took(entry)),
    );
  return h(
    "ol.timeline",
    loop.timeline.map((entry) => h("li", row(entry))),
  );
}

export function openEntry(id, key) {
  const drawer = { id, key, tab: null };
  openDialog("drawer", () => entryView(drawer));
}

function entryView(drawer) {
  const loop = useLoop(drawer.id).data;
  const entry = loop?.timeline.find((one) => one.key === drawer.key);
  if (!entry) return h("div", dialogHead("This step is gone"));
  const answer = use(`${loopPath(drawer.id)}/timeline/${drawer.key}`, { version: loop.updated });
  const isGate = entry.role === "checks";
  const said = entry.provider && { Transcript: () => transcript(drawer.id, entry) };
  const tabs = isGate ? { "Check log": logs } : { Result: result, ...said, Brief: brief, "Check log": logs };
  const tab = (drawer.tab ??= isGate ? "Check log" : !isOpen(entry) ? "Result" : said ? "Transcript" : "Brief");
  const choose = (name) => () => {
    drawer.tab = name;
    page.redraw();
  };
  const facts = [
    !isGate && `step ${entry.key}`,
    clock(entry.began),
    took(entry),
    model(entry),
    entry.cost !== null && dollars(entry.cost),
  ];
  return h(
    "div",
    dialogHead(title(entry), badge(verdict(entry), entry.verdict)),
    h(
      "div.facts",
      facts.filter(Boolean).map((fact) => h("span", fact)),
    ),
    h(
      "nav.tabs",
      Object.keys(tabs).map((name) =>
        h("button", { type: "button", onclick: choose(name), "aria-current": name === tab && "page" }, name),
      ),
    ),
    h(
      "div.papers",
      { id: `detail-${tab}`, tabindex: 0 },
      answer.data ? tabs[tab](answer.data, entry) : pending(answer),
    ),
  );
}

const paper = (text) => [
  h("h3", h("code", text.name), text.cut && " (its last 1 MB)"),
  h("pre", text.text || "(empty)"),
];
const brief = (detail) => (detail.brief ? paper(detail.brief) : h("p.muted", "There is no brief to show."));

function result(detail, entry) {
  if (detail.result) return fields(detail.result);
  if (entry.verdict === "no result")
    return [notice("warn", `No result, since ${entry.summary}.`), detail.reply && paper(detail.reply)];
  return h(
    "p.muted",
    isOpen(entry) ? "The agent has not answered yet." : `The loop was ${entry.verdict} before the agent answered.`,
  );
}

function logs(detail) {
  if (!detail.faults.length && !detail.logs.length) return h("p.muted", "No run of the checks belongs to this step.");
  return [detail.faults.map((text) => notice("bad", prose(text))), detail.logs.map(paper)];
}

function fields(value) {
  if (Array.isArray(value))
    return h(
      "ul",
      value.map((item) => h("li", fields(item))),
    );
  if (typeof value !== "object") return String(value);
  const shown = Object.entries(value).filter(([name]) => name !== "$");
  return h(
    "dl.fields",
    shown.map(([name, item]) => [h("dt", sentence(name)), h("dd", fields(item))]),
  );
}
