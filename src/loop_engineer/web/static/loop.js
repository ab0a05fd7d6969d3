// One loop: its heading, what it needs from the person, and its four tabs.

import { controls } from "./controls.js";
import { diffView } from "./diff.js";
import { reportView } from "./documents.js";
import { h } from "./dom.js";
import { inWords } from "./options.js";
import { overview } from "./overview.js";
import {
  badge,
  day,
  dollars,
  duration,
  empty,
  notice,
  pending,
  prose,
  pullRequest,
  sentence,
  stateOf,
  tone,
} from "./parts.js";
import { questionCard } from "./questions.js";
import { batchLink, cautions, loopLink, useLoop } from "./store.js";
import { timelineView } from "./timeline.js";

const TABS = { overview, timeline: timelineView, diff: diffView, report: reportView };
const LONG_GOAL = 160;

export function loopView(id, wanted) {
  const answer = useLoop(id);
  const loop = answer.data;
  if (!loop) return answer.error ? empty("This loop cannot be shown", h("p", prose(answer.error))) : pending(answer);
  const tab = Object.hasOwn(TABS, wanted) ? wanted : "overview";
  const link = (name) => h("a", { href: loopLink(id, name), "aria-current": name === tab && "page" }, sentence(name));
  const facts = [
    id,
    `${loop.mode}, ${loop.depth}`,
    loop.headless ? "unattended" : "in a host",
    day(loop.created),
    loop.batch && h("a.link", { href: batchLink(loop.batch) }, loop.batch),
    loop.follows && h("a.link", { href: loopLink(loop.follows) }, `follows ${loop.follows}`),
    loop.pull_request && pullRequest(loop.pull_request),
  ].filter(Boolean);
  return [
    h(
      "header.head.tall",
      h(
        "div.facts",
        h("span", { role: "status" }, badge(stateOf(loop))),
        facts.map((fact) => h("span", fact)),
      ),
      goal(loop.goal),
      controls(loop),
    ),
    h("div.slot", standing(loop)),
    h(
      "div.stack",
      loop.questions.map((one) => questionCard(loop, one)),
    ),
    figures(loop),
    h("nav.tabs", { "aria-label": "Views of this loop" }, Object.keys(TABS).map(link)),
    h("div", { id: `tab-${tab}` }, TABS[tab](loop)),
  ];
}

function goal(text) {
  const first = [
    ...text
      .slice(0, 2 * LONG_GOAL)
      .split("\n")[0]
      .replace(/^#+ /, ""),
  ];
  const heading = first.length > LONG_GOAL ? `${first.slice(0, LONG_GOAL).join("")}…` : first.join("");
  return h(
    "div.goal",
    h("h1", heading),
    heading !== text && h("details", h("summary", "The whole goal"), h("pre", text)),
  );
}

function standing(loop) {
  if (loop.state === "running") return cautions.get(loop.loop)?.map((text) => notice("warn", prose(text)));
  if (loop.state === "interrupted") {
    return notice(
      "warn",
      "No process drives this loop, as after a restart. Its work is kept; Resume goes on from there.",
    );
  }
  if (loop.waits_for_reply) return null;
  const gravest = loop.findings.find((one) => one.confirmed);
  const where = loop.actions.includes("apply")
    ? "The changes are not in your files yet."
    : loop.actions.includes("undo") && "The changes are applied.";
  return notice(
    loop.caveat ? "warn" : gravest ? tone(gravest.severity) : loop.state === "reviewed" ? "idle" : tone(loop.state),
    h("p", gravest && h("b", `The gravest finding is ${gravest.severity}. `), prose(inWords(loop.reason)), " ", where),
    loop.caveat && h("p", h("b", prose(`But ${loop.caveat}.`))),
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
    figure("Tasks verified", ...(loop.tasks.length ? [verified, `of ${wanted.length}`] : [null, "not planned yet"])),
    figure("Turns", loop.turns, `of ${loop.max_turns}`),
    figure("Time", duration(loop.seconds)),
    figure("Cost", ...cost),
  );
}
