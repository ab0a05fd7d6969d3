"""The files in which hooks leave per-test results: one for each runner that a check starts.

A hook creates `RUN-ANYTHING.json`, empty, in the folder that RESULTS names when its runner starts, and fills it with a
list of `Row`s when the runner has finished. It deletes the file if it has nothing to say. In between it hides RESULTS,
and takes what ADDED lists back out of the environment, so that a runner which a test starts records nothing.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from loop_engineer.checks.cases import Case, Cases, Root, Status, merge

PREFIX = "loop-engineer-results-"  # of the folder
RESULTS = "LOOP_ENGINEER_RESULTS"
ADDED = "LOOP_ENGINEER_ADDED"  # JSON: for each variable, the text that we put into it


class Row(NamedTuple):
    path: str  # absolute, or empty
    name: str  # within the file; empty for the file as a whole
    status: Status
    failure: str = ""


class Recorded(NamedTuple):
    cases: Cases | None
    runs: int
    unfinished: bool


def read(folder: Path, project: Path) -> Recorded:
    paths, root = sorted(folder.glob("*.json")), Root(project)
    try:
        recordings = [[Row(*row) for row in json.loads(path.read_bytes())] for path in paths]
    except ValueError:
        return Recorded(None, 0, unfinished=True)
    cases = merge(pair for rows in recordings for pair in _cases(rows, root)) if paths else None
    return Recorded(cases, len({path.name.split("-")[0] for path in paths}), unfinished=False)


def without_hooks(env: Mapping[str, str]) -> dict[str, str]:
    clean = {name: value for name, value in env.items() if name not in (RESULTS, ADDED)}
    for name, piece in json.loads(env.get(ADDED, "{}")).items():
        if value := clean.pop(name, "").replace(piece, ""):
            clean[name] = value
    return clean


def _cases(rows: list[Row], root: Root) -> Iterator[tuple[str, Case]]:
    """Most runners let two tests share a name. The second is `name[2]`."""
    seen: Counter[str] = Counter()
    files = {path: root.file(path) for path in {row.path for row in rows}}
    for row in rows:
        file = files[row.path]
        name = root.text("::".join(filter(None, [file or Path(row.path).name, row.name])))
        seen[name] += 1
        suffix = f"[{seen[name]}]" if row.name and seen[name] > 1 else ""
        failure = root.message(row.failure) if row.status in ("failed", "uncollected") else ""
        yield name + suffix, Case(row.status, root.text(file), failure)
