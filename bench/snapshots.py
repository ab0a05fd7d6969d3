"""Snapshots of a repository of 50,000 files, against `git status`."""

import random
import statistics
import time

from scripted import Project

from loop_engineer.git import snapshots
from loop_engineer.git.snapshot_store import Store

FILES = 50_000
PAIRS = 9


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def measure(folder):
    random.seed(1)
    project = Project(folder / "project", folder / "home")
    project.write({f"d{n % 50}/e{n % 1000}/f{n}.txt": random.randbytes(500).hex() for n in range(FILES)})
    time.sleep(2)  # git reads a file again for as long as it is as young as the index
    project.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "gc.auto", "GIT_CONFIG_VALUE_0": "0"}
    project.commit_all()
    store = Store(project.root, folder / "store/git")
    yield "First snapshot", seconds(lambda: snapshots.take(store)), None, " s"
    yield "Objects in the repository", megabytes(project.root / ".git/objects"), None, " MB"
    yield "Objects in the store", megabytes(store.path / "objects"), 1, " MB"
    for label, edits in (("no change", 0), ("ten files changed", 10)):
        ratios = []
        for _ in range(PAIRS):
            project.write({f"d{n}/e{n}/f{n}.txt": random.randbytes(500).hex() for n in range(edits)})
            ratios.append(
                seconds(lambda: snapshots.take(store)) / seconds(lambda: project.git("status", "--porcelain"))
            )
        yield f"Repeat snapshot over `git status`, {label}", statistics.median(ratios), 3, "×"
