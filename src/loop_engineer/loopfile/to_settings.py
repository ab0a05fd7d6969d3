"""What a document asks of a loop, and whether it asks for enough."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from loop_engineer.base import files, process
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line, printable
from loop_engineer.checks.validate import vetted
from loop_engineer.engine.settings import Guidance, Settings
from loop_engineer.loopfile import parse, prose_checks, scan
from loop_engineer.loopfile.document import BLOCKS, Document, Texts, Value

MAX_GOAL = 100 * files.KB
MAX_CHECK = 2000  # characters
# Exact names, since a guess at what `run_query` or `create_ticket` means would hand out rights.
WRITING_TOOLS = ("write_file", "edit_file", "create_file", "append_file", "delete_file", "apply_patch", "write", "edit")
RUNNING_TOOLS = ("run_command", "execute", "execute_command", "run_shell", "run", "exec", "shell", "bash")


class Contract(NamedTuple):
    document: Document
    commands: Texts
    guidance: Guidance
    warnings: list[str]

    def bind(self, settings: Settings, max_turns: int | None) -> Settings:
        """`max_turns` is the flag, which wins."""
        retries = self.document.max_retries if self.document.on_fail == "retry" else 0
        return replace(
            settings,
            max_turns=max_turns or self.document.max_iterations,
            max_attempts=retries + 1,
            max_replans=min(retries, settings.max_replans),
            guidance=self.guidance,
        )


def valid(path: Path) -> Document:
    document = parse.read(path)
    if found := faults(document):
        raise UserError("\n".join(f"{path}: {block}: {fault}" for block, fault in found.items()))
    return document


def load(path: Path, root: Path) -> Contract:
    return of(valid(path), path, root)


def of(document: Document, path: Path, root: Path) -> Contract:
    read, matched = readings(document), scan.expand(root, _filled(document.scan))
    names, place = {tool.name.lower() for tool in document.tools}, path.parent.resolve() / path.name
    listed = ([pattern] if len(found) > scan.MAX_LISTED else found for pattern, found in matched.items())
    guidance = Guidance(
        source=shown(place.relative_to(root) if place.is_relative_to(root) else place),
        memory=tuple(f"{key}: {text}" for key, value in document.memory.items() if (text := _plain(value))),
        cover=_filled(document.tasks),
        steps=_filled(document.steps),
        files=tuple(dict.fromkeys(name for found in listed for name in found)),
        questions=_filled(document.find),
        strategy="\n".join(row.strip() for row in document.strategy.strip().splitlines()),
        review=tuple(one.sentence for one in read if one.review),
        may_write=not names.isdisjoint(WRITING_TOOLS),
        may_run=not names.isdisjoint(RUNNING_TOOLS),
    )
    warnings = [f"{path}: no file matches {line(pattern)}." for pattern, found in matched.items() if not found]
    if not guidance.may_write:
        warnings.append(
            f"{path}: no tool writes files, so `run` withholds that right. To grant it, declare write_file."
        )
    commands = tuple(dict.fromkeys(command for one in read for command in one.commands))
    for program in dict.fromkeys(shlex.split(command)[0] for command in commands):
        if not process.find(program, root):
            warnings.append(f"{path}: {line(program)} is read as a command, but no such program is here yet.")
    return Contract(document, commands, guidance, warnings)


def readings(document: Document) -> list[prose_checks.Reading]:
    """Raises for a command that may not be run."""
    if any(len(check) > MAX_CHECK for check in document.checks):
        raise UserError(f"A check is over the limit of {MAX_CHECK} characters. Split it, or move it to a script.")
    read = [prose_checks.read(check) for check in _filled(document.checks)]
    try:
        return [one._replace(commands=tuple(map(vetted, one.commands))) for one in read]
    except UserError as error:
        raise UserError(printable(str(error))) from error


def faults(document: Document) -> dict[str, str]:
    """The first fault of each block that has one."""
    found: dict[str, str] = {}
    for block, fault in _faults(document):
        found.setdefault(block, fault if block in document.blocks else f"The block is missing. {fault}")
    return {block: found[block] for block in BLOCKS if block in found}


def shown(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="replace")


def _faults(document: Document) -> Iterator[tuple[str, str]]:
    if not document.goal:
        yield "Goal", "Say what you want done: Goal [ ... ]"
    if len(document.goal.encode()) > MAX_GOAL:
        yield "Goal", "It is over the limit of 100 KB. Move long material to a file that it names."
    if not _filled(document.scan + document.find):
        yield "Discovery", 'Give a glob or a question: scan: ["src/**"] or find: ["..."]'
    if len(document.scan) > scan.MAX_PATTERNS or any(len(pattern) > scan.MAX_PATTERN for pattern in document.scan):
        yield "Discovery", f"Give at most {scan.MAX_PATTERNS} globs, of at most {scan.MAX_PATTERN} characters each."
    if not _filled(document.steps):
        yield "Planning", 'Give at least one step: steps: ["..."]'
    if document.max_iterations < 1:
        yield "Planning", "Give max_iterations of at least 1."
    if not document.tools:
        yield "Execution", "Declare at least one tool: tools: [ write_file(path: string, content: string) ]"
    if not document.strategy.strip():
        yield "Execution", 'Say how to work: strategy: "..."'
    try:
        if not readings(document):
            yield "Verification", 'Give at least one check: checks: ["npm test passes"]'
    except UserError as error:
        yield "Verification", str(error)


def _filled(texts: Texts) -> Texts:
    return tuple(text.strip() for text in texts if text.strip())


def _plain(value: Value) -> str:
    if isinstance(value, tuple):
        return ", ".join(_filled(value))
    return value.strip() if isinstance(value, str) else str(value).lower()
