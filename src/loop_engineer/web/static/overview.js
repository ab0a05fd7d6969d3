// A loop's first tab: what it was asked for comes first, then how the work went.

import { chart, measureChart } from "./chart.js";
import { indexOf } from "./diff.js";
import { documentView, isMarkdown } from "./documents.js";
import { h } from "./dom.js";
import { findings, proof, testChanges } from "./evidence.js";
import { graph } from "./graph.js";
import { card, count, dollars, duration, mark, now, prose, sentence, some } from "./parts.js";
import { isOpen, model, openEntry, title } from "./timeline.js";
import { transcript } from "./transcript.js";

const MOST_DOCUMENTS = 10;

export function overview(loop) {
  const list = (name, items) =>
    items.length > 0 &&
    card(
      name,
      h(
        "ul.remarks",
        items.map((text) => h("li", text)),
      ),
    );
  const proved = ["build", "patch"].includes(loop.mode) && loop.tasks.some((task) => task.state === "verified");
  const item = (one) => h("li.inline", mark(one.state), h("span", `${one.id} ${one.title}`), h("small", one.state));
  return h(
    "div.columns",
    h(
      "div.wide",
      h("div.slot", loop.mode === "audit" && findings(loop)),
      h("div.slot", loop.measure && measureChart(loop)),
      h("div.slot", loop.state === "running" && working(loop)),
      h("div.slot", loop.mode === "research" && documents(loop)),
      h("div.slot", list("What still fails", loop.gaps)),
      graph(loop),
    ),
    h(
      "div.beside",
      loop.test_changes.length > 0 && testChanges(loop),
      proved && proof(loop),
      (!proved || loop.timeline.some((entry) => entry.failing !== null)) && chart(loop),
      loop.items.length > 1 && card("Items", some(loop.items, 15, item)),
      loop.spend.length > 0 && spend(loop.spend),
      list("Your steering", loop.steering),
      list("Warnings", loop.warnings),
    ),
  );
}

const documents = (loop) =>
  indexOf(loop)
    .data?.files.filter(isMarkdown)
    .slice(0, MOST_DOCUMENTS)
    .map((file) => h("div.file", h("header", h("code", file.path)), documentView(loop, file)));

function working(loop) {
  const open = loop.timeline.filter(isOpen);
  const worker = (entry) =>
    h(
      "button.worker",
      { type: "button", onclick: () => openEntry(loop.loop, entry.key) },
      mark(entry.verdict),
      h("b", title(entry)),
      h("time", duration(now() - entry.began)),
      h(
        "small",
        [
          entry.verdict !== "running" && entry.verdict,
          model(entry) || (!loop.headless && "the host's agent"),
          entry.summary,
        ]
          .filter(Boolean)
          .join(" · "),
      ),
    );
  const idle = loop.headless
    ? "No model is at work: the checks are running, or the next step is being prepared."
    : "No step is open. Checks may be running; otherwise the loop waits for its host. If that conversation has ended, type `/loop-engineer resume` in a new one.";
  const step = (entry) => h("div", worker(entry), entry.provider && transcript(loop.loop, entry));
  return card("Working now", open.length ? open.map(step) : h("p.muted", prose(idle)));
}

function spend(rows) {
  const cost = (row) => (row.cost === null ? "unknown" : dollars(row.cost) + (row.unpriced_calls ? "+" : ""));
  const line = (row) =>
    h("tr", h("th", { scope: "row" }, sentence(row.role)), h("td.muted", count(row.calls, "call")), h("td", cost(row)));
  return card("Cost by role", h("table.spend", h("tbody", rows.toSorted((a, b) => b.cost - a.cost).map(line))));
}
