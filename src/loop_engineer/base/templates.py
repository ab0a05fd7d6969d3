"""Render the bundled Jinja templates, with filters that keep other people's text as text."""

import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from loop_engineer import __version__
from loop_engineer.base.data import TEMPLATES

if TYPE_CHECKING:
    from jinja2 import Environment
    from jinja2.bccache import Bucket, BytecodeCache

_MARKUP = re.compile(r"[\\`*\[\]<>|]|(?<!\w)_++|(?<!_)_++(?!\w)|&(?=#?\w+;)|^[#+-]")
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the characters and escape sequences that a terminal would obey."""
    return _CONTROL.sub("", text)


def line(text: str) -> str:
    return " ".join(printable(text).split())


def inline(text: str) -> str:
    """One line that Markdown shows as typed."""
    return _MARKUP.sub(lambda found: "\\" + "\\".join(found[0]), line(text))


def code(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{line(text)}{pad}{ticks}"


def block(text: str) -> str:
    """An indented block: no line of it can pass for a heading or a task."""
    return "\n".join(f"    {row}" if row else "" for row in printable(text).strip("\n").splitlines())


def fence(text: str, label: str = "data") -> str:
    """A fence that the text cannot close."""
    ticks = _ticks(text, 3)
    return f"{ticks}{label}\n{text.strip(chr(10))}\n{ticks}"


def bullets(items: list[str] | tuple[str, ...]) -> str:
    return "\n".join(f"- {line(item)}" for item in items)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    environment.filters.update(line=line, inline=inline, code=code, block=block, fence=fence, bullets=bullets)
    return environment


def _compiled() -> "BytecodeCache | None":
    """Compiling the templates would be half of `next`. Jinja keeps them in a private folder under the temporary one."""
    import jinja2

    class Optional(jinja2.FileSystemBytecodeCache):
        def dump_bytecode(self, bucket: "Bucket") -> None:
            with suppress(OSError):  # a sandbox, or a full disk
                super().dump_bytecode(bucket)

    with suppress(OSError, RuntimeError):
        return Optional(pattern=f"loop-engineer-{__version__}-%s")
    return None


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)
