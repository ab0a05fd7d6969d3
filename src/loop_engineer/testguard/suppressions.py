"""Comments and ignore files that silence a linter, a type checker or a measure of coverage."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from loop_engineer.testguard.model import Change, excerpt

_WHOLE_FILE = re.compile(
    r"(?:ruff|flake8): ?noqa|mypy: ?(?:ignore-errors|disable)|pylint: ?skip-file|pyright: ?(?:basic|report)"
    r"|^# type: ignore|ignore_for_file"
    r"|@ts-nocheck|(?:es|ox|style)lint-disable(?!-(?:next-)?line)|/\* ?eslint \S+: ?\W?(?:off|0)|biome-ignore-all"
    r"|(?:istanbul|c8|v8) ignore (?:file|start)|#!\[allow\(|^# (?:fmt: off|pylint: ?disable|rubocop:disable)"
)
_NEXT_LINE = re.compile(
    r"@ts-(?:ignore|expect-error)|lint-disable-next-line|(?:prettier|biome|deno-lint)-ignore|(?:istanbul|c8|v8) ignore"
    r"|^#\[(?:allow|expect)\(|^@SuppressWarnings|^// ?nolint|@phpstan-ignore|NOLINTNEXTLINE"
)
_SAME_LINE = re.compile(
    r"\s*(?:#|//|/\*) ?(?:noqa|nosec|(?:type|pyright|ty): ?ignore|pylint: ?disable|pragma: ?no ?cover|fmt: ?skip"
    r"|eslint-disable-line|nolint|NOLINT|rubocop:disable).*"
)


def changes(path: str, old: str, new: str, failures: str) -> Iterator[Change]:
    """`failures` is what the checks printed that were failing. What new code silences was not among them."""
    before, now = ([line.strip() for line in text.split("\n")] for text in (old, new))
    added, known = Counter(now) - Counter(before), {_SAME_LINE.sub("", line) for line in before}
    is_list, is_named = (
        bool(re.fullmatch(r"\.\w*ignore", posixpath.basename(path))),
        posixpath.basename(path) in failures,
    )
    for line, following in zip(now, [*now[1:], ""], strict=True):
        if not added[line] or not line:
            continue
        if is_list:
            hides = line[0] not in "#!" and len(entry := line.rpartition("*")[2].strip("/")) > 1 and entry in failures
        elif _WHOLE_FILE.search(line):
            hides = is_named
        elif _NEXT_LINE.search(line):
            hides = is_named and following in known
        else:
            hides = is_named and bool(_SAME_LINE.search(line)) and _SAME_LINE.sub("", line) in known
        if hides:
            yield Change("suppression", path, "", f"now silences a check that was failing: {excerpt(line)}")
            return
