"""Write a step's brief: all that it needs, and little else."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from loop_engineer.base import files, templates
from loop_engineer.base.data import role
from loop_engineer.engine import changed_tests, gate_rules, items, measure, outcome, rules, stages
from loop_engineer.engine.results import Audit, Research, Work, Writing
from loop_engineer.engine.settings import MAX_PLAN, MAX_SPECIALISTS
from loop_engineer.engine.stages import REVIEWS
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import ChangedTest, Step
from loop_engineer.memory import learnings, playbooks, search, tool_guide
from loop_engineer.memory.search import Query
from loop_engineer.prompts import specialists
from loop_engineer.prompts.truncate import Fit, fitted
from loop_engineer.store.paths import Folder

MEMORY_BYTES = 1200
TOOLS_BYTES = 1000
BACKGROUND_CHARS = 2000


class Audience(NamedTuple):
    """How the agent that reads a brief is run."""

    knows_role: bool = False  # the host has our agent files; otherwise the role's text travels with the brief
    headless: bool = False  # the result is its last message, and it may work outside the project's folder
    suffix: str = ".json"


class Material(NamedTuple):
    """Long material for a step, from layers that know git and hosts."""

    diff: str | None = None
    inventory: str | None = None
    commits: Sequence[str] = ()  # the subjects of the latest


class Chosen(NamedTuple):
    lines: list[str]
    more: bool  # some were left out


def write(folder: Folder, state: State, step: Step, audience: Audience, material: Material) -> None:
    def name(path: Path) -> str:
        return path.as_posix() if state.worktree else folder.relative(path)

    def attach(suffix: str, text: str | None) -> str | None:
        if text:
            files.write(folder.step_file(step, suffix), text)
        return name(folder.step_file(step, suffix)) if text else None

    @cache
    def pointer(part: str) -> str:
        return templates.render("briefs/cut.md.j2", file=name(folder.step_file(step, f".{part}.txt"))).strip()

    role_text, role_file = role(step.role).body, folder.path / "steps/roles" / f"{step.role}.md"
    if audience.knows_role:
        files.refresh(role_file, role_text + "\n")
    task = state.tasks[step.task] if step.task else None
    query = _query(state, step, task)
    follows = state.settings.follows
    researching = step.role == "researcher"
    values = {
        "fence": templates.fence,
        "quote": partial(templates.fence, label="text"),
        "state": state,
        "settings": state.settings,
        "step": step,
        "task": task,
        "audience": audience,
        "role_text": role_text,
        "role_file": name(role_file),
        "dir": name(folder.path),
        "result": name(folder.step_file(step, audience.suffix)),
        "diff": attach(".diff", material.diff),
        "commits": material.commits,
        "inventory": attach(".inventory.txt", material.inventory),
        "memory": _choose(*learnings.recall(folder.root, state.learnings, state.shared), query, MEMORY_BYTES),
        "memory_file": name(learnings.path(folder.root)),
        "tools": _choose(*tool_guide.known(folder.root, state), query, TOOLS_BYTES),
        "playbooks": playbooks.pick(query, state.settings.mode) if researching else [],
        # Keywords miss what a model sees at once, such as that ibuprofen is medical, so it gets every name too.
        "subjects": list(playbooks.sources()) if researching else [],
        "library": name(playbooks.provide(folder.root)) if researching else None,
        "is_final": rules.is_final_review(state, step),
        "is_audited": bool(task and "audit" in stages.of_task(state.settings, task.plan)),
        "earlier_report": follows and name(Folder(folder.root, follows.loop).path / "REPORT.md"),
        "may_run": stages.rights(step.stage, state.settings).shell,
        "list_file": _list_file(folder, state),
        "own_items": [item for item in state.settings.items if task and item.id in task.plan.items],
        "open_items": items.unplanned(state) if step.stage == "plan" else [],
        "offered": items.OFFERED,
        "number": _number(state, task),
        "decided": _decided(state, task),
        "to_revise": _to_revise(state) if step.stage == "plan" else "",
        "changed_tests": _changed_tests(state, task) if task and step.stage in REVIEWS else [],
        "misspelt": gate_rules.misspelt(state, task) if task and step.stage in REVIEWS else [],
        "needs_ruling": bool(task and changed_tests.needing(state, task, "ruling")),
        "lacks_proof": bool(task and outcome.lacks_proof(state, task)),
        "may_stay_red": bool(task and outcome.may_stay_red(state, task)),
        "max_plan": MAX_PLAN,
        "specialists_left": MAX_SPECIALISTS - sum(bool(t.plan.specialist) for t in state.tasks.values()),
        **_history(state, task),
    }

    def render(fit: Fit) -> str:
        return templates.render(f"briefs/{step.stage}.md.j2", fit=fit, **values)

    folder.step_file(step, audience.suffix).unlink(missing_ok=True)  # nobody answers a step before it is handed out
    brief, cut = fitted(render, pointer)
    for part, text in cut.items():
        attach(f".{part}.txt", text)
    files.write(folder.step_file(step, ".md"), brief)


def _list_file(folder: Folder, state: State) -> str | None:
    if not (backlog := state.settings.backlog) or not backlog.is_file:
        return None
    absent = state.worktree and not Path(state.worktree.project, backlog.source).exists()
    return (folder.root / backlog.source).as_posix() if absent else backlog.source


def _number(state: State, task: Task | None) -> dict[str, object] | None:
    if not state.settings.measure or not state.baseline or not state.best:
        return None
    samples = {
        "first": state.baseline.samples,
        "best": state.best,
        "now": task.gate.samples if task and task.gate else (),
    }
    values = {name: one and measure.shown(measure.value(one)) for name, one in samples.items()}
    noise = measure.noise(state.baseline.samples, state.best, state.best)
    return {**values, "noise": f"{noise:.2g}" if noise else "", "is_due": measure.is_due(state)}


def _decided(state: State, task: Task | None) -> list[str]:
    """The user's answers to the workers of other tasks."""
    asked = ((one.question, one.text or "Yes.") for one in state.remarks if one.question)
    others = ((q, text) for q, text in asked if q.kind == "question" and not (task and q.task == task.id))
    return [f"{question.text} Answer: {text}" for question, text in others]


