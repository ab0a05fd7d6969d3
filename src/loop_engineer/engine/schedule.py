"""Decide a loop's next move from its state."""

from msgspec import Struct

from loop_engineer.engine import events as e
from loop_engineer.engine import items, measure, stages
from loop_engineer.engine.modes import Stage
from loop_engineer.engine.outcome import caveats
from loop_engineer.engine.ownership import overlap
from loop_engineer.engine.results import Texts
from loop_engineer.engine.settings import MAX_TRIES, Outcome
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import GateKind, Step

DEFAULT_WIDTH = 4


class _Move(Struct, frozen=True, tag=True):
    pass


class Record(_Move, frozen=True):
    """Decisions that need nothing from outside."""

    events: tuple[e.Event, ...]


class Wait(_Move, frozen=True):
    """For an agent; or for good, once the loop has ended."""


class TakeSnapshot(_Move, frozen=True):
    pass


class CloseWave(_Move, frozen=True):
    pass


class Share(_Move, frozen=True):
    """Write learnings and the tool guide to `.global/`."""


class RunGate(_Move, frozen=True):
    kind: GateKind
    tasks: Texts = ()


class Revert(_Move, frozen=True):
    task: str


class Restore(_Move, frozen=True):
    """Bring back the work that was kept aside while its task waited for the user."""

    task: str


class Tick(_Move, frozen=True):
    tasks: Texts


class MakeCommit(_Move, frozen=True):
    task: str


class Deliver(_Move, frozen=True):
    """See that what leaves the loop's folder is what the final gate checked."""


Effect = Deliver | TakeSnapshot | CloseWave | Share | RunGate | Revert | Restore | Tick | MakeCommit
Move = Record | Wait | Effect
Wanted = tuple[Stage, str | None, int]  # stage, task, index


def next_move(state: State, width: int = DEFAULT_WIDTH, *, fresh: bool = True) -> Move:
    """`width` is how many agents the host runs at once. `fresh`: the latest snapshot is from just now."""
    if state.outcome or state.open_steps:
        return Wait()
    if state.wave:
        return CloseWave()
    if state.unshared:
        return Share()
    halt = _ended("blocked", state.halt) if state.halt else None
    move = (
        halt
        or _upkeep(state)
        or _number(state)
        or _start(state, width)
        or _tasks(state, width)
        or _finish(state, width)
    )
    # A change since the last snapshot may call for another move.
    final = isinstance(move, Record) and isinstance(move.events[0], e.WaveOpened | e.Ended)
    return TakeSnapshot() if not fresh and (final or isinstance(move, Revert | Restore | Tick)) else move


def _ended(outcome: Outcome, reason: str) -> Record:
    return Record((e.Ended(outcome, reason),))


def _upkeep(state: State) -> Move | None:
    if state.baseline is None:
        return RunGate("baseline")
    ticks = state.settings.backlog and state.settings.backlog.ticks
    unticked = tuple(t.id for t in state.wanted if ticks and t.state == "verified" and t.plan.items and not t.ticked)
    for task in state.tasks.values():
        if task.revert_due:
            return Revert(task.id)
        if task.id in unticked:  # each commit has its own ticks
            return Tick((task.id,) if state.settings.git else unticked)
        if task.state == "verified" and state.settings.git and (task.files or task.tick) and not task.commit:
            return MakeCommit(task.id)
    for group in sorted({task.plan.group for task in state.tasks.values()} - state.closed_groups):
        if not any(task.unfinished for task in state.tasks.values() if task.plan.group == group):
            return Record(_close_group(state, group))
    return None


def _close_group(state: State, group: int) -> tuple[e.Event, ...]:
    if state.settings.depth == "full":
        return (e.GroupClosed(group),)
    verified = [task.id for task in state.tasks.values() if task.plan.group == group and task.state == "verified"]
    learnings = tuple(text for id in verified for result in state.writings(id) for text in result.learnings)
    return e.GroupClosed(group), e.Learned(learnings, learnings)


def _number(state: State) -> Move | None:
    """The two ends that only a measured goal has."""
    if not (goal := state.settings.measure) or not state.baseline or state.to_revise or state.open_questions:
        return None
    if not measure.is_due(state):
        if state.steps or state.tasks or any(run.status != "passed" for run in state.baseline.runs):
            return None
        now = measure.shown(measure.value(state.best))
        return _ended("done", f"The target {goal.target} is met already: the number is {now}. Nothing was changed.")
    if state.fruitless < measure.MAX_FRUITLESS and not state.out_of_ideas:
        return None
    why = (
        "The planner has no further idea" if state.out_of_ideas else f"{state.fruitless} tasks in a row brought nothing"
    )
    return _end(state, "partial", f"{measure.standing(state)} {why}. The best result is in place.")


def _start(state: State, width: int) -> Move | None:
    if state.plan_question:
        return _waits_for_user(state)
    due_anyway = not any(task.unfinished for task in state.tasks.values()) and (
        items.unplanned(state) or (measure.is_due(state) and not state.open_questions)
    )
    if not (state.plan_due or due_anyway) or any(
        task.state == "running" and task.stage in stages.JUDGING for task in state.wanted
    ):
        return None
    steps = stages.start_up(state.settings, len(state.research_asked))
    opened = {(progress.step.stage, progress.step.index) for progress in state.steps.values()}
    due: list[Wanted] = [(stage, None, n) for stage, n in steps if (stage, n) not in opened]
    return _out_of_turns(state) or _wave(state, due[:width] or [("plan", None, 0)], width)


