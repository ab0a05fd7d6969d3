// Small pieces that every view uses.

import { h } from "./dom.js";
import { page } from "./store.js";

const TONES = {
  good: ["done", "reviewed", "verified", "passed", "pass", "clean", "answered"],
  live: ["running"],
  warn: ["partial", "exhausted", "skipped", "stuck", "warn", "interrupted", "no result", "waits for you", "medium"],
  bad: ["blocked", "block", "fail", "failed", "unreadable", "critical", "high"],
};
// A shape for each tone, so that colour is never the only sign.
const SHAPES = {
  good: "m4 8.5 2.7 2.7L12 5.3",
  live: "M8 3a5 5 0 1 1-5 5",
  warn: "M8 3.5v5.2M8 12.2v.1",
  bad: "m4.8 4.8 6.4 6.4m0-6.4-6.4 6.4",
  idle: "M5 8h6",
};

export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "idle";
export const mark = (word) =>
  h(`svg.mark.${tone(word)}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: SHAPES[tone(word)] }));
export const badge = (word, label = word) => h(`span.badge.${tone(word)}`, mark(word), label);

export const won = (loop) => loop.state === "done" || loop.state === "reviewed";
/** Of a row or a whole loop. One that ended for want of a reply has not failed. */
export const stateOf = (loop) => (loop.state === "blocked" && loop.questions.length ? "waits for you" : loop.state);

export const now = () => Date.now() / 1000;
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const dollars = (amount) => (amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`);
export const clock = (at) => new Date(at * 1000).toLocaleTimeString([], { timeStyle: "medium", hourCycle: "h23" });
export const day = (at) => new Date(at * 1000).toLocaleDateString([], { dateStyle: "medium" });
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replaceAll(/[-_]/g, " ");

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  const [minutes, hours] = [Math.floor(s / 60), Math.floor(s / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  return hours ? `${hours}h ${minutes % 60}m` : minutes ? `${minutes}m ${s % 60}s` : `${s}s`;
}

export const ago = (at) => (now() - at < 60 ? "just now" : `${duration(now() - at).split(" ")[0]} ago`);

/** Our own messages put commands in backticks. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

export const notice = (kind, ...content) =>
  h(`div.notice.${kind}`, { role: kind === "bad" ? "alert" : "status" }, content);
export const problem = (text) => h("div.slot", text ? notice("bad", prose(text)) : null);
export const empty = (title, ...content) => h("div.empty", h("h2", title), content);
export const card = (title, ...content) => h("section.card", h("h2", title), content);
export const pending = (answer) => (answer.error ? problem(answer.error) : h("p.loading", "Loading…"));
export const button = (label, onclick, kind = "plain") =>
  h(`button.button.${kind}`, { type: "button", onclick }, label);

let copied = {};

export function command(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    copied = { text, at: now() };
    page.redraw();
  };
  return h(
    "span.command",
    h("code", text),
    button(copied.text === text && now() - copied.at < 2 ? "Copied" : "Copy", copy, "quiet"),
  );
}

export const heading = (title, lead, ...controls) =>
  h("header.head", h("div.goal", h("h1", title), lead && h("p.muted", lead)), h("div.controls", controls));

/** The first `most` of a long list, and the rest on request. */
export const some = (items, most, draw) => [
  h("ul.items", items.slice(0, most).map(draw)),
  items.length > most &&
    h("details", h("summary", `${items.length - most} more`), h("ul.items", items.slice(most).map(draw))),
];

/** An address comes from a forge's program. Anything but the web's stays text. */
export const pullRequest = (url) =>
  /^https?:\/\//.test(url)
    ? h("a.link", { href: url, target: "_blank", rel: "noreferrer" }, `Pull request ${/\d*$/.exec(url)[0]}`)
    : url;

export const tally = (added, removed) => h("span.tally", h("span.good", `+${added}`), h("span.bad", `−${removed}`));
