"""Make the loop's commits, and see that what leaves its folder still passes the checks."""

import filecmp
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from loop_engineer.base.errors import UserError, explained
from loop_engineer.base.templates import line
from loop_engineer.checks import regressions
from loop_engineer.engine import events as e
from loop_engineer.engine import measure
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import Commit, Problem, Snapshot, Write
from loop_engineer.gates import measurement
from loop_engineer.gates.cross_runs import in_copy, run_in
from loop_engineer.gates.run import check_runner
from loop_engineer.git import changes, clones, commits, committed, dependencies, messages, scratch, snapshots
from loop_engineer.git.merge import Entries
from loop_engineer.git.sandboxes import sandbox_of
from loop_engineer.git.snapshot_store import Store, store_of
from loop_engineer.git.snapshots import look
from loop_engineer.store.paths import Folder

Stopped = Callable[[], bool]
_TYPES = {"build": "feat", "patch": "fix", "research": "docs", "audit": "docs"}


def commit_task(folder: Folder, state: State, task: Task, stopped: Stopped) -> list[e.Event]:
    """It builds on the earlier groups, so it takes along whatever of theirs could not be committed."""
    store = store_of(folder, state)
    before = look(store, state.snapshot)
    earlier = [one for one in state.tasks.values() if one.plan.group < task.plan.group and one.commit]
    tasks = [*(one for one in earlier if one.commit and one.commit.problem), task]
    writes = [write for one in tasks for write in one.writes]
    formatted = (state.check_outputs - state.unowned - set(before.changed)).intersection(task.files)
    writes += [Write(task.writes[-1].after, state.tree, tuple(sorted(formatted)))] if formatted else []
    writes += [one.tick for one in tasks if one.tick and not _uncommitted_lists(store, state)]
    proposed = next((one.commit_message for one in reversed(state.writings(task.id)) if one.commit_message), "")
    refused = any("commit" in failure.reminders for failure in task.failures)
    typed = messages.is_conventional(messages.recent(store.project)) or (refused and not proposed)
    text = proposed or line(task.plan.title)
    text += "".join(f"\n\nWith: {line(one.plan.title)}" for one in tasks[:-1])
    trailers = [f"{state.id}/{one.id} {state.uid}" for one in tasks]
    message = messages.compose(text, _TYPES[state.settings.mode] if typed else None, trailers)
    made = commits.commit(store, _order(folder, state, writes, message, stopped), before.snapshot)
    by_hooks = look(store, before.snapshot, "checks")
    facts: list[e.Event] = [before, by_hooks, *_published(store, state)]
    if made.sha and (inner := commits.in_submodules(store, task.files)):
        facts.append(e.Warned(f"Not committed, since they lie in a submodule: {regressions.named(inner)}", "commits"))
    return [*facts, *(e.Committed(one.id, made) for one in (tasks if made.sha else [task]))]


def deliver(folder: Folder, state: State, stopped: Stopped) -> list[e.Event]:
    store = store_of(folder, state)
    if (before := look(store, state.snapshot)).changed:
        return [before]  # so the final gate runs again
    change = changes.at(store, state, before.snapshot, state.wanted)
    made, facts = None, [before]
    if state.worktree and state.settings.git:
        made = _commit_the_rest(folder, state, change, before.snapshot, stopped)
        facts.append(look(store, before.snapshot, "checks"))
    ignored = _ignored_work(store, state, but=() if state.settings.git else change.named)
    lacks = _not_committed(store, state, before.snapshot, facts[-1]) if state.settings.git else {}
    more: list[e.Event] = [*_published(store, state)]
    if made and made.problem:
        more.append(e.Warned(f"The rest was not committed: {made.problem}. To do that: `{made.command}`", "commits"))
    caveat = None
    if ignored or lacks.keys() - (state.check_outputs - store.entries(change.after, lacks).keys()):
        try:
            with explained():
                caveat = _trial(folder, state, before.snapshot, lacks, ignored, stopped)
        except UserError as error:
            caveat = f"it could not be established that the checks pass outside the loop's folder ({error})"
    return [*facts, *more, e.Delivered(caveat or _installed(store, state), made)]


