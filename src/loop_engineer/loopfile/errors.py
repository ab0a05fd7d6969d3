"""Say where a file stops making sense, why, and how to fix it."""

import difflib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from loop_engineer.base.templates import line
from loop_engineer.loopfile.document import BLOCKS, FIELDS

if TYPE_CHECKING:
    from lark import Token

_REACH = 80  # characters of the source line shown on each side of the place
_PAIRS = {"[": "]", "{": "}", "(": ")"}
_ABANDONED = ("task", "state", "tools", "invariant", "strategy", "until", "fallback")
_WORD = re.compile(r"[\w-]{1,60}|.", re.DOTALL)
_NEXT_BLOCK = re.compile(rf"({'|'.join(BLOCKS)})\s*[\[{{]")
_NEXT_FIELD = re.compile(r"\w+: ")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_FOREIGN = {
    "#": "# does not start a comment. Write // instead.",
    "`": "Backticks belong inside a string. If this is a Markdown fence, remove its line.",
    ";": "Nothing ends with a semicolon. Remove it.",
    **dict.fromkeys("'‘’“”„", 'Strings take straight double quotes. Write " at both ends.'),
}


class Mistake(Exception):
    def __init__(self, at: "int | Token", text: str) -> None:
        super().__init__(text)
        self.at = at if isinstance(at, int) else at.start_pos or 0


def message(mistake: Mistake, text: str, name: str) -> str:
    start = text.rfind("\n", 0, mistake.at) + 1
    row, column = text.count("\n", 0, start) + 1, mistake.at - start
    cut = max(0, column - _REACH)
    shown = text[start + cut : mistake.at + _REACH].partition("\n")[0]
    shown = "".join(character if character.isprintable() else " " for character in shown)
    return f"{name}:{row}:{column + 1}: {mistake}\n    {shown}\n    {' ' * (column - cut)}^"


def quoted(word: str) -> str:
    return f"`{line(word[:60])}`" if word.isprintable() else ascii(word[:60])


def unknown_field(block: str, key: "Token") -> Mistake:
    home = next((other for other, fields in FIELDS.items() if key in fields), None)
    fix = f"Move it to {home}." if home else _suggestion(key, FIELDS[block])
    return Mistake(key, f"{block} has no field {quoted(key)}. {fix}")


def explain(text: str, at: int, taken: "list[Token]") -> Mistake:
    """`taken` are the tokens that made sense; what stands at `at` does not."""
    opened: list[Token] = []
    block = ""
    for token in (token for token in taken if not token.type.endswith("TEXT")):
        if token.type in ("GOAL", "TASK", "BLOCK"):
            block = str(token)
        elif token in _PAIRS:
            opened.append(token)
        elif token in _PAIRS.values():
            opened.pop()
    found = word[0] if (word := _WORD.match(text, at)) else ""
    if opened and taken[-1].type == "NAME" and taken[-2] is opened[-1] == "[" and taken[-4] != "tools":
        at, found = taken[-1].start_pos or 0, taken.pop()  # a bare word, which was taken for a tool's name
    if text.startswith("/*", at):
        return Mistake(at, "This comment is never closed. End it with */.")
    if opened and block == "Goal":
        return Mistake(opened[0], "The goal is never closed. End it with ], and close each [ inside it.")
    if not opened:
        return _between_blocks(text, at, found, taken)
    return (
        _in_string(text, at, taken)
        or _unclosed(text, at, found, taken, opened[-1])
        or (Mistake(at, _FOREIGN.get(found) or _in_block(found, block, taken, opened[-1])))
    )


def _between_blocks(text: str, at: int, found: str, taken: "list[Token]") -> Mistake:
    if taken and (last := taken[-1]) in BLOCKS:
        if last.end_pos != at or not found[:1].isalnum():
            left, right = "[]" if last == "Goal" else "{}"
            wrong = f", not {found} {_PAIRS[found]}" if found in _PAIRS else ""
            return Mistake(at, f"{last} takes {left} {right}{wrong}. Write {last} {left} ... {right}.")
        at, found = last.start_pos or 0, last + found
    if found in _ABANDONED and not re.search(r"^Goal\b", text, re.MULTILINE):
        return Mistake(
            at,
            f"`{found}` belongs to the abandoned lower-case dialect of the language. Move task to Goal, state to "
            "Memory, tools and strategy to Execution, and invariant and until to the checks of Verification; "
            "`loop-engineer file init` writes a file to start from.",
        )
    if found in _FOREIGN:
        return Mistake(at, _FOREIGN[found])
    named_like_a_block = re.match(r"[\w-]+\s*[\[{(]", text[at : at + 200])
    if [token.type for token in taken[-1:]] == ["RSQB"] and not named_like_a_block and "]" in text[at:]:
        return Mistake(taken[-1], "This ] ends the goal, but text follows it. Inside a goal, give each ] its [.")
    if found[:1].isalpha():
        return Mistake(at, f"{quoted(found)} is not a block. {_suggestion(found, BLOCKS)}")
    return Mistake(at, f"{quoted(found)} stands outside any block. Remove it, or start the line with //.")


def _in_string(text: str, at: int, taken: "list[Token]") -> Mistake | None:
    """A quote too many or too few shows only later, where the text of a string is read as code."""
    for token in (token for token in taken[-3:] if token.type == "STRING"):
        end = token.end_pos or 0
        if re.match(r"[^\s,\]}/;#]", text[end : end + 1]):
            if "\n" in token:
                return Mistake(token, f'This string runs on to line {token.end_line}. Close it with ".')
            return Mistake(end - 1, 'This quote ends the string. Write \\" for a quote inside one.')
    if text.startswith('"', at) and not _STRING.match(text, at):
        return Mistake(at, 'This string is never closed. End it with ".')
    return None


def _unclosed(text: str, at: int, found: str, taken: "list[Token]", opener: "Token") -> Mistake | None:
    closer = _PAIRS[opener]
    next_field = opener == "[" and _NEXT_FIELD.match(text, at)
    if not found or next_field or _NEXT_BLOCK.match(text, at) or (found in _PAIRS and taken[-1] in BLOCKS):
        return Mistake(opener, f"This {opener} is never closed. Add {closer} where its content ends.")
    if found in _PAIRS.values() and found != closer:
        return Mistake(at, f"{found} cannot close the {opener} of line {opener.line}. Write {closer} first.")
    return None


def _in_block(found: str, block: str, taken: "list[Token]", opener: "Token") -> str:
    last, here = taken[-1], f"{quoted(found)} cannot stand here."
    field = next(str(taken[n - 2]) for n, token in enumerate(taken) if token is opener) if opener == "[" else ""
    if found == "," and last == ",":
        return "There is a comma too many. Remove it."
    if opener == "(" or (opener == "[" and field == "tools"):
        return f"{here} Declare a tool as name(parameter: type, ...) -> type."
    if block == "Task" or opener == "[":
        return f"{here} Each entry of {quoted(field or block)} is a string: put it in double quotes."
    if last == ":" and found in _PAIRS:
        return f"A list takes [ ], not {found} {_PAIRS[found]}."
    if found.startswith("-") and last.type == "NAME":
        return "A name holds letters, digits and _ only. Write _ for the hyphen."
    return f"{here} Write each field of {block} as name: value, with text in double quotes."


def _suggestion(word: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word[:60].lower(), names, 1, 0.7):
        return f"Did you mean {names[close[0]]}?" + (" Letter case counts." if close[0] == word.lower() else "")
    return f"Choose from: {', '.join(names.values())}."
