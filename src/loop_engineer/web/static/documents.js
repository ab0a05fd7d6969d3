// Markdown, which the server has made into a tree: the report, and what a research loop wrote.

import { fixed, h } from "./dom.js";
import { notice, pending } from "./parts.js";
import { loopPath, use } from "./store.js";

const element = (node) => (typeof node === "string" ? node : h(node.tag, node.children.map(element)));

export const isMarkdown = (file) =>
  /\.(md|markdown)$/i.test(file.path) && file.status !== "deleted" && file.added !== null;

export function reportView(loop) {
  const answer = use(`${loopPath(loop.loop)}/report`, { version: `${loop.updated} ${loop.state}` });
  return answer.data ? h("div.report", element(answer.data)) : pending(answer);
}

export function documentView(loop, file) {
  const answer = use(`${loopPath(loop.loop)}/files/${file.after}`);
  if (!answer.data) return pending(answer);
  return fixed(`document-${file.after}`, () =>
    h(
      "div.report",
      element(answer.data.tree),
      answer.data.cut && notice("warn", "This is the first 300 KB of the file."),
    ),
  );
}
