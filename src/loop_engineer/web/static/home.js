// The first screen: what needs the person, the most pressing first.

import { batchCard } from "./batch.js";
import { h } from "./dom.js";
import { loopRow } from "./list.js";
import { count, empty, heading, prose } from "./parts.js";
import { questionCard } from "./questions.js";
import { loopLink } from "./store.js";

const MOST = 20; // of each kind

export function homeView({ loops, batches }) {
  if (!loops.length && !batches.length) return welcome();
  const tables = batches.filter((one) => one.attention);
  const alone = loops.filter((row) => !tables.some((one) => one.batch === row.batch));
  const asked = loops
    .filter((row) => row.attention === "reply")
    .flatMap((row) => row.questions.map((one) => [row, one]));
  const [finished, stopped] = ["finished", "stopped"].map((word) => alone.filter((row) => row.attention === word));
  const running = alone.filter((row) => row.state === "running");
  const question = ([row, one]) => questionCard(row, one, h("a.link", { href: loopLink(row.loop) }, row.goal));
  const section = (title, items, draw, kind = "ul.rows") =>
    h(
      "section.part",
      { "aria-label": title },
      items.length > 0 && [
        h("h2", title, h("small", items.length)),
        h(kind, items.slice(0, MOST).map(draw)),
        items.length > MOST && h("a.link", { href: "#/loops" }, `${items.length - MOST} more, among all loops`),
      ],
    );
  const number = (word) => loops.filter((row) => row.attention === word).length;
  const news = [
    asked.length > 0 && `${count(asked.length, "question")} for you`,
    number("finished") > 0 && `${count(number("finished"), "loop")} finished`,
    number("stopped") > 0 && `${number("stopped")} stopped early`,
  ];
  return [
    heading("Review", `${news.filter(Boolean).join(", ") || "Nothing needs you"}.`),
    section("Waiting for you", asked, question, "div.stack"),
    section("Batches", tables, batchCard, "div.stack"),
    section("Finished work", finished, loopRow),
    section("Stopped early", stopped, loopRow),
    section("Running", running, loopRow),
  ];
}

const welcome = () =>
  empty(
    "No loop here yet",
    h(
      "p",
      "Name a goal or a task list, and walk away. Agents plan, work and review; your own checks decide when it is done.",
    ),
    h("a.button.primary", { href: "#/new" }, "Start a run"),
    h("p", prose("Or type `/loop-engineer` in your coding agent. That loop shows up here too.")),
  );
