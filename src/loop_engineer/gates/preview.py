"""What the guard would say to a worker's files as they stand. It records nothing and runs no check."""

import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from loop_engineer.engine import changed_tests
from loop_engineer.engine.ownership import matches
from loop_engineer.engine.state import State, Task
from loop_engineer.gates import tampering
from loop_engineer.gates.classify import classify
from loop_engineer.gates.run import check_runner
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.git.snapshots import look
from loop_engineer.store.paths import Folder


class Foreseen(Struct):
    test: str
    kind: str
    what: str
    was_failing: bool
    needs: list[str]  # of: declaration, ruling, user
    unless: str | None  # what the runs may show, so that it needs nothing


_UNLESS = {
    **dict.fromkeys(("edited", "doubt"), "its old form passes on your code"),
    **dict.fromkeys(("skipped", "selection"), "every test still runs here"),
    "moved": "its old form passes on your code",
}


def preview(folder: Folder, state: State, task: Task) -> list[Foreseen]:
    real = store_of(folder, state)
    with tempfile.TemporaryDirectory(prefix="loop-engineer-") as name:  # a worker's sandbox may not write to the store
        store = real._replace(path=Path(shutil.copytree(real.path, Path(name, "git"))))
        seen = look(store, state.snapshot)
        beside = [other.plan for other in state.tasks.values() if other.state == "running" and other is not task]
        theirs = [pattern for plan in beside for pattern in (*plan.paths, *plan.may_change_tests)]
        bases = {path: state.tree for path in seen.changed if not matches(theirs, path)} | task.touched
        runner = check_runner(folder, state, seen.snapshot.tree)
        runs = tampering.runs_before(runner, state, task)
        found = tampering.read(store, runner, state, bases, runs.before, state.check_outputs)
        measured = tampering.of_measure(store, runner, state, bases, state.check_outputs)
    effects = {change.test: change.effect for change in found.changes}
    foreseen = []
    for change in (*classify(found, runs), *measured):
        needs = changed_tests.needs(state, task, change)
        wanted = [name for name in ("declaration", "ruling", "user") if getattr(needs, name)]
        unless = _UNLESS.get(effects.get(change.test, "") if change not in measured else "") if wanted else None
        foreseen.append(Foreseen(change.test, change.kind, change.what, change.failing, wanted, unless))
    return foreseen
