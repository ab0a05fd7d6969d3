// One loop: its heading, its controls and its four tabs.

import { chart } from "./chart.js";
import { controls } from "./controls.js";
import { diffView, reportView } from "./documents.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import {
  badge,
  card,
  command,
  count,
  day,
  dollars,
  duration,
  empty,
  mark,
  notice,
  now,
  pending,
  prose,
  sentence,
  tone,
} from "./parts.js";
import { cautions, loopLink, loopPath, use } from "./store.js";
import { isOpen, model, openEntry, timelineView, title } from "./timeline.js";

const TABS = { overview, timeline: timelineView, diff: diffView, report: reportView };
const LONG_GOAL = 160;

export function loopView(id, wanted) {
  const answer = use(loopPath(id), { seconds: 0.9 });
  const loop = answer.data;
  if (!loop) return answer.error ? empty("This loop cannot be shown", h("p", prose(answer.error))) : pending(answer);
  const tab = Object.hasOwn(TABS, wanted) ? wanted : "overview";
  const link = (name) => h("a", { href: loopLink(id, name), "aria-current": name === tab && "page" }, sentence(name));
  const facts = [id, `${loop.mode}, ${loop.depth}`, loop.headless ? "headless" : "in a host", day(loop.created)];
  return [
    h(
      "header.head",
      h(
        "div.facts",
        h("span", { role: "status" }, badge(loop.state)),
        facts.map((fact) => h("span", fact)),
      ),
      controls(loop),
      goal(loop.goal),
    ),
    h("div.slot", standing(loop)),
    figures(loop),
    h("nav.tabs", { "aria-label": "Views of this loop" }, Object.keys(TABS).map(link)),
    h("div", { id: `tab-${tab}` }, TABS[tab](loop)),
  ];
}

function goal(text) {
  const first = [...text.slice(0, 2 * LONG_GOAL).split("\n")[0]];
  const heading = first.length > LONG_GOAL ? `${first.slice(0, LONG_GOAL).join("")}…` : first.join("");
  return h(
    "div.goal",
    h("h1", heading),
    heading !== text && h("details", h("summary", "The whole goal"), h("pre", text)),
  );
}

function standing(loop) {
  const replies = loop.next.filter((text) => /^loop-engineer (plan|approve|answer) /.test(text)).map((text) => h("p", command(text)));
  if (loop.state === "running") {
    return [
      loop.questions.length > 0 && notice("warn", ...loop.questions.map((one) => h("p", prose(one.text))), ...replies),
      cautions.get(loop.loop)?.map((text) => notice("warn", prose(text))),
    ];
  }
  if (loop.state === "interrupted") {
    return notice(
      "warn",
      "The process that drove this loop is gone, as after a restart. Its work is kept; Resume goes on from there.",
    );
  }
  const [apply, verified] = loop.next.filter((text) => text.startsWith("loop-engineer apply"));
  return notice(
    tone(loop.state),
    h("p", prose(loop.reason)),
    ...replies,
    apply && h("p", "The changes are in a worktree. To bring them into your files: ", command(apply)),
    verified && h("p", "To leave unverified work out: ", command(verified)),
  );
}

function figures(loop) {
  const wanted = loop.tasks.filter((task) => task.state !== "dropped");
  const verified = wanted.filter((task) => task.state === "verified").length;
  const priced = loop.spend.filter((one) => one.cost !== null);
  const total = dollars(priced.reduce((sum, one) => sum + one.cost, 0));
  const figure = (name, value, rest) => h("div", h("dt", name), h("dd", value, rest && h("small", ` ${rest}`)));
  const cost = priced.length
    ? [total, loop.spend.some((one) => one.unpriced_calls) && "or more"]
    : [null, loop.headless && !loop.spend.length ? "none yet" : "not reported"];
  return h(
    "dl.figures",
    figure(
      "Tasks verified",
      ...(loop.tasks.length ? [verified, `of ${wanted.length}`] : [null, "not planned yet"]),
    ),
    figure("Turns", loop.turns, `of ${loop.max_turns}`),
    figure("Time", duration(loop.seconds)),
    figure("Cost", ...cost),
  );
}

function overview(loop) {
  const list = (items) =>
    h(
      "ul.remarks",
      items.map((text) => h("li", text)),
    );
  return h(
    "div.overview",
    h("div.slot.now", loop.state === "running" && working(loop)),
    graph(loop),
    h(
      "div.cards",
      chart(loop),
      loop.spend.length > 0 && spend(loop.spend),
      loop.steering.length > 0 && card("Your steering", list(loop.steering)),
      loop.warnings.length > 0 && card("Warnings", list(loop.warnings)),
    ),
  );
}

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
  return card("Working now", open.length ? open.map(worker) : h("p.muted", prose(idle)));
}

function spend(rows) {
  const cost = (row) => (row.cost === null ? "unknown" : dollars(row.cost) + (row.unpriced_calls ? "+" : ""));
  const line = (row) =>
    h("tr", h("th", { scope: "row" }, sentence(row.role)), h("td.muted", count(row.calls, "call")), h("td", cost(row)));
  return card("Cost by role", h("table.spend", h("tbody", rows.toSorted((a, b) => b.cost - a.cost).map(line))));
}
