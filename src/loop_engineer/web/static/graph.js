// The plan as a graph: groups run down the page, a group's tasks sit side by side, and each row of a task is one try.

import { h } from "./dom.js";
import { badge, count, mark, tone, won } from "./parts.js";
import { isIdle, isOpen, openEntry, title, verdict } from "./timeline.js";

const BEFORE = ["baseline", "survey", "scout", "plan"];
const NAMES = { survey: "research", final: "review" };

export function graph(loop) {
  const byKey = new Map(loop.timeline.map((entry) => [entry.key, entry]));
  const chip = (entry) =>
    h(
      `button.chip.${tone(verdict(entry))}`,
      {
        type: "button",
        onclick: () => openEntry(loop.loop, entry.key),
        title: entry.summary,
        "aria-label": `${title(entry)}: ${entry.verdict}`,
      },
      mark(verdict(entry)),
      entry.role === "checks" && entry.stage !== "baseline"
        ? entry.checks
          ? "checks"
          : "gate"
        : (NAMES[entry.stage] ?? entry.stage),
    );
  const chips = (entries) => h("div.chips", entries.filter((entry) => !isIdle(entry)).map(chip));
  const level = (name, word, ...content) => h(`li.level.${tone(word)}`, h("h3", name), h("div", content));
  const task = (one) =>
    h(
      `article.task.${tone(stateOf(one, loop))}`,
      h("header", h("span.id", one.id), h("h4", one.title), badge(stateOf(one, loop))),
      one.state === "open" &&
        h(
          "ul.criteria",
          one.criteria.map((text) => h("li", text)),
        ),
      one.rounds.length > 0 &&
        h(
          "ol.rounds",
          one.rounds.map((keys) => h("li", chips(keys.map((key) => byKey.get(key))))),
        ),
      h(
        "footer",
        aside(one, loop).map((text) => h("span", text)),
      ),
    );
  const [start, end] = [BEFORE, ["final"]].map((stages) =>
    loop.timeline.filter((entry) => stages.includes(entry.stage) && !isIdle(entry)),
  );
  const groups = [...Map.groupBy(loop.tasks, (one) => one.group)].sort(([a], [b]) => a - b);
  return h(
    "ol.graph",
    { "aria-label": "The plan" },
    level(
      "Plan",
      groups.length ? "done" : loop.state,
      start.length ? chips(start) : h("p.muted", "Nothing has run yet."),
    ),
    groups.map(([number, tasks]) =>
      level(`Group ${number}`, worst(tasks.map((one) => stateOf(one, loop))), h("div.tasks", tasks.map(task))),
    ),
    level(
      "Finish",
      won(loop) ? "done" : end.some(isOpen) ? "running" : "open",
      end.length
        ? chips(end)
        : h(
            "p.muted",
            won(loop)
              ? "The verifier of the task judged the whole goal too."
              : `${loop.checks.length ? "All checks, then a" : "A"} review of the whole goal.`,
          ),
    ),
  );
}

function stateOf(task, loop) {
  if (loop.questions.some((one) => one.task === task.id)) return "waits for you";
  if (task.state !== "running" || loop.state === "running") return task.state;
  return loop.state === "interrupted" ? "interrupted" : "stopped";
}

const worst = (states) =>
  ["running", "blocked", "waits for you", "interrupted", "skipped", "stopped", "open", "verified"].find((word) =>
    states.includes(word),
  ) ?? "dropped";

function aside(task, loop) {
  const attempts =
    stateOf(task, loop) === "running"
      ? `attempt ${task.attempts} of ${loop.max_attempts}`
      : count(task.attempts, "attempt");
  return [task.needs.length > 0 && `needs ${task.needs.join(", ")}`, task.attempts > 1 && attempts, task.reason].filter(
    Boolean,
  );
}
