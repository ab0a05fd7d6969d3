// The change, file by file, with what speaks for it beside it.

import { documentView, isMarkdown } from "./documents.js";
import { fixed, h } from "./dom.js";
import { proof, testChanges } from "./evidence.js";
import { button, count, notice, pending, prose, tally } from "./parts.js";
import { loopPath, page, use } from "./store.js";

const [OPEN_FILES, OPEN_LINES] = [25, 400]; // further files, and longer ones, start closed
const PAGE = 300;
const MODES = { 100755: "executable", 100644: "not executable", 120000: "a link", 160000: "a submodule" };
const chosen = new Map(); // by loop and path: closed, lines or rendered; and by loop: how many files are listed

export const indexOf = (loop) => use(`${loopPath(loop.loop)}/files`, { version: `${loop.tree} ${loop.state}` });

export function diffView(loop) {
  const answer = indexOf(loop);
  const codes = ["build", "patch"].includes(loop.mode) || loop.test_changes.length > 0;
  return h(
    codes ? "div.columns" : "div",
    h("div.wide", keptAside(loop), answer.data ? changes(loop, answer.data) : pending(answer)),
    codes &&
      h(
        "div.beside.first",
        loop.test_changes.length ? [testChanges(loop), proof(loop)] : [proof(loop), testChanges(loop)],
      ),
  );
}

/** Work that waits for a reply is in no snapshot, but the gate has noted what it does to the tests. */
function keptAside(loop) {
  const asking = loop.tasks.filter((task) => loop.questions.some((one) => one.task === task.id));
  const row = (text) => h(`div.${{ "+": "added", "-": "removed" }[text[0]] ?? "same"}`, text);
  return h(
    "div.slot",
    asking.map((task) => [
      notice(
        "warn",
        `The work of ${task.id} is kept aside until you reply.`,
        task.patches.length > 0 && prose(` All of it is in \`${task.patches.at(-1)}\`.`),
      ),
      task.notes
        .filter((text) => text.includes("\n"))
        .map((text) => h("div.file", h("div.lines.plain", text.split("\n").map(row)))),
    ]),
  );
}

function changes(loop, { files, named }) {
  if (!files.length && !named.length && loop.waits_for_reply) return null;
  if (!files.length && !named.length)
    return h("p.muted", "No file is changed. A task's changes appear here once its step has ended.");
  const sum = (side) => files.reduce((total, file) => total + file[side], 0);
  const most = chosen.get(loop.loop) ?? PAGE;
  return [
    h("p.muted.total", count(files.length + named.length, "file"), " changed", tally(sum("added"), sum("removed"))),
    files.slice(0, most).map((file, n) => fileView(loop, file, n < OPEN_FILES)),
    files.length > most && button(`List the other ${files.length - most}`, () => choose(loop.loop, Infinity)),
    named.map((path) =>
      h("div.file", h("header", h("span", h("code", path), h("small", "not shown: ignored by git, or over 20 MB")))),
    ),
  ];
}

const choose = (key, value) => (chosen.set(key, value), page.redraw());

function fileView(loop, file, isEarly) {
  const [key, length] = [`${loop.loop}/${file.path}`, file.added + file.removed];
  const how = chosen.get(key) ?? (isEarly && length <= OPEN_LINES ? "lines" : "closed");
  const notes = [file.status !== "changed" && file.status, MODES[file.new_mode], file.added === null && "binary"];
  const name = [
    file.old_path && [h("code", file.old_path), " → "],
    h("code", file.path),
    h("small", notes.filter(Boolean).join(", ")),
  ];
  if (!length || file.new_mode === "160000") return h("div.file", h("header", h("span", name)));
  const toggle = () => choose(key, how === "closed" ? "lines" : "closed");
  const render = () => choose(key, how === "rendered" ? "lines" : "rendered");
  return h(
    "div.file",
    h(
      "header",
      h("button", { type: "button", "aria-expanded": String(how !== "closed"), onclick: toggle }, name),
      isMarkdown(file) && button(how === "rendered" ? "Lines" : "Rendered", render, "quiet"),
      tally(file.added, file.removed),
    ),
    how === "lines" && linesView(loop, file),
    how === "rendered" && documentView(loop, file),
  );
}

function linesView(loop, file) {
  const answer = use(`${loopPath(loop.loop)}/files/${file.before}/${file.after}`);
  if (!answer.data) return pending(answer);
  return fixed(`lines-${loop.loop}-${file.path}-${file.before}-${file.after}`, () => [
    h(
      "div.lines",
      answer.data.lines.map((line) => h(`div.${line.kind}`, { "data-line": line.number }, line.text)),
    ),
    answer.data.cut &&
      notice("warn", prose(`This file is cut short. \`loop-engineer diff ${loop.loop}\` prints all of it.`)),
  ]);
}
