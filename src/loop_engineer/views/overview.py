"""What the dashboard and the terminal show of one loop."""

from typing import Literal

from msgspec.structs import asdict

from loop_engineer.engine.results import Texts
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import logs, next_commands, report, timeline
from loop_engineer.views.model import moment

Action = Literal["steer", "stop", "resume", "plan", "apply", "apply_verified", "undo", "pr", "follow"]


class Node(report.TaskReport, kw_only=True):
    needs: Texts
    rounds: list[list[str]]  # keys of the timeline


class Detail(report.Account, kw_only=True):
    checks: list[str]
    check_results: list[report.CheckReport]
    tasks: list[Node]
    created: float
    updated: float
    max_attempts: int
    timeline: list[timeline.Entry]
    steering: list[str]
    tree: str | None  # the diff can change only when this does
    batch: str | None
    actions: list[Action]  # those that make sense now


def detail(folder: Folder) -> Detail:
    state = Journal(folder).state
    entries, whole = timeline.entries(state, moment(folder, state)), report.report(folder, state, sized=False)
    for entry in (entry for entry in entries if entry.verdict == "running" and entry.provider):
        entry.summary = logs.action(folder, state.steps[int(entry.key)]) or entry.summary
    tasks = [
        Node(**asdict(task), needs=state.tasks[task.id].plan.needs, rounds=[*timeline.rounds(entries, task.id)])
        for task in whole.tasks
    ]
    return Detail(
        **{name: getattr(whole, name) for name in report.Account.__struct_fields__},
        checks=[check.command for check in whole.checks],
        check_results=whole.checks,
        tasks=tasks,
        created=state.created,
        updated=state.updated,
        max_attempts=state.settings.max_attempts,
        timeline=entries,
        steering=state.steering,
        tree=state.snapshot.tree if state.snapshot else None,
        batch=state.settings.backlog.batch if state.settings.backlog else None,
        actions=_actions(state, whole),
    )


def _actions(state: State, whole: report.Report) -> list[Action]:
    unfinished, ended, apply = state.outcome not in SUCCESS, bool(state.outcome), f"loop-engineer apply {state.id}"
    offered: dict[Action, bool] = {
        "steer": unfinished,
        "stop": not ended,
        "resume": unfinished and whole.state != "running" and next_commands.can_resume(state),
        "plan": unfinished and any(task.editable for task in state.wanted),
        "apply": apply in whole.next,
        "apply_verified": f"{apply} --verified" in whole.next,
        "undo": bool(state.applying or (state.applies and state.applies[-1][0])),
        "pr": ended and bool(state.last_commit),
        "follow": ended and not state.waits_for_reply,
    }
    return [action for action, is_offered in offered.items() if is_offered]
