"""Say in plain lines what has changed in a loop."""

from collections.abc import Callable, Iterator

from loop_engineer.base.templates import line
from loop_engineer.engine.state import State


def teller(start: State, say: Callable[[str], None]) -> Callable[[State], None]:
    """Each line is said once; those that were already true at the start, never."""
    told = {key for key, _ in _lines(start)}

    def tell(state: State) -> None:
        for key, text in _lines(state):
            if key not in told:
                told.add(key)
                say(line(text)[:400])

    return tell


def _lines(state: State) -> Iterator[tuple[object, str]]:
    for id, progress in state.steps.items():
        if progress.rejected:
            yield id, f"Step {id}: no result, since {progress.rejected}"
    for task in state.tasks.values():
        yield task.id, f"{task.id} planned: {task.plan.title}"
    for number, (_, gate) in enumerate(state.gates):
        if gate.kind == "final" or (gate.kind == "task" and not gate.problems):
            verdict = f"failed: {gate.problems[0].text}" if gate.problems else "passed"
            yield ("gate", number), f"{'Gate of ' + ', '.join(gate.tasks) if gate.tasks else 'Final gate'} {verdict}"
    for task in state.tasks.values():
        for number, failure in enumerate(task.failures):
            problems = "; ".join(problem.text for problem in failure.problems)
            yield (task.id, number), f"{task.id} sent back by the {failure.by}: {problems}"
        if not task.unfinished:
            yield (task.id, task.state), f"{task.id} {task.state}{f': {task.reason}' if task.reason else ''}"
    yield from ((text, f"Warning: {text}") for text in state.warnings)
