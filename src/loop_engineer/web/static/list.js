// Loops as rows, and the view that searches all of them.

import { h } from "./dom.js";
import { inWords } from "./options.js";
import { ago, badge, button, count, heading, prose, pullRequest, stateOf, won } from "./parts.js";
import { loopLink, page } from "./store.js";

const PAGE = 50;
const WORK = { worktree: "not applied", applied: "applied", "in place": "in your folder" };
const FILTERS = {
  "All states": () => true,
  "Needs you": (row) => row.attention,
  Running: (row) => row.state === "running",
  Finished: won,
  "Stopped early": (row) => !won(row) && row.state !== "running",
};
const search = { words: "", filter: "All states", most: PAGE };

export function loopRow(row) {
  const codes = row.state !== "running" && ["build", "patch"].includes(row.mode) && row.work !== "none";
  const facts = [
    row.loop,
    row.tasks > 0 && `${row.verified} of ${count(row.tasks, "task")} verified`,
    row.proof_tests > 0 && `${count(row.proof_tests, "test")} as ${row.proof_is_weak ? "weak " : ""}proof`,
    row.changed_tests > 0 && h("b.spent", `${count(row.changed_tests, "existing test")} changed`),
    row.state !== "running" && (row.pull_request ? pullRequest(row.pull_request) : WORK[row.work]),
    row.updated > 0 && ago(row.updated),
  ];
  return h(
    "li.loop-row",
    h("a", { href: loopLink(row.loop, codes && !row.questions.length ? "diff" : "") }, row.goal || row.loop),
    h(
      "span.badges",
      Object.entries(row.findings).map(([word, n]) => badge(word, `${n} ${word}`)),
      badge(stateOf(row)),
    ),
    h(
      "div.facts",
      facts.filter(Boolean).map((fact) => h("span", fact)),
    ),
    row.caveat && h("p.spent", prose(`But ${row.caveat}.`)),
    row.attention === "stopped" && row.reason && h("p.muted", prose(inWords(row.reason))),
  );
}

export function listView(listing) {
  const words = search.words.toLowerCase().split(/\s+/);
  const matches = (row) => words.every((word) => `${row.goal} ${row.loop}`.toLowerCase().includes(word));
  const found = listing.loops.filter(FILTERS[search.filter]).filter(matches);
  const change = (changes) => (Object.assign(search, { most: PAGE }, changes), page.redraw());
  return [
    heading("All loops"),
    h(
      "div.search",
      { role: "search" },
      h("input", {
        id: "search",
        type: "search",
        "aria-label": "Search",
        placeholder: "Search goals and ids",
        autofocus: true,
        value: search.words,
        oninput: (event) => change({ words: event.target.value }),
      }),
      h(
        "select",
        { "aria-label": "State", value: search.filter, oninput: (event) => change({ filter: event.target.value }) },
        Object.keys(FILTERS).map((name) => h("option", name)),
      ),
    ),
    h("p.muted", { role: "status" }, `${found.length} of ${count(listing.loops.length, "loop")}`),
    h("ul.rows", found.slice(0, search.most).map(loopRow)),
    found.length > search.most && button("Show more", () => change({ most: search.most + PAGE })),
  ];
}
