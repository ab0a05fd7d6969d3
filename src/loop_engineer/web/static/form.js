// The form that starts a run. It checks nothing itself: the server's message says what to fix.

import { dialogHead, openDialog } from "./dialog.js";
import { fixed, h } from "./dom.js";
import { field, limitFields, limitsOf, notice, pending, problem, prose, sentence } from "./parts.js";
import { act, cautions, loopLink, use } from "./store.js";

const MODES = {
  build: "Make something new",
  patch: "Change existing code",
  research: "Write up a question",
  audit: "Report findings only",
};
const DEPTHS = {
  auto: "The planner asks for research and audits where they help",
  full: "Research, work, audit and verify every task",
  lean: "Only work and verify",
};

const SWITCHES = ["git", "in_place", "no_check", "allow_old_failures", "approve_plan", "each", "pr"];

const state = {};
let draft = null; // kept while the user looks at another view

export function formView() {
  const answer = use("choices", { seconds: 30 });
  const head = h(
    "header.head",
    h("div.goal", h("h1", "New run"), h("p.muted", "It runs in the background, and goes on if you close this page.")),
  );
  if (!answer.data) return [head, pending(answer)];
  const trouble = answer.data.problem ?? (!answer.data.providers.some((info) => info.installed) && NONE);
  return [
    head,
    h("div.slot", trouble && notice("warn", prose(trouble))),
    fixed("draft", () => (draft ??= form(answer.data))),
    h(
      "footer.submit",
      problem(state.error),
      h("small", "A dry run shows the plan and starts nothing."),
      h("button.button.plain", { form: "start", name: "dry_run" }, "Dry run"), // first, so Enter in a field spends nothing
      h("button.button.primary", { form: "start", "aria-busy": state.busy && "true" }, "Start run"),
    ),
  ];
}

const NONE = "No provider is installed, so nothing can run yet. The Providers page lists the programs that would do.";

function form(choices) {
  const option = (type, name, value, checked, label, hint) =>
    h("label.option", h("input", { type, name, value, checked }), h("span", label, hint && h("small", hint)));
  const group = (legend, kind, ...content) => h(`fieldset.${kind}`, h("legend", legend), h("div", content));
  const radios = (name, options, usual) =>
    Object.entries(options).map(([value, hint]) =>
      option("radio", name, value, value === usual, sentence(value), hint),
    );
  const number = (name, placeholder) => h("input", { name, type: "number", min: 1, placeholder });
  const found = choices.checks.length
    ? "Empty means the project's own, shown in grey, for patch and build."
    : "None were found in the project.";
  return h(
    "form.start",
    { id: "start", onsubmit: submit, onchange: (event) => enableRoles(event.currentTarget, choices) },
    field(
      "Goal",
      h("textarea", {
        name: "goal",
        rows: 4,
        autofocus: true,
        placeholder: "What do you want done, and how will you know that it is?",
      }),
    ),
    field(
      "Task list",
      h("input", { name: "tasks", placeholder: "TODO.md, prd.json or github:LABEL", spellcheck: "false" }),
      "In place of the goal, or beside it.",
    ),
    option("checkbox", "each", "on", false, "A loop and a branch for each item"),
    option("checkbox", "pr", "on", false, "Open a pull request at the end"),
    group("Mode", "tiles", radios("mode", MODES, "build")),
    group("Depth", "tiles", radios("depth", DEPTHS, choices.workflow.depth)),
    field(
      "Checks",
      h("textarea.mono", { name: "checks", rows: 2, spellcheck: "false", placeholder: choices.checks.join("\n") }),
      `One command a line; all must pass. ${found}`,
    ),
    group("Provider, model and effort", "roles", roleRow(choices, "all", "Every role", "Project default")),
    h(
      "details",
      h("summary", "A different model for some roles"),
      h(
        "div.roles",
        choices.roles.map((role) => roleRow(choices, role, sentence(role), "As for every role")),
      ),
    ),
    limitFields(choices.workflow),
    h(
      "details",
      h("summary", "More options"),
      field(
        "Stop condition",
        h("input", { name: "stop" }),
        "When the goal counts as met, in prose, for the final review.",
      ),
      h(
        "div.row",
        field("Loop id", h("input", { name: "loop_id", placeholder: "From the goal" })),
        field("Researchers, at full depth", number("researchers", choices.workflow.researchers)),
        field("Seconds for a check", number("check_timeout", choices.workflow.check_timeout_seconds)),
      ),
      h(
        "div.row",
        field("Goal file", h("input", { name: "goal_file", placeholder: "In place of the goal" })),
        field("Configuration file", h("input", { name: "config", placeholder: "loop-engineer.yml" })),
        field("Follow the loop", h("input", { name: "follow", placeholder: "Start from its result" })),
        field("Fallbacks", h("input", { name: "fallbacks", placeholder: "codex, gemini" })),
        field("Reviewers", h("input", { name: "reviewers", placeholder: "claude, codex" })),
      ),
      h(
        "div.row",
        field("Measuring command", h("input", { name: "measure", placeholder: "Prints the number to improve" })),
        field("Its target", h("input", { name: "target", placeholder: "<=100" })),
      ),
      h(
        "div.row",
        field("Only these items", h("input", { name: "only", placeholder: "US-001, US-002" })),
        field("Loops at a time", number("jobs", 2)),
        field("Start from", h("input", { name: "base", placeholder: "A branch or commit" })),
      ),
      field(
        "Tests that may change",
        h("textarea.mono", { name: "may_change_tests", rows: 1, spellcheck: "false" }),
        "One file, folder or glob a line. Any change to the tests there has your word.",
      ),
      option("checkbox", "allow_old_failures", "on", false, "What fails now may go on failing"),
      group(
        "Findings that send work back",
        "inline",
        choices.severities.map((word) =>
          option("checkbox", "block", word, choices.block_severities.includes(word), word),
        ),
      ),
      option("checkbox", "approve_plan", "on", false, "Show me the plan before any work"),
      option("checkbox", "sandbox", "on", choices.sandbox, "Run agents and checks in a sandbox"),
      option("checkbox", "git", "on", false, "Commit each verified task"),
      option(
        "checkbox",
        "in_place",
        "on",
        false,
        "Work in this folder",
        "Otherwise a git project gets a worktree, and you apply the result.",
      ),
      option("checkbox", "no_check", "on", false, "Run no checks", "Only a model then vouches for the result."),
    ),
  );
}

