"""Where things are under `loop-stack/`."""

import os
from pathlib import Path
from typing import NamedTuple

from loop_engineer.engine.types import Step

# Set for every provider call: the loop, which silences our stop hook and refuses the user's commands; and its project.
WORKER, WORKERS_PROJECT = "LOOP_ENGINEER_WORKER", "LOOP_ENGINEER_PROJECT"
STACK = "loop-stack"
DONE = "_DONE"
JOURNAL = "journal.jsonl"


def shared(root: Path) -> Path:
    return root / STACK / ".global"


def runtime(root: Path) -> Path:
    """Locks and the like. They sit outside the loops' folders, which are renamed while others wait on them."""
    return shared(root) / ".store"


def holds_loop(path: Path | str) -> bool:
    return os.path.exists(os.path.join(path, JOURNAL)) or os.path.exists(os.path.join(path, ".store", JOURNAL))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return -1


class Folder(NamedTuple):
    root: Path  # the project
    id: str

    @property
    def path(self) -> Path:
        finished = self.root / STACK / f"{self.id}{DONE}"
        return finished if holds_loop(finished) else self.root / STACK / self.id

    @property
    def journal(self) -> Path:
        """Git can remove an ended loop's journal or put an older one back. Then the copy in `.store/` counts."""
        seen, kept = (path := self.path) / JOURNAL, path / ".store" / JOURNAL
        return kept if _size(kept) > _size(seen) else seen

    @property
    def store(self) -> Path:
        return self.path / ".store"

    def runtime(self, kind: str) -> Path:
        return runtime(self.root) / f"{self.id}.{kind}"

    def step_file(self, step: Step, suffix: str) -> Path:
        return self.path / "steps" / f"{step.id:03}-{step.role}{suffix}"

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()
