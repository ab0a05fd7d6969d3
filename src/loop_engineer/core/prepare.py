"""Turn what a person asked for into a new loop's settings.

Flags come first, then a `.loop` file, then the config, then the project's files.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from loop_engineer import config
from loop_engineer.base import files
from loop_engineer.base.errors import UserError, about
from loop_engineer.base.templates import printable
from loop_engineer.checks import detect, validate
from loop_engineer.engine import limits, measure
from loop_engineer.engine.modes import MODES
from loop_engineer.engine.ownership import inside, is_ours
from loop_engineer.engine.settings import Backlog, Check, Depth, Measure, Settings
from loop_engineer.git.command import repository
from loop_engineer.memory import tool_guide
from loop_engineer.request import Request
from loop_engineer.store import project

if TYPE_CHECKING:
    from loop_engineer.loopfile.to_settings import Contract

MAX_GOAL = 100 * files.KB
GOAL_FILE = ".loop-goal.md"  # the skill's; removed once the goal is stored


class Prepared(NamedTuple):
    root: Path
    settings: Settings
    loaded: config.Loaded
    warnings: list[str]


def prepare(request: Request, cwd: Path) -> Prepared:
    """Writes nothing."""
    if request.loop_id is not None:
        with about("loop_id"):
            project.check_id(request.loop_id)
    if request.checks and request.no_check:
        raise UserError("--check and --no-check contradict each other. Give one.", "no_check")
    repo = repository(cwd)
    root = project.for_init(cwd, repo.top if repo else None)
    if str(root).encode(errors="ignore").decode() != str(root):
        raise UserError(f"The path {str(root)!a} is not UTF-8. Rename the folder.")
    if request.git and not repo:
        raise UserError(
            f"--git yes needs a git repository, and {root} is in none. Run `git init`, or leave it out.", "git"
        )
    with about("config"):
        loaded = config.load(root, cwd / request.config if request.config else None)
    workflow, mode = loaded.config.workflow, request.mode or "build"
    backlog = _backlog(request, root, cwd)
    if request.measure and request.target and request.goal is None and request.goal_file is None and not backlog:
        request = replace(request, goal=f"Bring the number that `{request.measure}` prints to {request.target}.")
    if backlog and request.goal is None and request.goal_file is None:
        request = replace(
            request, goal=f"Complete the {'chosen' if request.only else 'open'} items of {backlog.source}."
        )
    if (request.goal is None) == (request.goal_file is None):
        cause = "The goal is missing" if request.goal is None else "The goal is given twice"
        raise UserError(f"{cause}. Say what you want done in --goal TEXT or in --goal-file FILE.", "goal")
    goal_file = None if request.goal_file is None else cwd / request.goal_file
    with about("goal_file"):
        contract = _contract(goal_file, root)
    if contract:
        named = request.checks or (() if request.no_check else contract.commands)
        request, goal_file = replace(request, goal=contract.document.goal, checks=named), None
    follows = None
    if request.follow is not None:
        from loop_engineer.core import follow

        with about("follow"):
            earlier = follow.ended_loop(root, request.follow)
        request, follows = follow.defaults(request, earlier), follow.followed(earlier)
    usual_checks = MODES[mode].writes_code and not request.no_check
    named = request.checks or tuple(check.label for check in loaded.config.all_checks if usual_checks)
    detected = usual_checks and not named
    with about("checks"):
        checks = detect.detect(root) if detected else named_checks(named, loaded.config)
    usual = loaded.config.quality_gates.block_severities
    turns = workflow.max_turns
    if backlog and not request.each and "workflow.max_turns" not in loaded.given:
        turns = max(turns, limits.for_items(len(backlog.items))[0])
    settings = Settings(
        goal=_goal(request, goal_file),
        mode=mode,
        depth=request.depth or _depth(request, workflow.depth),
        git=bool(request.git),
        branch=repo.branch if repo else None,
        stop=_text(request.stop or "", "The stop condition"),
        checks=checks,
        find_checks=detected,
        check_timeout=request.check_timeout or workflow.check_timeout_seconds,
        researchers=request.researchers or workflow.researchers,
        scout=not tool_guide.is_fresh(root),
        max_turns=request.max_turns or turns,
        max_attempts=workflow.max_cycles,
        stop_on_no_progress=workflow.stop_on_no_progress,
        block_severities=usual if request.block_severities is None else request.block_severities,
        may_change_tests=test_globs(request.may_change_tests, root, cwd),
        allow_old_failures=request.allow_old_failures,
        approve_plan=request.approve_plan,
        follows=follows,
        backlog=backlog,
        measure=_measure(request),
    )
    warnings = [*loaded.warnings, *filter(None, (validate.obstacle(check, root) for check in checks))]
    if settings.measure and (missing := validate.obstacle(validate.check_of(Check(settings.measure.command)), root)):
        warnings.append(missing)
    warnings += _is_a_list(settings.goal, request.goal_file) if goal_file and not backlog else ()
    if contract:
        return Prepared(root, contract.bind(settings, request.max_turns), loaded, warnings + contract.warnings)
    return Prepared(root, settings, loaded, warnings)


@about("only")
def _backlog(request: Request, root: Path, cwd: Path) -> Backlog | None:
    if request.tasks is None:
        if request.only or request.each:
            raise UserError(f"{'--only' if request.only else '--each'} needs a list. Give --tasks SOURCE.", "tasks")
        return None
    from loop_engineer.backlog import lists

    with about("tasks"):
        listed = lists.read(request.tasks, root, cwd)
    if request.follow is not None:
        from loop_engineer.core import follow

        listed = listed._replace(backlog=follow.with_its_ticks(listed.backlog, follow.ended_loop(root, request.follow)))
    return lists.chosen(listed, request.only)


@about("measure")
def _measure(request: Request) -> Measure | None:
    if request.measure is None and request.target is None:
        return None
    if request.measure is None or request.target is None:
        raise UserError("--measure and --target go together: a command such as `python bench.py`, and '<=100'.")
    if request.tasks is not None or not MODES[request.mode or "build"].writes_code:
        raise UserError("--measure is for one goal that changes code, so not for --tasks, research or an audit.")
    target = "".join(request.target.split()).replace("≤", "<=").replace("≥", ">=")
    try:
        limit = measure.last_number(target) if re.fullmatch(r"[<>]=[-+−]?[\d.,]+(?:[eE][-+]?\d+)?%?", target) else None
    except ValueError as error:
        raise UserError(f"--target: {error}.", "target") from error
    if limit is None:
        raise UserError(f"--target {request.target!r} must be '<=N' or '>=N', with no unit but %.", "target")
    return Measure(validate.check_of(Check(request.measure)).label, target, limit)


def _is_a_list(goal: str, name: str | None) -> list[str]:
    from loop_engineer.backlog import lists

    with suppress(UserError):
        if (count := sum(entry.item.open for entry in lists.parse(goal, ""))) > 1:
            return [f"{name} is taken as prose. To have each of its {count} open items counted, give it to --tasks."]
    return []


def _depth(request: Request, configured: Depth) -> Depth:
    """Researchers ahead of the plan, and an auditor for every task, are the whole team's."""
    return "full" if configured == "auto" and (request.researchers or request.block_severities) else configured


