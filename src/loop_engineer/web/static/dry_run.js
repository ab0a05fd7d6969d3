// What a dry run found.

import { dialogHead } from "./dialog.js";
import { h } from "./dom.js";
import { notice, prose } from "./parts.js";

export function planView(plan) {
  const bySpec = Map.groupBy(Object.keys(plan.providers), (role) => plan.providers[role]);
  const { max_turns, attempts, max_minutes, max_cost } = plan.limits;
  const rows = {
    Loop: `${plan.mode}, ${plan.depth}, in ${plan.worktree ? "a worktree of " : ""}${plan.root}`,
    Providers: [...bySpec].map(([spec, roles]) =>
      h("div", h("code", spec), ` ${bySpec.size > 1 ? roles.join(", ") : "for every role"}`),
    ),
    Items: plan.items ? String(plan.items) : "",
    Number: plan.measure ?? "",
    Reviewers: plan.reviewers.join(", "),
    Checks: plan.checks.length
      ? plan.checks.map((text) => h("div", h("code", text)))
      : "None yet. Without one, only a model vouches for the result.",
    Limits: `${max_turns} turns, ${attempts} attempts a task, ${max_minutes} minutes, $${max_cost}`,
    "Model calls": `About ${plan.expected_calls} for one task, and ${plan.calls_per_task} for each further one`,
    Sandbox: plan.sandbox ? "On" : "Off",
    "Your settings": Object.entries(plan.settings).map(([name, text]) => h("div", `${name}: ${text}`)),
    "Stops at": plan.stops_at,
  };
  return h(
    "div",
    dialogHead("Dry run: nothing was started"),
    h(
      "dl.fields",
      Object.entries(rows).map(([name, value]) => value !== "" && [h("dt", name), h("dd", value)]),
    ),
    plan.warnings.map((text) => notice("warn", prose(text))),
  );
}
