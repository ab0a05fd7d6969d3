// The form that starts a run. It sends only what the person changed, so the rest follows loop-engineer.yml.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { planView } from "./dry_run.js";
import { checkbox, onSubmit, option, otherProblem, submitButton, textField } from "./fields.js";
import { OPTIONS, request } from "./options.js";
import { button, heading, notice, pending, prose, sentence } from "./parts.js";
import { roleFields, rolesRequest } from "./roles.js";
import { batchLink, cautions, loopLink, page, use } from "./store.js";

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

const NONE = "No provider is installed, so nothing can run yet. The Providers page says how to install one.";

export function formView() {
  const [answer, draft] = [use("choices", { seconds: 3 }), draftOf("new run")];
  const discard = () => (draft.clear(), page.redraw());
  const head = heading(
    "New run",
    "It runs in the background, and goes on if you close this page.",
    Object.keys(draft.values).length > 0 && button("Clear the form", discard),
  );
  if (!answer.data) return [head, pending(answer)];
  const trouble = answer.data.problem ?? (!answer.data.providers.some((info) => info.installed) && NONE);
  return [
    head,
    h("div.slot", trouble && notice("warn", prose(trouble))),
    form(draft, answer.data),
    h(
      "footer.submit",
      otherProblem(draft, Object.keys(OPTIONS)),
      h("small", "A dry run shows the plan and starts nothing."),
      submitButton(draft, "dry_run", "Dry run", "plain", { form: "start" }), // first, so Enter in a field spends nothing
      submitButton(draft, "start", "Start run", "primary", { form: "start" }),
    ),
  ];
}

const group = (name, kind, content) => h(`fieldset.${kind}`, h("legend", OPTIONS[name][0]), h("div", content));

function form(draft, choices) {
  const [text, box] = [textField, checkbox].map((make) => make.bind(null, draft));
  const { workflow } = choices;
  const tiles = (name, hints, usual) =>
    group(
      name,
      "tiles",
      Object.entries(hints).map(([value, hint]) => {
        const checked = value === (draft.values[name] ?? usual);
        return option({ type: "radio", name, checked, onchange: () => draft.set(name, value) }, sentence(value), hint);
      }),
    );
  const found = choices.checks.length
    ? "Empty means the project's own, shown in grey, for patch and build."
    : "None were found in the project.";
  const wholeTeam = workflow.depth === "auto" && (draft.values.researchers || draft.values.block_severities?.length);
  return h(
    "form.start",
    { id: "start", onsubmit: onSubmit((pressed) => submit(draft, choices, pressed)) },
    text("goal", { rows: 4, autofocus: true, placeholder: "What do you want done, and how will you know that it is?" }),
    text("tasks", { placeholder: "TODO.md, prd.json or github:LABEL", hint: "In place of the goal, or beside it." }),
    h("div.pair", box("each"), box("pr")),
    tiles("mode", MODES, "build"),
    tiles("depth", DEPTHS, wholeTeam ? "full" : workflow.depth),
    text("checks", {
      rows: 2,
      mono: true,
      placeholder: choices.checks.join("\n"),
      hint: `One command a line; all must pass. ${found}`,
    }),
    roleFields(draft, choices),
    h(
      "div.row",
      text("max_turns", { placeholder: workflow.max_turns, inputmode: "numeric" }),
      text("max_minutes", { placeholder: workflow.max_runtime_minutes }),
      text("max_cost", { placeholder: workflow.max_cost_usd, inputmode: "decimal" }),
    ),
    moreOptions(draft, choices),
  );
}

function moreOptions(draft, choices) {
  const [text, box] = [textField, checkbox].map((make) => make.bind(null, draft));
  const row = (placeholders) =>
    h(
      "div.row",
      Object.entries(placeholders).map(([name, placeholder]) => text(name, { placeholder })),
    );
  const blocking = draft.values.block_severities ?? choices.block_severities;
  const severity = (word) => {
    const toggled = choices.severities.filter((one) => blocking.includes(one) !== (one === word));
    const onchange = () => draft.set("block_severities", toggled);
    return option({ type: "checkbox", checked: blocking.includes(word), onchange }, word);
  };
  const details = h(
    "details",
    h("summary", "More options"),
    text("stop", { hint: "When the goal counts as met, in prose, for the final review." }),
    row({ measure: "Prints the number to improve", target: "<=100" }),
    row({ only: "US-001, US-002", jobs: 2, base: "A branch or commit" }),
    row({
      loop_id: "From the goal",
      researchers: choices.workflow.researchers,
      check_timeout: choices.workflow.check_timeout_seconds,
      goal_file: "In place of the goal",
      config: "loop-engineer.yml",
      follow: "Start from its result",
      fallbacks: "codex, gemini",
      reviewers: choices.reviewers.join(", ") || "claude, codex",
    }),
    text("may_change_tests", {
      rows: 1,
      mono: true,
      hint: "One file, folder or glob a line. Any change to the tests there has your word.",
    }),
    box("allow_old_failures"),
    group("block_severities", "inline", choices.severities.map(severity)),
    box("approve_plan"),
    box("sandbox", { usual: choices.sandbox }),
    box("git"),
    box("in_place", { hint: "Otherwise a git project gets a worktree, and you apply the result." }),
    box("no_check", { hint: "Only a model then vouches for the result." }),
  );
  details.open = Boolean(details.querySelector(".complaint"));
  return details;
}

async function submit(draft, choices, pressed) {
  const dry_run = pressed !== "start";
  const body = () => ({ ...request(draft.values), ...rolesRequest(draft, choices), ...(dry_run && { dry_run }) });
  const started = await draft.send(pressed, (post) => post("loops", body()), { keep: dry_run });
  if (started) dry_run ? openDialog("ask wide", () => planView(started.plan)) : show(started);
}

export function show(started) {
  cautions.set(started.batch ?? started.loop, started.plan.warnings);
  location.hash = started.batch ? batchLink(started.batch) : loopLink(started.loop);
}
