"""A loop's one truth. A line holds a fact with all that followed from it, so a kill loses both or neither."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked
from loop_engineer.engine import reducer, rules
from loop_engineer.engine.events import Created, Event
from loop_engineer.engine.state import State
from loop_engineer.store.paths import JOURNAL, Folder

VERSION = 2


class _Line(msgspec.Struct):
    version: int
    at: float
    events: list[Event]


class _AnyLine(msgspec.Struct):
    version: int


_DECODER = msgspec.json.Decoder(_Line)


class Journal:
    """Reading needs no lock. Whoever calls `record` holds the loop's lock, and took it before opening."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        try:
            data = folder.journal.read_bytes()
        except FileNotFoundError as error:
            raise gone(folder) from error
        *lines, last = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        self._size, self._gap = len(data) - len(last), b""
        with suppress(msgspec.DecodeError):  # a torn last line is dropped; a whole one only lacks its line end
            msgspec.json.decode(last)
            lines, self._size, self._gap = [*lines, last], len(data), b"\n"
        self.state = self._fold(lines)

    @classmethod
    def create(cls, folder: Folder, created: Created) -> "Journal":
        files.write(folder.journal, _encode([created], time.time()))
        return cls(folder)

    def record(self, *facts: Event) -> None:
        now = time.time()
        line = self._gap + _encode([event for fact in facts for event in rules.record(self.state, fact, now)], now)
        path, kept = self.folder.journal, self.folder.store / JOURNAL
        if path != kept and kept.exists():  # it has ended before, so git may be tracking the other
            files.write(kept, path.read_bytes())
            path = kept
        with path.open("r+b") as file:
            file.truncate(self._size)
            file.seek(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._gap = self._size + len(line), b""

    def _fold(self, lines: list[bytes]) -> State:
        state = None
        for number, text in enumerate(lines, 1):
            if not text.strip():
                continue
            try:
                line = self._decode(text)
                for event in line.events:
                    if state:
                        reducer.apply(state, event, line.at)
                    elif isinstance(event, Created):
                        state = reducer.begin(event, line.at)
                    else:
                        raise ValueError("the loop's creation is missing")
            except (ValueError, LookupError, AssertionError, msgspec.DecodeError) as error:
                raise self._damaged(f"line {number}: {error}") from error
        if not state:
            raise self._damaged("it is empty")
        return state

    def _decode(self, text: bytes) -> _Line:
        try:
            line = _DECODER.decode(text)
        except msgspec.ValidationError:
            self._check_version(msgspec.json.decode(text, type=_AnyLine).version)
            raise
        self._check_version(line.version)
        return line

    def _check_version(self, version: int) -> None:
        if version > VERSION:
            raise UserError(
                f"{self.folder.relative(self.folder.journal)} was written by a newer loop-engineer (format {version}; "
                f"this one reads up to {VERSION}). Upgrade loop-engineer to open it."
            )

    def _damaged(self, cause: str) -> UserError:
        path = self.folder.relative(self.folder.journal)
        return UserError(f"{path} is damaged ({cause}). Restore it, or delete the loop's folder and start a new loop.")


def gone(folder: Folder) -> UserError:
    rescue = ""
    if (folder.store / "git/index").exists():  # as after `git clean -fd` on a loop of the first release
        command = ["git", f"--git-dir={folder.store / 'git'}", "--work-tree=.", "checkout-index", "--all", "--quiet"]
        rescue = f" If files of yours went with it, run `{shlex.join(command)}` at the repository's top."
    return UserError(
        f"The loop {folder.id} is gone: {folder.relative(folder.journal)} no longer exists. Nothing vouches for the "
        f"files that it left. Start a new loop with `loop-engineer init`.{rescue}"
    )


def ended(folder: Folder) -> Callable[[], bool]:
    """Asks whether the loop has ended. The journal is folded only when it has grown."""
    seen, over = 0, False

    def ask() -> bool:
        nonlocal seen, over
        if seen != (seen := folder.journal.stat().st_size if folder.journal.exists() else -1):
            over = bool(Journal(folder).state.outcome)
        return over

    return ask


def _encode(events: list[Event], at: float) -> bytes:
    return msgspec.json.encode(_Line(VERSION, round(at, 3), events)) + b"\n"


@contextmanager
def opened(folder: Folder) -> Iterator[Journal]:
    if not folder.journal.exists():
        Journal(folder)  # says so; taking the lock would make `loop-stack/` again
    with locked(folder.runtime("lock")):
        yield Journal(folder)
