// The buttons of a loop or a batch, and the dialog in which each asks before it acts.

import { closeDialog, dialogHead, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { checkbox, onSubmit, option, otherProblem, submitButton, textField } from "./fields.js";
import { show } from "./form.js";
import { inWords, request } from "./options.js";
import { button, command, count, pending, prose, won } from "./parts.js";
import { call, expire, loopPath, page, use } from "./store.js";

export function controls(loop) {
  const path = loopPath(loop.loop);
  const buttons = {
    steer: ["Steer", steer],
    plan: ["Edit the plan", editPlan],
    follow: ["Follow up", follow],
    undo: ["Undo apply", undo],
    pr: [loop.pull_request ? "Update the pull request" : "Open a pull request", propose],
    stop: ["Stop", () => stop(path, "loop", loop.headless), "danger"],
    apply: ["Apply", apply, won(loop) && !loop.pull_request ? "primary" : "plain"],
    resume: ["Resume", () => resume(path, "loop", loop), "primary"],
  };
  const offered = Object.entries(buttons).filter(([action]) => loop.actions.includes(action));
  return h(
    "div.controls",
    offered.map(([, [label, open, kind]]) => button(label, () => open(loop), kind)),
  );
}

/** `content` and `send` get the dialog's draft, which is kept if the dialog is closed. `then` may return news. */
function ask(name, { title, label, kind, wide, content, fields, send, then }) {
  const draft = draftOf(name);
  draft.error = null;
  const onsubmit = onSubmit(async () => {
    const answer = await draft.send("send", (post) => send(post, draft.values));
    if (!answer) return;
    closeDialog();
    page.news = (await then?.(answer)) ?? page.news;
  });
  openDialog(wide ? "ask wide" : "ask", () =>
    h(
      "form",
      { onsubmit },
      dialogHead(title),
      h("div.stack", content(draft)),
      otherProblem(draft, fields),
      h("footer", submitButton(draft, "send", label, kind)),
    ),
  );
}

export const stop = (path, noun, headless = true) =>
  ask(`${path}/cancel`, {
    title: `Stop this ${noun}?`,
    label: `Stop the ${noun}`,
    kind: "danger",
    send: (post) => post(`${path}/cancel`),
    content: () =>
      h(
        "p",
        headless
          ? "Steps under way are cut short. "
          : "Agents that the host has already started may finish their step. ",
        "The work so far is kept, and you can resume.",
      ),
  });

const steer = (loop) =>
  ask(`${loop.loop} remark`, {
    title: "Steer",
    label: "Send",
    send: (post, { text = "", replan }) => post(`${loopPath(loop.loop)}/steer`, { text: text.toWellFormed(), replan }),
    then: () => (loop.waits_for_reply ? goOn(loop.loop) : null),
    content: (draft) => [
      textField(draft, "text", {
        label: "Your remark",
        rows: 4,
        autofocus: true,
        hint: "Every later step gets it. Steps that are already running do not.",
      }),
      checkbox(draft, "replan", { label: "Have the planner revise the unfinished tasks first" }),
    ],
  });

export function editPlan(loop) {
  const path = `${loopPath(loop.loop)}/plan`;
  expire(/\/plan$/);
  const plan = () => use(path).data;
  ask(`${loop.loop} plan`, {
    title: "Edit the plan",
    label: "Save the plan",
    wide: true,
    send: (post, { text, known }) => post(path, text === undefined ? plan() : { text: text.toWellFormed(), known }),
    then: () => (loop.state === "blocked" ? goOn(loop.loop) : null),
    content(draft) {
      if (!plan()) return pending(use(path));
      const edited = draft.values.text !== undefined;
      if (!edited) draft.values.known = plan().known; // an edit must not drop tasks that came after it began
      return [
        textField(draft, "text", { label: "The unfinished tasks", usual: plan().text, rows: 16, mono: true }),
        h("div", edited && button("Discard my edit", () => draft.set("text", undefined))),
      ];
    },
  });
}

/** After a reply. A loop that has no runner gets one; a host has to be told. */
export async function goOn(id) {
  try {
    const { headless } = await call(`${loopPath(id)}/continue`, {});
    const where = `If its conversation has ended, type \`/loop-engineer resume ${id}\` in your coding agent.`;
    return headless ? null : { kind: "idle", text: `${id} runs in a host. ${where}` };
  } catch (error) {
    return { kind: "warn", text: `Your reply is kept, but ${id} did not go on. ${inWords(error.message)}` };
  }
}

export function resume(path, noun, loop) {
  expire(/\/limits$/);
  const names = ["max_turns", "max_minutes", "max_cost"];
  const limit = (draft, { option: name, used, limit, spent }) =>
    textField(draft, name, {
      placeholder: limit,
      hint: h(spent ? "b.spent" : "span", `${used} of ${limit} used${spent ? "; give more" : ""}`),
    });
  ask(`${path}/resume`, {
    title: "Resume",
    label: `Resume the ${noun}`,
    fields: names,
    send: (post, values) => post(`${path}/resume`, request(values)),
    then: (answer) => (answer.headless === false ? handOver(loop) : null),
    content(draft) {
      const limits = use(`${path}/limits`);
      return [
        h(
          "p",
          loop ? "Skipped and blocked tasks get fresh attempts. " : "Tickets that were cut short or not begun go on. ",
          "A limit is the new total, counting what was used.",
        ),
        limits.data
          ? h(
              "div.row",
              limits.data.map((one) => limit(draft, one)),
            )
          : pending(limits),
        loop?.gaps.length > 0 &&
          checkbox(draft, "allow_old_failures", { label: "What failed before the loop may go on failing" }),
      ];
    },
  });
}

const handOver = (loop) =>
  openDialog("ask", () =>
    h(
      "div",
      dialogHead("Now go to your coding agent"),
      h("p", "The loop is live again, but it runs in a host. Nothing happens until you type this there:"),
      h("p", command(`/loop-engineer resume ${loop.loop}`)),
      h("p.muted", prose("In Codex, begin with `$` instead of `/`.")),
    ),
  );

function apply(loop) {
  const unverified = loop.actions.includes("apply_verified");
  ask(`${loop.loop} apply`, {
    title: "Apply to your files?",
    label: "Apply the changes",
    send: (post, { verified = unverified }) => post(`${loopPath(loop.loop)}/apply`, { verified }),
    then: ({ files, overruled }) => ({
      kind: files.length && !overruled.length ? "good" : "warn",
      text:
        (files.length ? `Applied to ${count(files.length, "file")}.` : "There was nothing to apply.") +
        (overruled.length
          ? ` You have changed these since the last apply, and they stay so: ${overruled.join(", ")}`
          : ""),
    }),
    content: (draft) => [
      h(
        "p",
        "The changes are merged with yours: all of them or, on a conflict, none. Nothing is committed, and you can undo it.",
      ),
      !won(loop) &&
        h("p.spent", `The loop ended as ${loop.state}, so its diff may hold work that no verifier has passed.`),
      unverified && checkbox(draft, "verified", { label: "Leave unverified work out", usual: true }),
    ],
  });
}

const undo = (loop) =>
  ask(`${loop.loop} undo`, {
    title: "Undo the apply?",
    label: "Undo the apply",
    send: (post) => post(`${loopPath(loop.loop)}/undo`),
    then: ({ files }) => ({ kind: "good", text: `Undid the apply in ${count(files.length, "file")}.` }),
    content: () => h("p", "The loop's changes are taken out of your files. What you have done since is kept."),
  });

const propose = (loop) =>
  ask(`${loop.loop} pr`, {
    title: loop.pull_request ? "Update the pull request?" : "Open a pull request?",
    label: "Push the branch",
    send: (post, { draft }) => post(`${loopPath(loop.loop)}/pr`, { draft }),
    then: ({ url }) => ({ kind: "good", text: `The pull request is at ${url}` }),
    content: (draft) => [
      h("p", prose("The loop's commits are pushed, never with force. Your own `gh` or `glab` opens the pull request.")),
      loop.state === "done"
        ? checkbox(draft, "draft", { label: "As a draft" })
        : h("p.muted", `The loop ended as ${loop.state}, so it will be a draft.`),
    ],
  });

function follow(loop) {
  const modes = {
    patch: "Change the code",
    ...(["audit", "research"].includes(loop.mode) && { [loop.mode]: `More ${loop.mode}` }),
  };
  const usual = loop.mode === "audit" ? "patch" : loop.mode;
  const choice = (draft, [mode, label]) =>
    option(
      {
        type: "radio",
        name: "mode",
        checked: mode === (draft.values.mode ?? usual),
        onchange: () => draft.set("mode", mode),
      },
      label,
    );
  ask(`${loop.loop} follow-up`, {
    title: "Follow up",
    label: "Start the follow-up",
    fields: ["goal"],
    send: (post, values) => post("loops", { goal: "", mode: usual, ...request(values), follow: loop.loop }),
    then: show,
    content: (draft) => [
      textField(draft, "goal", {
        label: "What else should be done?",
        rows: 4,
        autofocus: true,
        hint: "A new unattended loop starts from this one's result, and knows its report.",
      }),
      Object.keys(modes).length > 1 &&
        h(
          "div.pair",
          Object.entries(modes).map((one) => choice(draft, one)),
        ),
    ],
  });
}
