// What speaks for a loop's work: its proof, its changes to existing tests, and an audit's findings.

import { h } from "./dom.js";
import { badge, card, count, mark, prose, some, won } from "./parts.js";

const ALLOWED = { user: "You allowed it.", verifier: "The verifier found it justified.", plan: "The plan allowed it." };

export function proof(loop) {
  const verified = loop.tasks.filter((task) => task.state === "verified");
  const run = ({ status, passed, failed }) => status + (passed === null ? "" : ` (${passed} passed, ${failed} failed)`);
  const check = ({ command, before, after, flaky, written_by_loop }) =>
    h(
      "li",
      h("code", command),
      h(
        "p.inline",
        after && mark(after.status),
        !after ? "Not run on this work" : won(loop) ? run(after) : `With only the verified work it ${run(after)}`,
      ),
      h(
        "small",
        before && `Before the loop it ${run(before)}.`,
        flaky && " Once it passed only at its second run.",
        written_by_loop && " The loop wrote this check itself.",
      ),
    );
  const rest = loop.tasks.filter((task) => !["verified", "dropped"].includes(task.state)).map((task) => task.id);
  return card(
    "Proof",
    some(verified, 8, (task) => h("li", h("b", `${task.id} ${task.title}`), ofTask(loop, task))),
    rest.length > 0 && h("p.spent", `Not verified: ${rest.join(", ")}.`),
    loop.checks.length
      ? h("ul.items.ruled", loop.check_results.map(check))
      : h("p.spent", "There is no check to run, so only a model vouches for this."),
  );
}

function ofTask(loop, task) {
  const tests = task.proof_tests;
  const shown = tests.length
    ? `${count(tests.length, "test")} ${tests.length > 1 ? "fail without the change and pass" : "fails without the change and passes"} with it`
    : task.not_established
      ? `Proof could not be established: ${task.not_established}`
      : loop.measure
        ? "The number is better with it."
        : task.proof === "checks"
          ? "No test is known to fail without the change. The checks pass with it."
          : "Only the review vouches for it.";
  return [
    h(
      "p.muted",
      shown,
      tests.length > 0 && (task.proof_is_weak ? ". That is weak: they only fail to import or compile." : ":"),
    ),
    some(tests, 5, (id) => h("li.inline", mark("passed"), h("code", id))),
    task.evidence.length > 0 &&
      h(
        "details",
        h("summary", "What the verifier saw"),
        h(
          "ul.remarks",
          task.evidence.map((text) => h("li", text)),
        ),
      ),
  ];
}

export function testChanges(loop) {
  const change = (one) =>
    h(
      "li",
      h("p.inline", mark(one.kind === "kept" ? "idle" : "warn"), h("code", one.test)),
      h(
        "p",
        prose(`It ${one.what}.`),
        one.was_failing && " It was failing.",
        one.old_form && ` Its old form ${one.old_form} on the new code.`,
      ),
      one.why && h("p.muted", `The worker says: ${one.why}`),
      h("small", one.kind === "kept" ? "Nothing is lost." : (ALLOWED[one.allowed_by] ?? "It waits for your reply.")),
    );
  const inherited = loop.inherited_test_changes;
  const behaviour = loop.tasks.flatMap((task) => task.behaviour_changed);
  const verified = loop.tasks.some((task) => task.state === "verified");
  const none = verified ? "No verified task changed an existing test." : "No task is verified yet.";
  return card(
    "Changes to existing tests",
    loop.test_changes.length ? some(loop.test_changes, 8, change) : !inherited.length && h("p.muted", none),
    inherited.length > 0 && h("p", "The loop that this one follows changed these, and they are part of its diff:"),
    inherited.length > 0 && some(inherited, 8, (test) => h("li", h("code", test))),
    behaviour.length > 0 &&
      h(
        "details",
        h("summary", "Old tests that the new code fails"),
        h(
          "ul.remarks",
          behaviour.map((text) => h("li", text)),
        ),
      ),
  );
}

/** The server has put the confirmed first, and the gravest first. */
export function findings(loop) {
  const finding = (one) =>
    h(
      "li.finding",
      h("p", badge(one.confirmed ? one.severity : "idle", one.severity), " ", h("b", one.title)),
      one.file && h("code", one.line ? `${one.file}:${one.line}` : one.file),
      one.quote && h("pre", one.quote),
      one.fix && h("p", `Fix: ${one.fix}`),
      one.doubt && h("p.spent", `Unconfirmed: ${one.doubt}`),
    );
  const whole = loop.tasks.length && loop.tasks.every((task) => ["verified", "dropped"].includes(task.state));
  return card(
    "Findings",
    loop.findings.length ? some(loop.findings, 30, finding) : h("p.muted", whole ? "None." : "None so far."),
  );
}