function roleRow(choices, role, label, usual) {
  const info = ({ name, installed }) =>
    h("option", { value: name, disabled: !installed }, installed ? name : `${name} (not installed)`);
  const named = (part) => ({
    name: `${role}.${part}`,
    "aria-label": `${label}: ${part}`,
    disabled: part !== "provider",
  });
  return h(
    "div.role",
    { "data-role": role },
    h("span", label),
    h("select", named("provider"), h("option", { value: "" }, usual), choices.providers.map(info)),
    h("input", { ...named("model"), placeholder: "Default model", spellcheck: "false" }),
    h(
      "select",
      named("effort"),
      h("option", { value: "" }, "Default effort"),
      choices.efforts.map((word) => h("option", word)),
    ),
  );
}

const roleRows = (form) =>
  [...form.querySelectorAll(".role")].map((row) => [row.dataset.role, ...row.querySelectorAll("select, input")]);

/** A model or an effort means something only for a provider. */
function enableRoles(form, choices) {
  for (const [, provider, model, effort] of roleRows(form)) {
    model.disabled = !provider.value;
    effort.disabled = !choices.providers.find((info) => info.name === provider.value)?.takes_effort;
  }
}

function order(form) {
  const data = new FormData(form);
  const spec = (parts) => parts.map((part) => (part.disabled ? "" : part.value.trim())).join(":");
  const { all, ...roles } = Object.fromEntries(
    roleRows(form)
      .filter(([, provider]) => provider.value)
      .map(([role, ...parts]) => [role, spec(parts)]),
  );
  const given = (names, read) =>
    Object.fromEntries(names.filter((name) => data.get(name).trim()).map((name) => [name, read(data.get(name))]));
  return {
    ...given(["goal", "goal_file", "loop_id", "config", "mode", "depth", "stop", "follow", "tasks", "base", "measure", "target"], (text) => text.toWellFormed()),
    ...given(["researchers", "check_timeout", "jobs"], Number),
    ...given(["reviewers", "fallbacks", "only"], (text) => text.split(",").filter((spec) => spec.trim())),
    ...Object.fromEntries(SWITCHES.filter((name) => data.has(name)).map((name) => [name, true])),
    ...limitsOf(form),
    ...given(["checks", "may_change_tests"], (text) => text.split("\n").filter((line) => line.trim())),
    block_severities: data.getAll("block"),
    ...((data.has("sandbox") || form.elements.sandbox.defaultChecked) && { sandbox: data.has("sandbox") }),
    provider: all,
    roles,
  };
}

async function submit(event) {
  event.preventDefault();
  const dry_run = event.submitter?.name === "dry_run";
  const started = await act(state, "loops", { ...order(event.target), dry_run });
  if (!started) return;
  if (dry_run) return openDialog("ask wide", () => planView(started.plan));
  cautions.set(started.loop, started.plan.warnings);
  location.hash = started.batch ? "#/" : loopLink(started.loop);
  addEventListener("hashchange", () => (draft = null), { once: true });
}

function planView(plan) {
  const bySpec = Map.groupBy(Object.keys(plan.providers), (role) => plan.providers[role]);
  const { max_turns, attempts, max_minutes, max_cost } = plan.limits;
  const rows = {
    Loop: `${plan.mode}, ${plan.depth}, in ${plan.worktree ? "a worktree of " : ""}${plan.root}`,
    Providers: [...bySpec].map(([spec, roles]) =>
      h("div", h("code", spec), ` ${bySpec.size > 1 ? roles.join(", ") : "for every role"}`),
    ),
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