def _tasks(state: State, width: int) -> Move | None:
    unfinished = [task for task in state.tasks.values() if task.unfinished]
    if not unfinished:
        return None
    batch = [task for task in unfinished if task.state == "running"]
    reference = RunGate("reference") if state.reference_stale else None
    if not batch:
        works = min(unfinished, key=lambda task: task.plan.group).stage != "gate"  # approved work needs no turn
        return reference or (_out_of_turns(state) if works else None) or _batch(state, unfinished, width)
    if aside := next((task for task in batch if task.kept_aside), None):
        return reference or Restore(aside.id)
    if stale := [task for task in batch if task.stale and task.stage in stages.REVIEWS]:
        if restless := next((task for task in stale if task.invalidations >= MAX_TRIES), None):
            return _ended("blocked", f"The files of {restless.id} keep changing. Stop what writes them, then resume.")
        return Record(
            tuple(event for task in stale for event in (e.ReviewInvalidated(task.id), e.Moved(task.id, "gate")))
        )
    stage = next(stage for stage in stages.PRIORITY if any(task.stage == stage for task in batch))
    ids = tuple(task.id for task in batch if task.stage == stage)
    if stage == "gate":
        return RunGate("task", ids)
    if stage in stages.STARTS_WORK:
        return reference or _out_of_turns(state) or _wave(state, [(stage, id, 0) for id in ids[:width]], width)
    indexes = range(state.settings.reviewers)
    return _wave(state, [(stage, id, index) for id in ids[:width] for index in indexes], width)


def _batch(state: State, unfinished: list[Task], width: int) -> Record:
    group = min(task.plan.group for task in unfinished)
    first, *others = (task for task in unfinished if task.plan.group == group)
    batch = [first]
    for task in others:
        if len(batch) < width and not any(_clash(state, task, other) for other in batch):
            batch.append(task)
    moves = [e.Moved(task.id, stages.of_task(state.settings, task.plan)[0]) for task in batch if task.stage is None]
    return Record((e.Batched(tuple(task.id for task in batch)), *moves))


def _clash(state: State, first: Task, second: Task) -> bool:
    if not state.mode.writes:
        return False
    a, b = (task.plan.paths and task.plan.paths + task.plan.may_change_tests for task in (first, second))
    return first.serial or second.serial or bool(state.settings.measure) or overlap(a, b)


def _finish(state: State, width: int) -> Move:
    if state.open_questions:
        return _waits_for_user(state)
    if state.final_failure:
        what = "checks still fail" if state.final_failure.by == "gate" else "review still fails"
        old = all(problem.old for problem in state.final_failure.problems)
        hint = " That failed before the loop too; if it may go on failing, use --allow-old-failures." if old else ""
        return _end(state, "partial", f"The final {what}: {state.final_failure.problems[0].text}{'.' * old}{hint}")
    if state.final_gate is None:
        if state.rechecks > MAX_TRIES:
            return _ended("blocked", "Files keep changing after the final checks. Stop what writes them, then resume.")
        return RunGate("final")
    if missed := [task for task in state.wanted if task.state != "verified"]:
        first = next((task for task in missed if task.state == "skipped"), missed[0])
        count = f"{len(state.wanted) - len(missed)} of {len(state.wanted)} tasks verified"
        return _end(state, "partial", f"{count}. {first.id} was {first.state}: {first.reason}")
    if left := items.unfinished(state):
        return _end(state, "partial", f"These items need one that you dropped: {', '.join(left[:10])}.")
    if not state.reviewed:
        return _wave(state, [("final", None, index) for index in range(state.settings.reviewers)], width)
    if state.mode.writes and (state.settings.git or state.worktree) and not state.delivery:
        return Deliver()
    outcome: Outcome = "done"
    reason = "Every task is verified, and the checks and the final review pass."
    if why := "; ".join(caveats(state)):
        outcome, reason = "reviewed", f"Every task and the final review pass, but {why}: only a model vouches for that."
    elif any(run.status != "passed" for run in state.final_gate.runs):
        reason = "Every task and the final review pass, and only what failed before still fails."
    reason += f" {measure.standing(state)}" if state.settings.measure else ""
    if dropped := [task.id for task in state.tasks.values() if task.dropped_by_user]:
        reason += f" You dropped {', '.join(dropped)}."
    caveat = state.delivery and state.delivery.caveat
    return _end(state, outcome, f"{reason} But {caveat}." if caveat else reason)


def _waits_for_user(state: State) -> Move:
    asked = " ".join(f"{one.id}: {one.text}" for one in state.open_questions)
    return _end(state, "blocked", f"It waits for you. {asked}")


def _out_of_turns(state: State) -> Move | None:
    if state.turns < state.max_turns:
        return None
    return _end(state, "exhausted", f"The budget of {state.max_turns} turns is spent.")


def _end(state: State, outcome: Outcome, reason: str) -> Move:
    return _wave(state, [], 1) if state.to_remember else _ended(outcome, reason)


def _wave(state: State, wanted: list[Wanted], width: int) -> Record:
    """The memory-keeper rides along where there is room."""
    if state.to_remember and len(wanted) < width:
        wanted = [*wanted, ("remember", None, 0)]
    mode = state.settings.mode
    alone = _one_task_is_all(state)
    steps = (
        Step(
            id,
            stage,
            stages.role_of(stage, mode),
            task,
            index,
            stages.writes(stage, mode),
            whole=alone and stage == "verify",
        )
        for id, (stage, task, index) in enumerate(wanted, len(state.steps) + 1)
    )
    return Record((e.WaveOpened(tuple(steps)),))


def _one_task_is_all(state: State) -> bool:
    """Short of full depth, its verifier then gives the final review too."""
    if state.settings.depth == "full":
        return False
    if not state.settings.measure:
        return len(state.wanted) == 1 and not items.unplanned(state)
    gates = [task.gate for task in state.wanted if task.state in ("running", "verified")]
    return len(gates) == 1 and measure.meets(state, gates[0].samples if gates[0] else ())
