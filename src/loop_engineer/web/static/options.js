// The options of a run in the form's words: each one's label, and how what is typed for it is read.

const text = (typed) => typed.toWellFormed();
const parts = (separator) => (typed) =>
  text(typed)
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

function whole(typed) {
  if (!/^\s*\d{1,9}\s*$/.test(typed) || !Number(typed)) throw new Error("Give a whole number above 0, such as 20.");
  return Number(typed);
}

/** A comma may be a decimal mark. Before three digits, either mark could also part thousands. */
function decimal(typed, example) {
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(typed)) {
    const meant = [typed.replace(/[.,]/, ""), Number(typed.replace(",", "."))];
    throw new Error(`${typed} could mean ${meant.join(" or ")}. Write the one that you mean.`);
  }
  const value = /^(\d+|\d*[.,]\d+)$/.test(typed) && Number(typed.replace(",", "."));
  if (!value) throw new Error(`Give a number above 0, such as ${example}.`);
  return value;
}

const dollars = (typed) => decimal(typed.trim().replace(/^\$\s*|\s*(\$|usd)$/i, ""), "2.50");

function minutes(typed) {
  const [, hours, rest] =
    /^(?:([\d.,]+)\s*h(?:ours?|rs?)?)?\s*(?:([\d.,]+)\s*(?:m|mins?|minutes?)?)?$/i.exec(typed.trim()) ?? [];
  const read = (part) => decimal(part ?? "", "90, 45m or 1h 30m");
  return hours ? 60 * read(hours) + (rest && !/^0+$/.test(rest) ? read(rest) : 0) : read(rest);
}

/** By the name that the server knows: the label, the reader, and the flag where that is not the name. */
export const OPTIONS = {
  goal: ["Goal", text],
  goal_file: ["Goal file", text],
  tasks: ["Task list", text],
  only: ["Only these items", parts(",")],
  each: ["A loop and a branch for each item"],
  jobs: ["Loops at a time", whole],
  base: ["Start from", text],
  pr: ["Open a pull request at the end"],
  loop_id: ["Loop id", text],
  mode: ["Mode"],
  git: ["Commit each verified task"],
  stop: ["Stop condition", text],
  measure: ["Measuring command", text],
  target: ["Its target", text],
  checks: ["Checks", parts("\n"), "check"],
  no_check: ["Run no checks"],
  check_timeout: ["Seconds for a check", whole],
  may_change_tests: ["Tests that may change", parts("\n")],
  allow_old_failures: ["What fails now may go on failing"],
  depth: ["Depth"],
  approve_plan: ["Show me the plan before any work"],
  follow: ["Follow the loop", text],
  researchers: ["Researchers, at full depth", whole],
  block_severities: ["Findings that send work back", undefined, "block-severity"],
  max_turns: ["Max turns", whole],
  provider: ["Provider"],
  reviewers: ["Reviewers", parts(","), "reviewer"],
  fallbacks: ["Fallbacks", parts(","), "fallback"],
  config: ["Configuration file", text],
  in_place: ["Work in this folder"],
  sandbox: ["Run agents and checks in a sandbox"],
  max_minutes: ["Max minutes", minutes],
  max_cost: ["Max cost, $", dollars],
};

const FLAGS = new Map(
  Object.entries(OPTIONS).map(([name, [label, , flag]]) => [flag ?? name.replaceAll("_", "-"), `“${label}”`]),
).set("no-sandbox", "no sandbox");

/** The server's messages name options by their flags. What stands in backticks is a command, and stays. */
export const inWords = (message) =>
  message.replace(
    /`[^`]*`|(?<![\w'"-])--([a-z-]+)(?: (?:yes|[A-Z]{3,})\b)?/g,
    (found, flag) => FLAGS.get(flag) ?? found,
  );

/** The options that a draft gives. Throws for one that cannot be read. */
export function request(values) {
  const given = Object.entries(values).filter(
    ([name, value]) => Object.hasOwn(OPTIONS, name) && value !== undefined && value.trim?.() !== "",
  );
  return Object.fromEntries(
    given.map(([name, value]) => {
      try {
        return [name, OPTIONS[name][1]?.(value) ?? value];
      } catch (error) {
        throw Object.assign(error, { option: name });
      }
    }),
  );
}