def _order(folder: Folder, state: State, writes: Sequence[Write], message: str, stopped: Stopped) -> commits.Order:
    branch = state.worktree.branch if state.worktree else state.settings.branch
    return commits.Order(
        writes, message, branch, state.settings.check_timeout, stopped, sandbox=sandbox_of(folder, state)
    )


def _uncommitted_lists(store: Store, state: State) -> set[str]:
    """Where the user has not committed their task list, its ticks are not committed either."""
    assert state.first
    return state.ticked_files - committed.as_committed(store, state.first.tree, state.first.head, state.ticked_files)


def _published(store: Store, state: State) -> Iterator[e.Event]:
    if not (own := state.worktree):
        return
    assert store.origin
    if problem := clones.publish(Path(own.top), store.origin, own.branch):
        yield e.Warned(f"Your branch {own.branch} lacks the latest commits of {own.top}: {problem}", "commits")


def _commit_the_rest(folder: Folder, state: State, change: changes.Change, now: Snapshot, stopped: Stopped) -> Commit:
    """What no one task owns, what a check rebuilt, and what is too large for a snapshot."""
    store = store_of(folder, state)
    paths = set(store.changed(change.before, change.after)) - _uncommitted_lists(store, state)
    bases = dict.fromkeys(
        paths - (state.ticked_files and state.ticked_files - commits.uncommitted(store)), change.before
    )
    for task in sorted(state.tasks.values(), key=lambda task: task.plan.group):
        if task.commit and not task.commit.problem:
            bases |= {path: task.writes[-1].after for path in task.files if path in bases}
    if strays := _strays(store, state, now):
        held = committed.checked_out(store, committed.entries(store, now.head, strays))
        bases |= dict.fromkeys(strays, store.amended(now.tree, dict.fromkeys(strays) | held))
    writes = [Write(base, now.tree, tuple(p for p in bases if bases[p] == base)) for base in set(bases.values())]
    kind = "chore" if messages.is_conventional(messages.recent(store.project)) else None
    trailer = f"{state.id}/rest-{len(state.gates)} {state.uid}"
    order = _order(folder, state, writes, messages.compose("Add the remaining changes", kind, [trailer]), stopped)
    large = commits.uncommitted(store).intersection(change.named) if change.named else ()
    return commits.commit(store, order._replace(large=large), now)


def _strays(store: Store, state: State, now: Snapshot) -> set[str]:
    """Files of which the branch has a version that is gone again, such as one that a dropped task's agent committed."""
    assert state.worktree
    base, paths = state.worktree.base, commits.uncommitted(store)
    paths = committed.as_committed(store, state.origin, base, paths - commits.in_submodules(store, paths))
    before, held = (committed.entries(store, commit, paths) for commit in (base, now.head))
    return {path for path in paths - set(now.left_out) if before.get(path) != held.get(path)}


def _not_committed(store: Store, state: State, checked: Snapshot, latest: e.SnapshotTaken) -> Entries:
    """Where HEAD differs from what was checked, with what a clone would have."""
    assert state.first
    head, paths = latest.snapshot.head, commits.uncommitted(store).union(latest.changed, state.files, state.unowned)
    inner = commits.in_submodules(store, paths)
    paths -= inner.union(checked.left_out) | committed.as_committed(store, checked.tree, head, paths - inner)
    held = committed.checked_out(store, committed.entries(store, head, paths))
    return dict.fromkeys(paths | inner) | held | store.entries(state.first.tree, inner)


def _ignored_work(store: Store, state: State, but: Collection[str]) -> list[str]:
    """What the loop changed and no snapshot holds, by the names from the store's root."""
    by_a_step = _written_by_a_step(state)
    delivered = {store.file(path) for path in (*but, *(state.snapshot.left_out if state.snapshot else ()))}
    inherited = state.worktree and state.worktree.inherited
    taken_over, found = {store.file(path) for path in (inherited.named if inherited else ())}, []
    for name in snapshots.left_out(store, folded=False):
        file = store.root / name
        if set(Path(name).parts).isdisjoint(dependencies.FOLDERS) and file.is_file():
            found += [name] if by_a_step(file) or file in taken_over else []
    if state.worktree:
        found += [name for name in snapshots.left_out(store) if scratch.is_empty_folder(store.root / name)]
        for name, theirs in _supplied(store, state).items():
            ours = store.root / name
            found += [] if ours.is_file() and filecmp.cmp(ours, theirs) else [name]
    return [name for name in dict.fromkeys(found) if store.root / name not in delivered]


