// The form's provider, model and effort, for all roles or for one.

import { h } from "./dom.js";
import { complaint, control } from "./fields.js";
import { sentence } from "./parts.js";

const PARTS = ["provider", "model", "effort"];
const value = (draft, role, part) => draft.values[`${role}.${part}`] ?? "";
const takesEffort = (choices, name) => choices.providers.find((info) => info.name === name)?.takes_effort;

/** Who does a role that is given no provider of its own. The order is that of `runner/models.py`. */
function usual(draft, choices, role) {
  const followed = choices.follows[role];
  if (followed && value(draft, followed, "provider")) return `As for the ${followed}`;
  if (choices.role_providers[role] && !value(draft, "all", "provider"))
    return `${choices.role_providers[role]}, as configured`;
  return "As for every role";
}

function row(draft, choices, role, label, fallback) {
  const provider = value(draft, role, "provider");
  const named = (part) => ({
    "aria-label": `${label}: ${part}`,
    value: value(draft, role, part),
    oninput: (event) => draft.set(`${role}.${part}`, event.target.value),
  });
  const offer = ({ name, installed }) => h("option", { value: name }, installed ? name : `${name} (not installed)`);
  return h(
    "div.role",
    h("span", label),
    h(
      "select",
      { ...named("provider"), ...(role === "all" && control(draft, "provider")) },
      h("option", { value: "" }, fallback),
      choices.providers.map(offer),
    ),
    h("input", { ...named("model"), disabled: !provider, placeholder: "Default model", spellcheck: "false" }),
    h(
      "select",
      { ...named("effort"), disabled: !takesEffort(choices, provider) },
      h("option", { value: "" }, "Default effort"),
      choices.efforts.map((word) => h("option", word)),
    ),
  );
}

export function roleFields(draft, choices) {
  const reviewers = draft.values.reviewers?.trim() || choices.reviewers.join(", ");
  const fallback = choices.provider ? `${choices.provider}, as configured` : "First logged in";
  return [
    h(
      "fieldset.roles",
      h("legend", "Provider, model and effort"),
      row(draft, choices, "all", "Every role", fallback),
      complaint(draft, "provider"),
    ),
    h(
      "details",
      h("summary", "A different model for some roles"),
      h(
        "div.roles",
        choices.roles.map((role) => row(draft, choices, role, sentence(role), usual(draft, choices, role))),
      ),
      reviewers &&
        h("p.muted", `Every audit of a task, verification and final review goes to the reviewers: ${reviewers}.`),
    ),
  ];
}

export function rolesRequest(draft, choices) {
  const spec = (role) => {
    const [provider, model, effort] = PARTS.map((part) => value(draft, role, part).trim());
    return [provider, model, takesEffort(choices, provider) ? effort : ""].join(":");
  };
  const named = ["all", ...choices.roles].filter((role) => value(draft, role, "provider"));
  const { all, ...roles } = Object.fromEntries(named.map((role) => [role, spec(role)]));
  return { provider: all, roles: Object.keys(roles).length ? roles : undefined };
}
