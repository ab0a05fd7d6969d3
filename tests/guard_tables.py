"""Put one change to the test guard, with no loop around it and no run across the change."""

from typing import NamedTuple

from loop_engineer.checks.cases import Case
from loop_engineer.checks.results import Results
from loop_engineer.engine.types import CheckRun
from loop_engineer.gates.classify import Runs, classify
from loop_engineer.testguard import changes


class Judged(NamedTuple):
    faults: list[str]  # changes that need somebody's word
    notes: list[str]
    paths: set[str]
    effects: set[str]  # as the files show them


def judge(before, after, *, checks=("pytest",), failing=False, failures=""):
    """`after` holds the changed files, None for a deleted one. `failing`: the check was red, or these tests were."""

    def read(path, files=before):
        return None if files.get(path) is None else files[path].encode()

    def load(paths):
        return {path: changes.Edit(read(path), read(path, after)) for path in paths}

    found = changes.find(after.keys(), load, changes.Before(checks, read, bool(before), failures))
    cases = (
        {"check": {id: Case(status, id.split("::")[0]) for id, status in failing.items()}}
        if isinstance(failing, dict)
        else {}
    )
    run = CheckRun("check", "failed" if failing else "passed")
    judged = classify(found, Runs(Results({"check": run}, cases)))
    faults, notes = ([one for one in judged if (one.kind == "kept") == kept] for kept in (False, True))
    texts = ([f"{one.test} {one.what}" for one in some] for some in (faults, notes))
    return Judged(*texts, {one.path for one in faults}, {one.effect for one in found.changes})


def edited(text, old, new):
    """An empty `old` appends."""
    assert not old or old in text, old
    return text.replace(old, new, 1) if old else text + new
