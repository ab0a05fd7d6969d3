// Failing tests at each gate, and the number of a measured goal.

import { h } from "./dom.js";
import { card, clock, mark } from "./parts.js";
import { openEntry, title } from "./timeline.js";

const [WIDTH, HEIGHT, SIDE, TOP, FLOOR] = [280, 96, 10, 20, 88];
const MOST_LABELS = 12;

export function chart(loop) {
  const gates = loop.timeline.filter((entry) => entry.role === "checks");
  const counted = gates.filter((gate) => gate.failing !== null);
  const commands = h(
    "ul.checks",
    loop.checks.map((text) => h("li", h("code", text))),
  );
  if (!loop.checks.length)
    return card("Checks", h("p.muted", "There is no check to run, so only a model can vouch for this loop."));
  if (!counted.length) {
    const latest = gates.at(-1);
    return card(
      "Checks",
      commands,
      h(
        "p.muted.inline",
        latest ? [mark(latest.verdict), `${title(latest)}: ${latest.verdict}`] : "They have not run yet.",
      ),
    );
  }
  const most = Math.max(1, ...counted.map((gate) => gate.failing));
  const x = (n) => (counted.length > 1 ? SIDE + (n * (WIDTH - 2 * SIDE)) / (counted.length - 1) : SIDE);
  const y = (gate) => FLOOR - (gate.failing / most) * (FLOOR - TOP);
  const line = counted.map((gate, n) => `${n ? "L" : "M"}${x(n)} ${y(gate)}`).join("");
  const point = (gate, n) =>
    h(
      `g.${gate.failing ? "bad" : "good"}`,
      { onclick: () => openEntry(loop.loop, gate.key) },
      h("circle", { cx: x(n), cy: y(gate), r: 3.5 }),
      (counted.length <= MOST_LABELS || n === 0 || n === counted.length - 1) &&
        h("text", { x: x(n), y: y(gate) - 8 }, gate.failing),
    );
  return card(
    "Failing tests",
    h(
      "svg.chart",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": `Failing tests at each gate: ${counted.map((gate) => gate.failing).join(", ")}`,
      },
      h("path.area", { d: `${line}V${FLOOR}H${SIDE}Z` }),
      h("line", { x1: 0, x2: WIDTH, y1: FLOOR, y2: FLOOR }),
      h("path.line", { d: line }),
      counted.map(point),
    ),
    h("div.axis", h("span", clock(counted[0].began)), counted.length > 1 && h("span", clock(counted.at(-1).began))),
    commands,
  );
}

/** The line follows the values that were kept. A dead end stands beside it. */
export function measureChart({ measure, tasks }) {
  const { command, target, baseline, best, history } = measure;
  const about = h("p.muted", h("code", command), ` toward ${target}`);
  if (baseline === null) return card("The number", about, h("p.muted", "It has not been measured yet."));
  const [width, height, side, top, floor] = [560, 190, 36, 24, 160];
  const shown = (value) => String(Number(value.toPrecision(6)));
  const fate = (one) =>
    one.kept ? "kept" : tasks.find((task) => task.id === one.task).state === "running" ? "open" : "not kept";
  const points = [
    { task: "start", value: baseline, fate: "start" },
    ...history.map((one) => ({ ...one, fate: fate(one) })),
  ];
  const values = [measure.limit, ...points.map((one) => one.value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (n) => side + (n * (width - 2 * side)) / Math.max(1, points.length - 1);
  const y = (value) => floor - ((value - low) / (high - low || 1)) * (floor - top);
  const line = points.map((one, n) =>
    ["start", "kept"].includes(one.fate) ? `${n ? "L" : "M"}${x(n)} ${y(one.value)}` : "",
  );
  const point = (one, n) =>
    h(
      `g.${{ kept: "good", "not kept": "bad" }[one.fate] ?? "idle"}`,
      one.fate === "not kept"
        ? h("path.cross", { d: `M${x(n) - 4} ${y(one.value) - 4}l8 8m0-8-8 8` })
        : h("circle", { cx: x(n), cy: y(one.value), r: 4 }),
      (points.length <= MOST_LABELS || n === 0 || n === points.length - 1) && [
        h("text", { x: x(n), y: y(one.value) - 10 }, shown(one.value)),
        h("text.tick", { x: x(n), y: height - 4 }, one.task),
      ],
    );
  const label = points.map((one) => `${shown(one.value)} (${one.fate})`).join(", ");
  return card(
    `The number went from ${shown(baseline)} to ${shown(best)}`,
    about,
    h(
      "svg.chart.series",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `The number after each task: ${label}` },
      h("line.target", { x1: 0, x2: width, y1: y(measure.limit), y2: y(measure.limit) }),
      h("path.line", { d: line.join("") }),
      points.map(point),
    ),
    h("small", "The dashed line is the target. A cross is a change that was not kept."),
  );
}