def _supplied(store: Store, state: State) -> dict[str, Path]:
    """The user's ignored files of which the worktree got copies, by their names from the store's root."""
    if not (state.worktree and store.origin):
        return {}
    home = store._replace(project=store.origin)
    files = (home.file(path) for path in state.worktree.supplied)
    small = (file for file in files if file.is_file() and file.stat().st_size <= snapshots.MAX_FILE)
    return {Path(os.path.relpath(file, home.root)).as_posix(): file for file in small}


def _trial(
    folder: Folder, state: State, checked: Snapshot, lacks: Entries, ignored: list[str], stopped: Stopped
) -> str | None:
    """Run the checks without what stays behind. If one fails, run it with that too, since the copy may be to blame."""
    assert state.final_gate
    passed = {run.command for run in state.final_gate.runs if run.status == "passed"}
    checks, goal = [check for check in state.checks if check.label in passed], state.settings.measure
    if not checks and not goal:
        return None
    store = store_of(folder, state)
    scratch.remove(folder)  # what earlier runs built there would stand in for what is missing
    copy = scratch.Scratch(folder, store)
    copy.prepare(checked.tree)
    copy.drop(ignored)
    copy.put({name: file for name, file in _supplied(store, state).items() if name in ignored})
    copy.check_out(tree := store.amended(checked.tree, lacks))
    runner = replace(check_runner(folder, state, tree, stopped), label=f"delivery-{len(state.gates):03}")
    runs = [run_in(copy, replace(runner, runs=number), check) for number, check in enumerate(checks)]
    where = "a fresh clone of its commits" if state.settings.git else "your checkout after `apply`"
    names = regressions.named([*lacks, *ignored])
    if not (failed := [(check, run) for check, run in zip(checks, runs, strict=True) if run.status != "passed"]):
        if not goal or not state.baseline:
            return None
        samples = measurement.take(
            folder, in_copy(copy, runner, goal.command), copy.moved(goal.command), state.baseline.samples
        )
        if isinstance(samples, Problem):
            return f"it could not be established that the target is met in {where}, which lacks changes to {names}"
        number = measure.shown(measure.value(samples))
        return (
            None
            if measure.meets(state, samples)
            else f"the number is {number} in {where}, which lacks changes to {names}"
        )
    check, run = failed[0]
    copy.check_out(checked.tree)
    copy.drop(ignored)
    copy.copy(ignored)
    again = [
        run_in(copy, replace(runner, tree=checked.tree, runs=len(checks) + n), one)
        for n, one in enumerate(checks[: checks.index(check) + 1])
    ]
    if again[-1].status != "passed":
        return f"it could not be established that `{check.label}` passes in {where}, which lacks changes to {names}"
    return f"`{check.label}` fails in {where}, which lacks changes to {names} (see {run.log})"


def _installed(store: Store, state: State) -> str | None:
    """Packages that an agent installed or edited in the worktree stay there."""
    if not (state.worktree and store.origin):
        return None
    since = min(one.opened for one in state.steps.values())
    folders = dependencies.among(store.root, snapshots.left_out(store))
    manifests = [path for path in state.files if dependencies.is_manifest(path)]
    if manifests and (newer := [name for name in folders if dependencies.stamp(store.root / name) / 1e9 > since]):
        changed = f"{regressions.named(manifests)} and {regressions.named(newer)}"
        return f"it changed {changed}, so install the dependencies again"
    users, by_a_step = store._replace(project=store.origin).root, _written_by_a_step(state)
    for folder in (name for name in folders if (users / name).is_dir()):
        for file in filter(by_a_step, dependencies.sources(store.root / folder)):
            name = file.relative_to(store.root)
            if file.is_file() and not ((users / name).is_file() and filecmp.cmp(file, users / name)):
                return f"it changed installed code, such as {name.as_posix()}, which is not delivered"
    return None


def _written_by_a_step(state: State) -> Callable[[Path], bool]:
    spans = [(one.opened, (one.closed or state.updated) + 0.01) for one in state.steps.values() if one.step.writes]

    def is_so(file: Path) -> bool:
        at = changes.written_at(file)
        return any(start <= at <= end for start, end in spans)

    return is_so
