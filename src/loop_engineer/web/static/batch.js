// A batch, as one table.

import { resume, stop } from "./controls.js";
import { h } from "./dom.js";
import { inWords } from "./options.js";
import {
  badge,
  button,
  count,
  dollars,
  heading,
  notice,
  pending,
  prose,
  pullRequest,
  stateOf,
  tally,
  won,
} from "./parts.js";
import { questionCard } from "./questions.js";
import { batchLink, batchPath, cautions, loopLink, use } from "./store.js";

const COLUMNS = ["Item", "Outcome", "Proof", "Size", "Cost", "Pull request or branch"];

const tableOf = (id, row) =>
  use(batchPath(id), { seconds: row?.state === "ended" ? 30 : 2, version: row?.state === "ended" && row.updated });

export function batchView(id, listing) {
  const answer = tableOf(
    id,
    listing.batches.find((one) => one.batch === id),
  );
  if (!answer.data) return pending(answer);
  const asking = answer.data.items.filter((item) => item.questions.length);
  const question = (item) => (one) => questionCard(item, one, h("a.link", { href: loopLink(item.loop) }, item.title));
  return [
    heading(answer.data.source, summary(answer.data), controls(answer.data)),
    h("div.slot", answer.data.state === "running" && cautions.get(id)?.map((text) => notice("warn", prose(text)))),
    h("div.card", table(answer.data)),
    h(
      "div.stack.part",
      asking.map((item) => item.questions.map(question(item))),
    ),
  ];
}

export function batchCard(row) {
  const answer = tableOf(row.batch, row);
  return h(
    "div.card.batch",
    answer.data
      ? [
          h(
            "header",
            h("h3", h("a.link", { href: batchLink(row.batch) }, answer.data.source), h("small", summary(answer.data))),
            h("div.controls", controls(answer.data)),
          ),
          table(answer.data),
        ]
      : pending(answer),
  );
}

function summary(batch) {
  const states = [...Map.groupBy(batch.items, stateOf)].map(([word, items]) => `${items.length} ${word}`).join(", ");
  return `${batch.batch}${batch.state === "ended" ? "" : ` is ${batch.state}`}: ${states}.${batch.cost ? ` ${dollars(batch.cost)}.` : ""}`;
}

const controls = ({ batch, state, unfinished }) => [
  state !== "ended" && button("Stop", () => stop(batchPath(batch), "batch"), "danger"),
  state !== "running" && unfinished && button("Resume", () => resume(batchPath(batch), "batch"), "primary"),
];

function table(batch) {
  const row = (item) => {
    const others = batch.conflicts
      .filter((pair) => pair.includes(item.branch))
      .flat()
      .filter((name) => name !== item.branch);
    const notes = [
      item.problem ?? (!won(item) && !item.questions.length && item.reason),
      item.caveat && `But ${item.caveat}.`,
      item.changed_tests > 0 && `${count(item.changed_tests, "existing test")} changed.`,
      others.length > 0 && `It conflicts with ${others.join(", ")}.`,
      item.renamed && "The list has another title for it now.",
    ];
    const name = [h("span.muted", item.id), " ", item.title];
    const cells = [
      badge(stateOf(item)),
      item.proof === "tests"
        ? count(item.proof_tests, "test") + (item.proof_is_weak ? ", weak" : "")
        : item.proof && `${item.proof} only`,
      item.size?.files > 0 && tally(item.size.added, item.size.removed),
      item.cost !== null && dollars(item.cost),
      item.pr ? pullRequest(item.pr) : item.branch && h("code", item.branch),
    ];
    return h(
      "tr",
      h(
        "th",
        { scope: "row" },
        item.loop ? h("a", { href: loopLink(item.loop, won(item) ? "diff" : "") }, name) : name,
        notes.filter(Boolean).map((text) => h("small.spent", prose(inWords(text)))),
      ),
      cells.map((cell) => h("td", cell)),
    );
  };
  return [
    h("div.slot", batch.reason && notice("warn", prose(inWords(batch.reason)))),
    h(
      "table.tickets",
      h(
        "thead",
        h(
          "tr",
          COLUMNS.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h("tbody", batch.items.map(row)),
    ),
  ];
}
