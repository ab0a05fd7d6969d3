"""Read a YAML file that a person typed into a struct, or say what is wrong with it."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import TypeVar

import msgspec
from msgspec import inspect

from loop_engineer.base.errors import UserError

MAX_NESTING = 20
_FENCE = re.compile(r"^```[a-z]*[ \t]*$", re.MULTILINE | re.IGNORECASE)
T = TypeVar("T")


def parse(text: str, name: str, *, as_text: bool = False) -> object:
    """With `as_text` every value stays as it was typed, so that `1.10` and `no` can be words."""
    import yaml

    text = _FENCE.sub("", text)  # as copied from a chat; the lines keep their numbers
    try:
        keys: list[list[str] | None] = []  # for each open mapping, its keys and values so far
        for event in yaml.parse(text, yaml.SafeLoader):
            if isinstance(event, yaml.NodeEvent) and keys and keys[-1] is not None:
                keys[-1].append(getattr(event, "value", ""))
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append([] if isinstance(event, yaml.MappingStartEvent) else None)
            elif isinstance(event, yaml.CollectionEndEvent):
                key, times = (Counter((keys.pop() or [])[::2]).most_common(1) or [("", 0)])[0]
                if key and times > 1:
                    raise UserError(f"{name}: {key} is given twice. Keep one.")
            if len(keys) > MAX_NESTING:
                raise UserError(f"{name} is nested more than {MAX_NESTING} levels deep.")
        return yaml.load(text, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date or number that cannot be
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        fix = "Indent with spaces, not tabs." if "\t" in text else "Check the indentation and quotes there."
        if "\xa0" in text:
            fix = "The file holds no-break spaces, as text copied from a web page does. Replace them with plain ones."
        raise UserError(f"{name}{f', line {mark.line + 1}' if mark else ''}: {problem}. {fix}") from error


def convert(document: object, shape: type[T], name: str, noun: str, elsewhere: Mapping[str, str]) -> tuple[T, set[str]]:
    """The value, and the dotted keys that were given. `elsewhere` says where a misplaced key belongs."""
    reader = _Reader(noun, elsewhere)
    tidy = reader.tidy({} if document is None else document, inspect.type_info(shape), "")
    if not reader.problems:
        try:
            return msgspec.convert(tidy, shape, strict=False), reader.given
        except msgspec.ValidationError as error:
            cause, _, where = str(error).partition(" - at `$.")
            reader.problems.append(f"{where.rstrip('`') or 'the file'} is wrong. {cause}.")
    raise UserError("\n".join(f"{name}: {problem}" for problem in dict.fromkeys(reader.problems)))


class _Reader:
    def __init__(self, noun: str, elsewhere: Mapping[str, str]) -> None:
        self.noun, self.elsewhere = noun, elsewhere
        self.given: set[str] = set()
        self.problems: list[str] = []

    def tidy(self, value: object, wanted: inspect.Type, key: str) -> object:
        """Take keys and choices in any letter case, an empty value as none, and one item as a list of one."""
        if isinstance(wanted, inspect.UnionType):
            fits = (t for t in wanted.types if isinstance(t, inspect.StructType) == isinstance(value, dict))
            wanted = next((t for t in fits if not isinstance(t, inspect.NoneType)), wanted.types[0])
        if isinstance(wanted, inspect.StructType) and isinstance(value, dict):
            return self._section(value, {field.name: field.type for field in wanted.fields}, f"{key}." if key else "")
        if isinstance(wanted, inspect.DictType) and isinstance(value, dict):
            self.given.add(key)
            return {
                str(n).strip().lower(): self.tidy(item, wanted.value_type, f"{key}.{n}") for n, item in value.items()
            }
        if isinstance(wanted, inspect.VarTupleType):
            items = value if isinstance(value, list) else [value]
            return [self.tidy(item, wanted.item_type, key) for item in items if item not in (None, "")]
        if isinstance(wanted, inspect.LiteralType) and isinstance(value, str | int | float):
            choices = {str(choice): choice for choice in wanted.values}
            if (choice := str(value).strip().lower().removesuffix(".0")) in choices:
                return choices[choice]
            self.problems.append(f"{key} cannot be {value!r}. Choose from: {', '.join(choices)}.")
        if isinstance(value, str) and re.search(r"[\0\ud800-\udfff]", value):
            self.problems.append(f"{key} holds an escape that is no character. Write the character itself.")
        if isinstance(wanted, inspect.BoolType) and isinstance(value, str):
            return {"yes": True, "no": False}.get(value.lower(), value)
        if isinstance(wanted, inspect.StrType) and isinstance(value, int | float | date):
            return str(value).lower()
        if isinstance(wanted, inspect.StrType) and isinstance(value, dict):
            self.problems.append(f"{key} has a text with a colon or braces in it. Put that text in quotes.")
        return value

    def _section(self, typed: dict[object, object], fields: dict[str, inspect.Type], above: str) -> dict[str, object]:
        section = {}
        for key, item in typed.items():
            if (plain := str(key).strip().lower().replace("-", "_")) not in fields:
                self.problems.append(f"{above}{key} is not a {self.noun}. {self._suggestion(plain, list(fields))}")
            elif item not in (None, ""):
                self.given.add(above + plain)
                section[plain] = self.tidy(item, fields[plain], above + plain)
        return section

    def _suggestion(self, key: str, known: list[str]) -> str:
        if close := difflib.get_close_matches(key, known, 1, 0.7):
            return f"Did you mean {close[0]}?"
        if close := difflib.get_close_matches(key, self.elsewhere, 1, 0.8):
            return f"Did you mean {self.elsewhere[close[0]]}?"
        return f"The {self.noun}s here are: {', '.join(known)}."
