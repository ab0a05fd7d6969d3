"""When a loop halts for its owner, or warns them: lost work, another branch, tests that no task changed."""

from collections.abc import Iterator

from loop_engineer.engine import events as e
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Snapshot


def after_wave(state: State, before: Snapshot, wave: e.WaveClosed) -> Iterator[e.Event]:
    after, halts = wave.snapshot, []
    if moved := bool(before.branch) and after.branch != before.branch:
        halts.append(f"The branch changed from {before.branch} to {after.branch or 'none'} during a step.")
    if back := sorted(path for paths in wave.put_back.values() for path in paths):
        yield e.Warned(
            f"A step undid uncommitted work in the worktree. It was put back: {', '.join(back[:5])}", "lost work"
        )
    if wave.undone:
        names = ", ".join(wave.undone.paths[:5])
        yield e.Warned(
            f"Files changed while no step was to write ({names}). That is undone, and kept in {wave.undone.patch}.",
            "files",
        )
    if wave.dropped:
        text = f"A task undid uncommitted work of yours on purpose, and so will `apply`: {', '.join(wave.dropped[:5])}"
        yield e.Warned(text, "lost work")
    for lost in wave.lost:
        where = f"({', '.join(lost.paths[:5])}). `git apply {lost.patch}` brings it back."
        if lost.partly:
            text = (
                f"Uncommitted lines were replaced during a step ({', '.join(lost.paths[:5])}). {lost.patch} has them."
            )
            yield e.Warned(text, "files")
        # What a task was asked to fix may be an uncommitted edit, and what changed under a check its litter.
        elif state.check_outputs.union(lost.listed).issuperset(lost.paths):
            yield e.Warned(f"A step undid an uncommitted change, perhaps on purpose {where}", "lost work")
        else:
            halts.append(f"Uncommitted work vanished during a step {where}")
            yield e.Warned(halts[-1], "lost work")  # so that the report still names the copy after a resume
    if halts:
        yield e.Halted(" ".join(halts), kind="branch" if moved else "lost work")
    elif after.head != before.head:
        made = "; ".join(wave.commits) or f"HEAD moved from {before.head} to {after.head}"
        yield e.Warned(f"Commits that the loop did not make were left as they are: {made}", "commits")


def asks_about_tests(state: State) -> bool:
    """Only a person can tell whose such a change is. No task is sent to undo it, since it may be the user's work."""
    return bool(state.checks or state.settings.measure) and state.all_verified


def after_unowned_test_changes(state: State, found: e.UnownedTestChanges) -> Iterator[e.Event]:
    label = "Changed by no task, and put to you" if asks_about_tests(state) else "Changed by no task"
    yield from (e.Warned(f"{label}: {text}", "tests") for text in found.changes)
    if asks_about_tests(state):
        yield e.Halted(
            f"A test or check was changed while no task was writing: {'; '.join(found.changes[:3])}. "
            "If that was you, resume, and the loop goes on with it. If not, undo it, then resume.",
            found.paths,
            "tests",
        )