def _contract(path: Path | None, root: Path) -> "Contract | None":
    if not path or path.suffix.lower() != ".loop":
        return None
    from loop_engineer.loopfile import to_settings

    return to_settings.load(path, root)


@about("goal")
def _goal(request: Request, file: Path | None) -> str:
    if file and file.suffix.lower() in (".json", ".jsonl") and file.is_file() and file.stat().st_size > MAX_GOAL:
        raise UserError(f"{request.goal_file} is over the limit of 100 KB. If it is a task list, give it to --tasks.")
    with about("goal_file"):
        goal = files.read_text(file, MAX_GOAL, request.goal_file) if file else request.goal or ""
    if not (goal := _text(goal, "The goal")):
        raise UserError("The goal is empty. Say what you want done.")
    return goal


def _text(text: str, label: str) -> str:
    data = text.replace("\r\n", "\n").encode(errors="replace")
    if len(data) > MAX_GOAL:
        raise UserError(f"{label} is over the limit of 100 KB. Move long material to a file that it names.")
    return printable(data.decode()).strip()


def named_checks(commands: Sequence[str], settings: config.Config) -> tuple[Check, ...]:
    """One that the config names too has its junit path from there."""
    configured = {check.label.strip(): check for check in settings.all_checks}
    chosen = (configured.get(command.strip(), Check(command)) for command in commands)
    return tuple(dict.fromkeys(map(validate.check_of, chosen)))


@about("may_change_tests")
def test_globs(given: Sequence[str], root: Path, cwd: Path) -> tuple[str, ...]:
    """As plans name paths: from the project. They are typed from the current folder."""
    here = cwd.relative_to(root).as_posix() if cwd.is_relative_to(root) else "."
    globs = [inside(glob if Path(glob).is_absolute() else f"{here}/{glob.strip()}", str(root)) for glob in given]
    for typed, glob in zip(given, globs, strict=True):
        if glob is None or is_ours(glob) or not typed.strip():
            raise UserError(
                f"--may-change-tests {typed!r} is not inside the project. Give a file, folder or glob in it."
            )
    return tuple(filter(None, globs))
