// What an unattended agent says and does, as it comes.

import { h } from "./dom.js";
import { pending, prose } from "./parts.js";
import { loopPath, use } from "./store.js";

export function transcript(id, entry) {
  const live = entry.verdict === "running";
  const answer = use(`${loopPath(id)}/timeline/${entry.key}/transcript`, {
    seconds: live ? 0.9 : Infinity,
    version: live,
  });
  if (!answer.data) return pending(answer);
  const whole = `\`loop-engineer log ${id} --step ${entry.key}\``;
  return [
    h(
      "div.transcript",
      { tabindex: 0, role: "log", "aria-live": "off" },
      h("pre", answer.data.text || "Nothing has been written down."),
    ),
    answer.data.cut && h("small", prose(`This is its end. ${whole} prints all of it.`)),
  ];
}
