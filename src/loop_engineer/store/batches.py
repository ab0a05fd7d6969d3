"""A batch on disk: which loop has which ticket, and what its loops share. How each stands is in its own journal."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.events import RunConfigured
from loop_engineer.engine.settings import Item, Settings
from loop_engineer.store.paths import STACK, Folder

VERSION = 1


class Ticket(Struct, omit_defaults=True):
    item: Item
    loop: str | None = None
    problem: str | None = None  # with starting its loop, or with its pull request
    first_title: str | None = None  # the one that its loop began with, if it has changed since


class Record(Struct):
    version: int
    key: str  # the source and the base, as they were named
    settings: Settings  # for each new loop. Its goal is what the user said for all of them
    run: RunConfigured
    tickets: list[Ticket]
    earlier: list[Ticket]  # those of other runs that this one does not take
    jobs: int
    max_minutes: float
    max_cost: float
    pr: bool
    warnings: list[str]  # for each report
    seconds: float = 0
    reason: str | None = None  # why it stopped with tickets left
    conflicts: list[tuple[str, str]] = []  # of branches
    finished: bool = False


class Batch(NamedTuple):
    root: Path
    id: str

    @property
    def path(self) -> Path:
        return self.root / STACK / ".batches" / self.id

    def runtime(self, kind: str) -> Path:
        return Folder(self.root, self.id).runtime(kind)

    @property
    def exists(self) -> bool:
        return Path(self.id).name == self.id and (self.path / "batch.json").is_file()

    def load(self) -> Record:
        try:
            return msgspec.json.decode((path := self.path / "batch.json").read_bytes(), type=Record)
        except msgspec.DecodeError as error:
            raise UserError(f"{path} is damaged, or from a newer loop-engineer ({error}).") from error

    def save(self, record: Record) -> None:
        files.write(self.path / "batch.json", msgspec.json.encode(record))

    def book(self, loop: str, dollars: float) -> None:
        files.write(self.path / "cost" / loop, str(dollars))

    @property
    def cost(self) -> float:
        return sum(float(path.read_text("utf-8")) for path in self.path.glob("cost/[!.]*"))

    def pause(self, spec: str, seconds: float) -> None:
        files.write(self._pause(spec), str(time.time() + seconds))

    def paused_for(self, spec: str) -> float:
        with suppress(FileNotFoundError):
            return float(self._pause(spec).read_text("utf-8")) - time.time()
        return 0

    def _pause(self, spec: str) -> Path:
        return self.path / "stops" / hashlib.sha256(spec.encode()).hexdigest()[:16]

    def halt(self, reason: str) -> None:
        """No further loop is to start in this run."""
        files.write(self.path / "stops/halt", reason)

    @property
    def halted(self) -> str | None:
        return path.read_text("utf-8") if (path := self.path / "stops/halt").exists() else None


def of(root: Path) -> list[Batch]:
    return [Batch(root, path.parent.name) for path in sorted((root / STACK).glob(".batches/*/batch.json"))]


def holding(folder: Folder, settings: Settings) -> Batch | None:
    batch = Batch(folder.root, settings.backlog.batch) if settings.backlog and settings.backlog.batch else None
    return batch if batch and batch.exists else None
