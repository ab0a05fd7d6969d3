// How each provider stands, and the button that starts its own login.

import { h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { otherProblem } from "./fields.js";
import { badge, button, heading, pending, prose } from "./parts.js";
import { expire, use } from "./store.js";

const AT_ONCE = 3; // a probe can take seconds, and a browser has six connections for the whole page
const waiting = new Set();

export function providersView() {
  const answer = use("choices", { seconds: 3 });
  let asking = 0;
  const row = (info) => {
    if (!info.installed) return line(info, badge("missing", "not installed"), prose(info.fix));
    const found =
      asking < AT_ONCE ? use(`providers/${info.name}`, { seconds: waiting.has(info.name) ? 2 : Infinity }) : {};
    asking += !found.data && !found.error;
    return found.data
      ? known(info, found.data)
      : line(info, badge(found.error ? "failed" : "running", found.error ? "unknown" : "asking"), found.error);
  };
  const again = () => expire(/^(choices|providers)/);
  return [
    heading(
      "Providers",
      "An unattended run calls these programs, under their own logins. This page never sees a credential.",
      button("Check again", again),
    ),
    otherProblem(draftOf("login")),
    answer.data
      ? h("ul.providers", answer.data.providers.toSorted((a, b) => b.installed - a.installed).map(row))
      : pending(answer),
  ];
}

function known(info, found) {
  if (!found.logging_in || found.logged_in) waiting.delete(info.name);
  else waiting.add(info.name);
  const begin = async () => {
    if (await draftOf("login").send("login", (post) => post(`providers/${info.name}/login`)))
      expire(new RegExp(`^providers/${info.name}$`));
  };
  if (found.broken) return line(info, badge("failed", "does not start"), prose(found.mend));
  if (found.logged_in) return line(info, badge("passed", "logged in"), null, found.version);
  if (found.logging_in) {
    return line(
      info,
      badge("running", "logging in"),
      prose(`Finish in the tab that it opened. If none opened: ${found.mend}`),
      found.version,
    );
  }
  const state = found.logged_in === false ? badge("warn", "logged out") : badge("unknown", "installed");
  const hint = found.logged_in === false ? found.mend : `Its login cannot be checked. To log in: ${found.mend}`;
  return line(
    info,
    state,
    prose(found.login_failed ? `Its login failed; a terminal will say why. ${found.mend}` : hint),
    found.version,
    found.can_log_in && button("Log in", begin),
  );
}

const line = (info, state, hint, version, action) =>
  h(
    "li",
    { "aria-label": info.name },
    h("span", h("b", info.name), h("small", version)),
    h("span", state),
    h("span.muted", hint),
    h("span", action),
  );