def _to_revise(state: State) -> str:
    unfinished = (replace(task.plan, id=task.id) for task in state.wanted if task.editable)
    return "\n".join(msgspec.json.encode(plan).decode() for plan in unfinished)


def _changed_tests(state: State, task: Task) -> list[tuple[ChangedTest, str | None, bool]]:
    """Each with the writer's reason, and whether it needs a ruling; those come first."""
    reasons = changed_tests.reasons(state, task)
    found = [(one, reasons.get(one), changed_tests.needs(state, task, one).ruling) for one in task.evidence.changes]
    return sorted(found, key=lambda row: (not row[2], row[0].kind == "kept"))


def _choose(own: list[str], others: list[str], query: Query, cap: int) -> Chosen:
    lines = search.best(own, others, query, cap)
    return Chosen(lines, more=len(own) + len(others) > len(lines))


def _query(state: State, step: Step, task: Task | None) -> Query:
    """What the step is about, for picking its learnings, tools and playbooks."""
    goal = " ".join([*reversed(state.steering), state.settings.goal])
    if task:
        problems = [problem.text for failure in task.failures[-1:] for problem in failure.problems]
        subject = [task.plan.title, task.plan.specialist, *task.plan.paths, *task.plan.criteria, *problems]
    elif step.stage == "remember":  # the keeper must see what is known already, so as not to say it again
        ended = [one for one in state.tasks.values() if one.plan.group in state.to_remember]
        learned = [text for one in ended for result in state.results(Work, one.id) for text in result.learnings]
        subject = [*learned, *(one.plan.title for one in ended)]
    elif step.stage == "survey" and state.research_asked:
        subject = [state.research_asked[step.index]]
    elif step.stage == "plan" and state.final_failure:
        subject = [problem.text for problem in state.final_failure.problems]
    else:
        return Query(goal)
    return Query(" ".join(subject), goal[:BACKGROUND_CHARS])


def _researched_first(state: State, task: Task) -> bool:
    return next(one.step.stage for one in state.steps.values() if one.step.task == task.id) == "research"


def _history(state: State, task: Task | None) -> dict[str, object]:
    """What earlier steps found or did that bears on this one."""
    surveys = state.results(Research, stage="survey")
    own: Sequence[Research] = state.results(Research, task.id, "research") if task else []
    work = {
        progress.step.task: progress.result
        for progress in state.steps.values()
        if progress.step.stage == "work" and isinstance(progress.result, Writing | Audit)
    }
    return {
        "surveys": surveys,
        "research": own[-1] if own else None,
        # The first research only: later rounds follow a failure, and a retry cannot soften what is asked.
        "first_research": own[0] if own and task and _researched_first(state, task) else None,
        "work": work,
        "specialist": next((one for one in specialists.of(state) if task and one.task == task.id), None),
    }
