"""Hold a result against the loop that it is for: fit a plan in, and refuse what cannot be used."""

import posixpath
import re
import shlex
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from loop_engineer.engine import changed_tests, items
from loop_engineer.engine.events import Planned
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.results import Declaration, Plan, PlannedTask, Result, Texts, Unusable, Verdict, Writing
from loop_engineer.engine.settings import MAX_PLAN, MAX_RESEARCHERS, MAX_SPECIALISTS, SUCCESS, Check
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Question, Step

# To these, a further word is a target to run, not a test to pick.
_TAKE_TARGETS = {"make", "gmake", "just", "task", "tox", "nox", "rake", "mvn", "mvnw", "gradle", "gradlew", "ninja"}


def accept(state: State, step: Step, result: Result, root: str) -> Result:
    if isinstance(result, Plan):
        return _plan(state, replace(result, out_of_scope=_out_of_scope(state, result.out_of_scope)), root)
    if isinstance(result, Writing):
        declared = tuple(_declaration(one, root, state.place) for one in result.test_changes)
        message, asked = (
            re.sub(r"^<(a subject|only if).*>$", "", text) for text in (result.commit_message, result.question)
        )
        return replace(result, test_changes=declared, commit_message=message, question=asked)
    unruled = isinstance(result, Verdict) and result.verdict == "pass" and not result.tests_verdict
    if unruled and step.task and changed_tests.needing(state, state.tasks[step.task], "ruling"):
        raise Unusable("this task changed existing tests, so a `pass` needs `tests_verdict`: justified or unjustified")
    return result


def _declaration(declared: Declaration, root: str, place: str) -> Declaration:
    file, colons, name = declared.test.strip("`").partition("::")
    if not file or not declared.why:
        raise Unusable("each entry of `test_changes` needs `test`, a file, folder, glob or test id, and `why`")
    return Declaration(_paths("`test_changes`", (file,), root, place)[0] + colons + name, declared.why)


def _out_of_scope(state: State, commands: Texts) -> Texts:
    before = {run.command: run for run in (state.baseline.runs if state.baseline and state.detects_checks else ())}
    for command in (commands := tuple(command.strip("` ") for command in commands)):
        run = before.get(command)
        if not run or run.status == "passed" or run.tested or run.counts or re.search(r"test|spec\b", command):
            raise Unusable(
                f"`{command[:200]}` cannot be out of scope. That is only for a check that the loop detected itself, "
                "which runs no tests and failed before the loop; name it exactly"
            )
    return commands


def edited(state: State, tasks: tuple[PlannedTask, ...], root: str) -> Planned | None:
    """The user's own list of the unfinished tasks; None if it changes nothing."""
    if state.outcome in SUCCESS:
        raise Unusable(f"{state.id} is {state.outcome}. For further work, start a loop with --follow {state.id}")
    if any(state.steps[id].step.stage == "plan" for id in state.wave):
        raise Unusable("the planner is at work. Edit the plan once that is in, or use `steer --replan`")
    fitted = _revision(state, tasks, root)
    same = all(one.id in state.tasks and replace(one, id="") == state.tasks[one.id].plan for one in fitted)
    dropped = left_out(state, fitted)
    return None if same and not dropped else Planned(fitted, dropped=dropped, by_user=True)


def left_out(state: State, tasks: tuple[PlannedTask, ...]) -> Texts:
    kept = {task.id for task in tasks}
    return tuple(task.id for task in state.tasks.values() if task.editable and task.id not in kept)


def question(state: State, id: str) -> Question:
    tasks = " ".join(f"{task.id}: {task.plan.title.rstrip('.')}." for task in state.wanted if task.editable)
    return Question(id, "plan", None, f"Shall the loop go ahead with this plan? {tasks}".strip())


def _plan(state: State, plan: Plan, root: str) -> Plan:
    if plan.research and not plan.tasks and state.settings.depth == "auto":
        if state.research_asked or state.tasks:
            raise Unusable("research can be asked for once, before the first plan. Give `tasks` now")
        if len(plan.research) > MAX_RESEARCHERS:
            raise Unusable(f"`research` has at most {MAX_RESEARCHERS} questions; this one had {len(plan.research)}")
        return plan
    most = max(MAX_PLAN, len(left_out(state, ()))) if state.is_revising else MAX_PLAN
    # A later plan may do no more than put a check out of scope, or leave undone what the user does not want.
    may_be_empty = state.tasks and (
        plan.out_of_scope or state.is_revising or len(state.wanted) < len(state.tasks) or state.settings.measure
    )
    if len(plan.tasks) > most or not (plan.tasks or may_be_empty):
        raise Unusable(f"a plan has 1 to {most} tasks; this one had {len(plan.tasks)}")
    return replace(plan, research=(), tasks=(_revision if state.is_revising else _addition)(state, plan.tasks, root))


