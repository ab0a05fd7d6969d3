"""Read a check, which is a sentence: which commands does it name, and is there more for the final review to judge?"""

import re
from typing import NamedTuple

from loop_engineer.loopfile.document import Texts

_INTERPRETERS = {"python", "python3", "node", "ruby", "php", "java", "sh", "bash", "zsh"}
_PROGRAMS = {
    *_INTERPRETERS,
    *("cargo", "npm", "npx", "yarn", "pnpm", "pytest", "go", "make", "curl", "deno", "bun", "jest", "vitest", "gradle"),
    *("mvn", "dotnet", "echo", "ls", "cat", "grep", "find", "test", "swift", "docker", "kubectl", "terraform"),
    *("ansible", "uv", "poetry", "tox", "nox", "ruff", "mypy", "tsc", "eslint", "rake", "rspec", "phpunit", "ctest"),
}
# Names that are English words too count only before one of these. `test suite` and `docker image` would both exit 0.
_FOLLOWED_BY = {
    **dict.fromkeys(_INTERPRETERS, r"-|.*[./][A-Za-z]"),
    "test": r"[-!]|\S+ (?:!?=|-[a-z]{2}) ",
    "find": r"\S*[./]|\S+ -",
    "curl": r"-|\S*[./:]|localhost",
    "go": r"(?:test|build|vet|run|fmt|mod|generate|install|tool|list|version)\b",
    "swift": r"-|(?:test|build|run|package)\b",
    "docker": r"-|(?:build|buildx|run|compose|exec|inspect|ps|info|version)\b|(?:image|container) (?:inspect|ls)\b",
}
_USUAL_TARGETS = {"all", "build", "check", "ci", "clean", "docs", "fmt", "format", "install", "lint", "test", "vet"}
_ENGLISH = {
    *("a", "an", "the", "it", "its", "this", "that", "these", "every", "each", "sure", "certain", "no", "not", "never"),
    *("is", "are", "was", "be", "has", "have", "does", "doesn't", "can", "cannot", "will", "should", "must", "still"),
    *("and", "or", "but", "to", "of", "in", "on", "for", "from", "with", "without", "when", "after", "before", "if"),
    *("fails", "fail", "exits", "returns", "prints", "outputs", "shows", "reports", "produces", "creates", "generates"),
    *("contains", "includes", "exists", "finds", "lists", "gives", "responds", "starts", "runs", "works", "builds"),
    *("takes", "matches", "displays", "writes", "emits", "raises", "throws", "crashes", "stays", "remains", "passes"),
}

_ZERO = r"(?:with )?(?:an? )?(?:exit )?(?:code |status )?(?:of )?(?:0|zero)"
_CLEANLY = (
    r"(?:successfully|cleanly|with (?:an? )?(?:exit )?(?:code|status) (?:of )?(?:0|zero)|(?:with )?all (?:tests )?green"
    r"|with all tests passing|(?:without(?: any)?|with (?:no|0|zero)) (?:error|failure)s?)"
)
_SUCCESS = (
    r"(?:(?:should|must|still|both) ){0,2}(?:pass(?:es)?|succeeds?|compiles|(?:is|are|be|stays) (?:green|clean)"
    rf"|(?:exits?|returns?) {_ZERO}|(?:reports|shows|finds|has) no (?:errors|failures)"
    rf"|(?:(?:runs|completes|finishes|builds|exits|(?<=should )\w+|(?<=must )\w+) )?{_CLEANLY})"
)
# An ending says that the command succeeds. What may follow it is a new clause, never one more argument.
_ENDING = re.compile(
    rf" {_SUCCESS}(?:,? (?:and )?(?:{_CLEANLY}|exits {_ZERO})){{0,3}}"
    r"(?:[.!]?$|(?P<more>[,;.:] | \(| (?:and|with|without|on|in|for|when|after|under|within|across|all)\b))",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"\b(?:fail|fails|non-?zero|not|never|nothing|no longer|finds no|no match(?:es)?"
    r"|(?:exits?|code|status)(?: with)? [1-9]\d?)\b",
    re.IGNORECASE,
)
_LEAD = re.compile(
    r"(?:(?:make sure|ensure|verify|check|confirm)(?: that)? )?(?:(?:run|running):? )?(?:(?:the )?command:? )?",
    re.IGNORECASE,
)
_PASSES_WITH = re.compile(r"\b(?:pass(?:es)?|succeeds?|green):?(?: with| under| via| using)? \(?$", re.IGNORECASE)
_SPANS = re.compile(r"`[^`]+`(?:(?:,|,? and) `[^`]+`)*")
_QUOTED = re.compile(r"""(?<![^\s=])(?:"[^"]*"|'[^']*')""")


class Reading(NamedTuple):
    sentence: str
    commands: Texts = ()
    review: bool = True  # it says more than that its commands exit 0


def read(check: str) -> Reading:
    sentence = re.sub(rf"({_QUOTED.pattern})|\s+", lambda found: found[1] or " ", check.strip())
    masked = _QUOTED.sub(lambda quoted: "-" * len(quoted[0]), sentence)  # words in quotes are arguments
    lead = _LEAD.match(masked)
    start = lead.end() if lead else 0
    if "`" in masked and (spans := _SPANS.search(sentence)):
        return _forced(sentence, start, spans)
    ending = _ENDING.search(masked, start)
    end = ending.start() if ending else len(sentence) - bool(re.search(r"\w\.$", masked))
    if ending and re.match(r"s pass\b", masked[end - 1 :]):  # "python tests pass" speaks of tests
        return Reading(sentence)
    commands = []
    for part in masked[start:end].split(" and "):
        if not (command := _command(sentence[start : start + len(part)], part, bool(ending))):
            return Reading(sentence)
        commands.append(command)
        start += len(part) + len(" and ")
    return Reading(sentence, tuple(commands), bool(ending and ending["more"]))


def _forced(sentence: str, start: int, spans: re.Match[str]) -> Reading:
    """Backticks at the start force a command. Further in they may only be naming something."""
    commands = tuple(command.strip() for command in spans[0].split("`")[1::2])
    before, after = sentence[start : spans.start()], sentence[spans.end() :]
    ending = _ENDING.match(after)
    if _FAILURE.search(before) or (
        not ending and _FAILURE.search(after.partition(" and ")[0])
    ):  # a check passes only by exiting 0
        return Reading(sentence)
    if before and not ((ending or _PASSES_WITH.search(before)) and all(_command(c, c, True) for c in commands)):
        return Reading(sentence)
    said_all = not after.strip(".! ") or (ending and not ending["more"])
    return Reading(sentence, commands, bool(before) or not said_all)


def _command(text: str, masked: str, has_ending: bool) -> str | None:
    first, *words = masked.split() or [""]
    program = first.lower() if has_ending and first.lower() in _PROGRAMS else first
    if program not in _PROGRAMS and not re.match(r"\./\w|python3\.\d+$", program):
        return None
    if any(word.rstrip(",.;:") in _ENGLISH for word in words):
        return None
    if not re.match(_FOLLOWED_BY.get(program, ""), " ".join(words)):
        return None
    plain = [word for word in words if word.isalpha()]
    if program == "make" and not has_ending and len(words) == len(plain) > 1 and not set(plain) <= _USUAL_TARGETS:
        return None  # "make errors readable"
    return program + text.strip()[len(first) :]
