// An open question, with the means to reply to it.

import { editPlan, goOn } from "./controls.js";
import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { onSubmit, otherProblem, submitButton, textField } from "./fields.js";
import { button, prose } from "./parts.js";
import { loopLink, loopPath, page } from "./store.js";

const KINDS = {
  plan: { title: "A plan to approve", approve: "Approve the plan", label: "Or tell the planner what to change" },
  tests: { title: "A change to tests", approve: "Allow the change", label: "Or tell the worker what to do instead" },
  question: { title: "A question", label: "Your answer" },
};

/** `loop` is a row of the list or a whole loop. `lead` says which loop, where the page does not. */
export function questionCard(loop, question, lead) {
  const [kind, draft] = [KINDS[question.kind], draftOf(`${loop.loop} ${question.id}`)];
  const reply = async (action) => {
    const body = {
      question: question.id,
      text: action === "answer" ? (draft.values.text ?? "").toWellFormed() : undefined,
    };
    const replied = await draft.send(action, async (post) => {
      await post(`${loopPath(loop.loop)}/${action}`, body);
      return { news: await goOn(loop.loop) };
    });
    if (replied) page.news = replied.news;
  };
  const typed = Boolean(draft.values.text?.trim());
  return h(
    "form.card.question",
    { id: `question-${draft.id}`, "aria-label": `${loop.loop} ${question.id}`, onsubmit: onSubmit(reply) },
    h("h3", kind.title, h("small", [question.id, question.task && `from ${question.task}`].filter(Boolean).join(", "))),
    lead,
    h("p.asked", prose(question.text)),
    textField(draft, "text", { label: kind.label, rows: 2 }),
    otherProblem(draft),
    h(
      "div.controls",
      kind.approve && submitButton(draft, "approve", kind.approve, "primary", { disabled: typed }), // it would drop the words
      submitButton(draft, "answer", "Send the answer", kind.approve && !typed ? "plain" : "primary", {
        disabled: !typed,
      }),
      question.kind === "plan" && lead && button("Edit the plan", () => editPlan(loop)),
      question.kind === "tests" && h("a.button.plain", { href: loopLink(loop.loop, "diff") }, "See the change"),
    ),
  );
}