def _addition(state: State, tasks: tuple[PlannedTask, ...], root: str) -> tuple[PlannedTask, ...]:
    """New tasks, in groups that follow the earlier ones."""
    last = max((task.plan.group for task in state.tasks.values()), default=0)
    groups = {given: last + rank for rank, given in enumerate(sorted({task.group for task in tasks}), 1)}
    new = {f"T{n}": replace(one, group=groups[one.group]) for n, one in enumerate(tasks, len(state.tasks) + 1)}
    group_of = {task.id: task.plan.group for task in state.wanted} | {id: one.group for id, one in new.items()}
    for id, task in new.items():
        for need in map(_id, task.needs):
            if group_of.get(need, task.group) >= task.group:
                raise Unusable(f"{id} needs {need[:40]}, which is not the id of a task in an earlier group")
    tidy = _ordered(items.fitted(state, _tidied(state, new, root)))
    if items.unplanned(state) and not any(task.items for task in tidy.values()):
        raise Unusable("no task has `items`, the ids of the list's items that it completes")
    return tuple(tidy.values())


def _revision(state: State, tasks: tuple[PlannedTask, ...], root: str) -> tuple[PlannedTask, ...]:
    """Tasks in place of the unfinished ones, each with its id."""
    listed: dict[str, PlannedTask] = {}
    count = len(state.tasks)
    for task in tasks:
        id = _id(task.id) if task.id else f"T{count + 1}"
        if id in listed:
            raise Unusable(f"{id} is listed twice")
        if id not in state.tasks and id != f"T{count + 1}":
            raise Unusable(f"there is no task {task.id[:40]}. A new task has no id, or the next one: T{count + 1}")
        listed[id], count = task, count + (id not in state.tasks)
    listed = _tidied(state, listed, root)
    for old in (task for task in state.tasks.values() if task.id in listed and not task.editable):
        if old.state == "dropped":
            raise Unusable(f"{old.id} was dropped. To have it again, list it with no id")
        if listed.pop(old.id) != old.plan:
            raise Unusable(f"{old.id} is verified, so it cannot change. Add a new task for that")
    listed = items.fitted(state, listed, left_out(state, ()))
    verified = {task.id for task in state.wanted if task.state == "verified"}
    if not listed and not verified and not items.unplanned(state):
        raise Unusable("no task would be left. Keep one, or cancel the loop")
    for id, task in listed.items():
        if lost := next((need for need in task.needs if need not in listed and need not in verified), None):
            raise Unusable(f"{id} needs {lost[:40]}, which is {'left out' if lost in state.tasks else 'no task'}")
    return tuple(replace(task, id=id) for id, task in _ordered(listed).items())


def _ordered(listed: dict[str, PlannedTask]) -> dict[str, PlannedTask]:
    """A task moves to a group after those that it needs."""
    needs = {id: [need for need in task.needs if need in listed] for id, task in listed.items()}
    try:
        for id in TopologicalSorter(needs).static_order():
            group = max([1, listed[id].group, *(listed[need].group + 1 for need in needs[id])])
            listed[id] = replace(listed[id], group=group)
    except CycleError as cycle:
        raise Unusable(f"the tasks need each other in a cycle: {' needs '.join(reversed(cycle.args[1]))}") from cycle
    return listed


def _tidied(state: State, tasks: dict[str, PlannedTask], root: str) -> dict[str, PlannedTask]:
    """With plain paths and ids."""
    room = MAX_SPECIALISTS - sum(bool(task.plan.specialist) for task in state.tasks.values())
    tidy = {}
    for id, task in tasks.items():
        if not task.title or not task.criteria:
            raise Unusable(f"{id} needs a title and at least one criterion")
        old = state.tasks[id].plan if id in state.tasks else PlannedTask("", 0, ())
        for command in task.checks:
            if command not in old.checks and not narrowed(command, state.checks):
                raise Unusable(
                    f"{id} has the check `{command[:200]}`. A task's check is one of the loop's checks followed only "
                    "by test paths or ids inside the project: no options, no make targets. If unsure, leave it out"
                )
        allowed = (room > 0 or old.specialist) and task.specialist.lower() not in ("none", "no", "n/a")
        specialist = task.specialist if allowed else ""
        room -= bool(specialist and not old.specialist)
        paths, tests = (_paths(id, given, root, state.place) for given in (task.paths, task.may_change_tests))
        needs = tuple(map(_id, task.needs))
        tidy[id] = replace(task, needs=needs, paths=paths, may_change_tests=tests, specialist=specialist, id="")
    return tidy


def _id(typed: str) -> str:
    return f"T{typed.strip().upper().removeprefix('T')}"


def narrowed(command: str, checks: tuple[Check, ...]) -> Check | None:
    """The command as a check, if it is one of `checks` with nothing added but test paths or ids."""
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    for check in checks:
        base, cd = shlex.split(check.label), 3 * bool(check.cwd)
        extra = words[len(base) :]
        if words[: len(base)] != base or (extra and _TAKE_TARGETS & {posixpath.basename(word) for word in base}):
            continue
        if all(_picks_tests(word) for word in extra):
            return Check(shlex.join(words[cd:]), check.junit, check.cwd) if extra else check
    return None


def _picks_tests(word: str) -> bool:
    path = word.split("::")[0]
    return bool(path) and path[0] not in "-@+" and not set(path) & set("=;&|<>$`") and inside(path) is not None


def _paths(id: str, given: Texts, root: str, place: str) -> Texts:
    paths = []
    for path in given:
        plain = inside(path, root, place)
        if plain is None or is_ours(plain):
            raise Unusable(f"{id} names `{path[:200]}`. Paths lie inside the project, and not in loop-stack/ or .git/")
        paths.append(plain)
    return tuple(paths)
