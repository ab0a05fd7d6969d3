"""The unfinished tasks as YAML, for a person to read and edit."""

from itertools import chain

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from loop_engineer.base import files, yaml_file
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import printable, render
from loop_engineer.engine.results import PlannedTask, Texts
from loop_engineer.engine.settings import MAX_EDITED_PLAN
from loop_engineer.engine.state import State

MAX_PLAN_FILE = 200 * files.KB


class _Typed(PlannedTask, frozen=True):
    title: str = ""
    group: int = 0
    criteria: Texts = ()


class _File(Struct):
    tasks: tuple[_Typed, ...] | None = None


def text(state: State) -> str:
    import yaml

    tasks = [{"id": task.id, **msgspec.to_builtins(task.plan)} for task in state.wanted if task.editable]
    listed = yaml.safe_dump({"tasks": tasks}, sort_keys=False, allow_unicode=True, width=110)
    return render("plan.yml.j2", state=state, listed=listed)


def read(typed: str, name: str, state: State) -> tuple[PlannedTask, ...]:
    """A task with no group keeps its own or, if it is new, comes last."""
    document = yaml_file.parse(typed, name, as_text=True)
    lists = document.values() if isinstance(document, dict) else ()
    if any(isinstance(one, list) and len(one) > MAX_EDITED_PLAN for one in lists):
        raise UserError(f"{name} has more than {MAX_EDITED_PLAN} tasks. Split the work over several loops.")
    if (
        not isinstance(document, dict)
        or (tasks := yaml_file.convert(document, _File, name, "key", {})[0].tasks) is None
    ):
        raise UserError(f"{name} has no list under `tasks:`. To drop every unfinished task, write `tasks: []`.")
    last = max((one.group for one in chain(tasks, (task.plan for task in state.wanted))), default=0)
    found = []
    for one in tasks:
        old = state.tasks.get(one.id.strip().upper())
        last += not (one.group or old)
        texts = {"title": _plain(one.title), "criteria": tuple(filter(None, map(_plain, one.criteria)))}
        if old and (one.title, one.criteria) == (old.plan.title, old.plan.criteria):
            texts = {}
        fitted = replace(one, group=one.group or (old.plan.group if old else last), **texts)
        found.append(PlannedTask(**msgspec.structs.asdict(fitted)))
    return tuple(found)


def _plain(text: str) -> str:
    return printable(text).strip()
