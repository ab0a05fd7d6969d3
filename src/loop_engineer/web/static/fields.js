// The controls of a form. Each shows a value of a draft, and below it what is wrong with that value.

import { h } from "./dom.js";
import { inWords, OPTIONS } from "./options.js";
import { problem, prose } from "./parts.js";

const isWrong = (draft, name) => draft.error?.option === name;

export const complaint = (draft, name) =>
  isWrong(draft, name) &&
  h("p.complaint", { id: `${draft.id}-${name}-complaint`, role: "alert" }, prose(inWords(draft.error.message)));

/** What is wrong with none of the fields that are `shown`. */
export const otherProblem = (draft, shown = []) =>
  problem(draft.error && !shown.includes(draft.error.option) && inWords(draft.error.message));

export const control = (draft, name) => ({
  id: `${draft.id}-${name}`,
  name,
  "aria-invalid": isWrong(draft, name) && "true",
  "aria-describedby": isWrong(draft, name) && `${draft.id}-${name}-complaint`,
});

/** With `rows` it is a text area. `usual` is its text until the person changes that. */
export function textField(draft, name, { label = OPTIONS[name][0], hint, usual = "", mono, ...more } = {}) {
  const attributes = { ...control(draft, name), ...more, spellcheck: mono && "false", autocomplete: "off" };
  return h(
    "div.field",
    h("label", { for: attributes.id }, label),
    h(`${more.rows ? "textarea" : "input"}${mono ? ".mono" : ""}`, {
      ...attributes,
      value: draft.values[name] ?? usual,
      oninput: (event) => draft.set(name, event.target.value),
    }),
    complaint(draft, name),
    hint && h("small", hint),
  );
}

export const option = (attributes, label, hint) =>
  h("label.option", h("input", attributes), h("span", label, hint && h("small", hint)));

export function checkbox(draft, name, { label = OPTIONS[name][0], hint, usual = false } = {}) {
  const onchange = ({ target }) => draft.set(name, target.checked === usual ? undefined : target.checked);
  const attributes = { ...control(draft, name), type: "checkbox", checked: draft.values[name] ?? usual, onchange };
  return h("div", option(attributes, label, hint), complaint(draft, name));
}

/** Only the button that was pressed spins. */
export const submitButton = (draft, name, label, kind = "primary", more = {}) =>
  h(`button.button.${kind}`, { name, "aria-busy": draft.busy === name && "true", ...more }, label);

export const onSubmit = (handle) => (event) => {
  event.preventDefault();
  handle(event.submitter?.name);
};
