"""Put one change to the test guard, with no loop around it."""

from loop_engineer.testguard import verdict
from loop_engineer.testguard.failing import Failing


def judge(before, after, *, checks=("pytest",), allowed=(), failing=""):
    """`after` holds the changed files, None for a deleted one. `failing` is the output of a check that was red."""

    def read(path, files=before):
        return None if files.get(path) is None else files[path].encode()

    def load(paths):
        return {path: verdict.Edit(read(path), read(path, after)) for path in paths}

    red = Failing([(None, failing)] if failing else [], lambda path: "")
    return verdict.judge(after.keys(), load, allowed, verdict.Setting(checks, read, bool(before), red))


def edited(text, old, new):
    """An empty `old` appends."""
    assert not old or old in text, old
    return text.replace(old, new, 1) if old else text + new
