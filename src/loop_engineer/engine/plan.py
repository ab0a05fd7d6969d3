"""Hold a result against the loop that it is for: fit a plan in, and refuse what cannot be used."""

import posixpath
import re
import shlex

from msgspec.structs import replace

from loop_engineer.engine import changed_tests
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.results import Declaration, Plan, Result, Texts, Unusable, Verdict, Writing
from loop_engineer.engine.settings import MAX_PLAN, MAX_SPECIALISTS, Check
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step

# To these, a further word is a target to run, not a test to pick.
_TAKE_TARGETS = {"make", "gmake", "just", "task", "tox", "nox", "rake", "mvn", "mvnw", "gradle", "gradlew", "ninja"}


def accept(state: State, step: Step, result: Result, root: str) -> Result:
    if isinstance(result, Plan):
        return _plan(state, replace(result, out_of_scope=_out_of_scope(state, result.out_of_scope)), root)
    if isinstance(result, Writing):
        declared = tuple(_declaration(one, root, state.place) for one in result.test_changes)
        return replace(
            result, test_changes=declared, commit_message=re.sub(r"^<a subject.*>$", "", result.commit_message)
        )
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


def _plan(state: State, plan: Plan, root: str) -> Plan:
    """The plan with plain paths and with groups that follow the earlier ones."""
    earlier, checks = [task.plan for task in state.tasks.values()], state.checks
    # A later plan may do no more than put a check out of scope.
    if not 1 <= len(plan.tasks) + bool(earlier and plan.out_of_scope and not plan.tasks) <= MAX_PLAN:
        raise Unusable(f"a plan has 1 to {MAX_PLAN} tasks; this one had {len(plan.tasks)}")
    last = max((task.group for task in earlier), default=0)
    groups = {given: last + rank for rank, given in enumerate(sorted({task.group for task in plan.tasks}), 1)}
    ids = [f"T{number}" for number in range(1, len(earlier) + len(plan.tasks) + 1)]
    group_of = dict(zip(ids, [t.group for t in earlier] + [groups[t.group] for t in plan.tasks], strict=True))
    room = MAX_SPECIALISTS - sum(bool(task.specialist) for task in earlier)
    tasks = []
    for id, task in zip(ids[len(earlier) :], plan.tasks, strict=True):
        if not task.title or not task.criteria:
            raise Unusable(f"{id} needs a title and at least one criterion")
        needs = tuple(f"T{need.upper().removeprefix('T')}" for need in task.needs)
        for need in needs:
            if group_of.get(need, group_of[id]) >= group_of[id]:
                raise Unusable(f"{id} needs {need[:40]}, which is not the id of a task in an earlier group")
        for command in task.checks:
            if not narrowed(command, checks):
                raise Unusable(
                    f"{id} has the check `{command[:200]}`. A task's check is one of the loop's checks followed only "
                    "by test paths or ids inside the project: no options, no make targets. If unsure, leave it out"
                )
        specialist = task.specialist if room > 0 and task.specialist.lower() not in ("none", "no", "n/a") else ""
        room -= bool(specialist)
        paths, tests = (_paths(id, given, root, state.place) for given in (task.paths, task.may_change_tests))
        tasks.append(
            replace(task, group=group_of[id], needs=needs, paths=paths, may_change_tests=tests, specialist=specialist)
        )
    return replace(plan, tasks=tuple(tasks))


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
