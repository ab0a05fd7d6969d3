"""A loop's history: its steps and gates in order of time, each task's share of them, and plain lines of progress."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.engine import measure
from loop_engineer.engine.liveness import Moment, is_stuck, run_state
from loop_engineer.engine.modes import Stage
from loop_engineer.engine.results import Audit, Texts, Verdict, Writing
from loop_engineer.engine.stages import STARTS_WORK
from loop_engineer.engine.state import Progress, State
from loop_engineer.engine.types import Gate

MAX_SUMMARY = 300
_SENDS_BACK = ("fail", "failed", "block", "blocked")

NoVerdict = Literal["running", "waiting", "stuck", "stopped", "interrupted", "no result", "answered"]
Word = NoVerdict | Literal["blocked", "clean", "warn", "block", "pass", "fail", "passed", "failed"]


class Entry(Struct, kw_only=True):
    key: str  # a step's number, or `g` and a gate's
    stage: Stage | Literal["baseline", "reference"]
    role: str  # `checks` for a gate
    tasks: Texts
    verdict: Word
    summary: str
    began: float
    ended: float | None
    provider: str | None = None
    model: str | None = None
    cost: float | None = None
    failing: int | None = None  # tests, where the checks count them
    checks: int = 0  # that a gate ran


def entries(state: State, now: Moment) -> list[Entry]:
    steps = [_step(state, progress, now) for progress in state.steps.values()]
    gates = [
        _gate(state, n, at, gate) for n, (at, gate) in enumerate(state.gates, 1) if gate.runs or gate.kind != "baseline"
    ]
    return sorted([*gates, *steps], key=lambda entry: entry.began)  # a gate shares its time with the steps it leads to


def rounds(timeline: list[Entry], task: str) -> Iterator[list[str]]:
    """The keys of a task's entries, split wherever its work was sent back."""
    keys: list[str] = []
    sent_back = False
    for entry in (entry for entry in timeline if task in entry.tasks):
        if sent_back and entry.stage in STARTS_WORK:
            yield keys
            keys, sent_back = [], False
        keys.append(entry.key)
        sent_back |= entry.verdict in _SENDS_BACK
    if keys:
        yield keys


def _step(state: State, progress: Progress, now: Moment) -> Entry:
    step, result = progress.step, progress.result
    costs = [usage.cost for usage in progress.usage if usage.cost is not None]
    verdict, ended = _verdict(state, progress, now), progress.closed or (state.ended if state.outcome else None)
    if verdict == "interrupted":
        ended = state.updated
    if verdict == "stopped" and progress.usage:  # the pause before a resume is not its time
        ended = progress.opened + sum(usage.seconds for usage in progress.usage)
    return Entry(
        key=str(step.id),
        stage=step.stage,
        role=step.role,
        tasks=(step.task,) if step.task else (),
        verdict=verdict,
        summary=_short(result.summary if result else progress.rejected or progress.note),
        began=progress.opened,
        ended=ended,
        provider=progress.provider,
        model=progress.model,
        cost=sum(costs) if costs else None,
    )


def _verdict(state: State, progress: Progress, now: Moment) -> Word:
    result = progress.result
    if isinstance(result, Audit | Verdict):
        return result.verdict
    if result:
        return "blocked" if isinstance(result, Writing) and result.status == "blocked" else "answered"
    if progress.rejected and progress.rejection != "stopped":
        return "no result"
    if progress.rejected or state.outcome:
        return "stopped"
    if run_state(state, now) == "interrupted" or (progress.provider and is_stuck(progress, now)):
        return "interrupted"
    if not progress.dispatched:
        return "waiting"
    return "stuck" if is_stuck(progress, now) else "running"


def problems(state: State, number: int) -> list[str]:
    """Of a gate, numbered from 1."""
    return [problem.text for problem in state.gates[number - 1][1].problems] or state.sent_back.get(number, [])


def _gate(state: State, number: int, at: float, gate: Gate) -> Entry:
    found = problems(state, number)
    counts = [run.counts.failed for run in gate.runs if run.counts]
    measures = gate.kind in ("baseline", "reference")  # these find no problem, however red the checks are
    red = any(run.status != "passed" for run in gate.runs)
    # A task's gate passes if its own checks do and it broke nothing.
    measured = f"The number is {measure.shown(measure.value(gate.samples))}. " if gate.samples else ""
    lead = "It broke nothing. So far, " if gate.kind == "task" and red and not found else ""
    runs = (
        f"`{run.command}`: " + (f"{run.counts.passed} passed, {run.counts.failed} failed" if run.counts else run.status)
        for run in gate.runs
    )
    return Entry(
        key=f"g{number}",
        stage="gate" if gate.kind == "task" else gate.kind,
        role="checks",
        tasks=gate.tasks,
        verdict="failed" if found or (measures and red) else "passed",
        summary=_short(measured + lead + "; ".join(found or runs) or "There was no check to run."),
        began=at,
        ended=at,
        failing=sum(counts) if counts else None,
        checks=len(gate.runs),
    )


def _short(text: str) -> str:
    text = line(redact(text[: 4 * MAX_SUMMARY]))
    return text if len(text) <= MAX_SUMMARY else f"{text[: MAX_SUMMARY - 1]}…"


def teller(start: State, say: Callable[[str], None]) -> Callable[[State], None]:
    """Each line is said once; those that were already true at the start, never."""
    told = {key for key, _ in _lines(start)}

    def tell(state: State) -> None:
        for key, text in _lines(state):
            if key not in told:
                told.add(key)
                say(line(redact(text))[:400])

    return tell


def _lines(state: State) -> Iterator[tuple[object, str]]:
    for id, progress in state.steps.items():
        if progress.rejected:
            yield id, f"Step {id}: no result, since {progress.rejected}"
    for task in state.tasks.values():
        yield task.id, f"{task.id} planned: {task.plan.title}"
    for number, (_, gate) in enumerate(state.gates, 1):
        if gate.kind == "final" or (gate.kind == "task" and not problems(state, number)):
            verdict = f"failed: {gate.problems[0].text}" if gate.problems else "passed"
            verdict += f", and the number is {measure.shown(measure.value(gate.samples))}" if gate.samples else ""
            yield ("gate", number), f"{'Gate of ' + ', '.join(gate.tasks) if gate.tasks else 'Final gate'} {verdict}"
    for task in state.tasks.values():
        for number, failure in enumerate(task.failures):
            why = "; ".join(problem.text for problem in failure.problems)
            yield (task.id, number), f"{task.id} sent back by the {failure.by}: {why}"
        if not task.unfinished:
            yield (task.id, task.state), f"{task.id} {task.state}{f': {task.reason}' if task.reason else ''}"
    yield from ((one.id, f"{one.id} waits for you: {one.text}") for one in state.open_questions)
    yield from ((text, f"Warning: {text}") for text in state.warnings)
