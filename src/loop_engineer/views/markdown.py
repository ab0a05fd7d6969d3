"""A loop's Markdown files. They are rewritten from the journal and never read back."""

import re
import time
from contextlib import suppress

import msgspec

from loop_engineer.base import files, templates
from loop_engineer.engine import items
from loop_engineer.engine.liveness import is_stuck
from loop_engineer.engine.results import Audit, Research
from loop_engineer.engine.settings import SUCCESS
from loop_engineer.engine.state import State
from loop_engineer.memory import learnings, tool_guide
from loop_engineer.prompts import specialists
from loop_engineer.store import visibility
from loop_engineer.store.paths import DONE, Folder
from loop_engineer.views import report, status
from loop_engineer.views.model import moment

_VIEWS = ("PLAN", "STATUS", "MEMORY", "TOOLS", "RESEARCH", "AGENTS")


def scaffold(folder: Folder) -> None:
    visibility.scaffold(folder)
    for path in (folder.path / "agents", folder.path / "steps", folder.store):
        path.mkdir(parents=True, exist_ok=True)


def publish(folder: Folder, state: State) -> None:
    """Bring the folder in line with the journal. Safe to repeat, so the next command fixes what a kill left."""
    if not state.outcome:
        visibility.hide(folder)
    elif visibility.is_put_aside(folder):
        status.keep(folder, state)
        return
    if state.outcome in SUCCESS and not folder.path.name.endswith(DONE):
        with suppress(PermissionError):  # Windows, while anything in it is open; either name holds a loop
            folder.path.rename(folder.path.with_name(folder.id + DONE))
    named = specialists.of(state)
    values = {
        "state": state,
        "settings": state.settings,
        "now": moment(folder, state),
        "is_stuck": is_stuck,
        "say": templates.inline,
        "clock": lambda at: time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at)),
        "learnings": learnings.unique([*state.settings.guidance.memory, *state.learnings]),
        "tools": tool_guide.guide(folder.root, state),
        "research": [(p.step, p.result) for p in state.steps.values() if isinstance(p.result, Research)],
        "coverage": {p.step.task: p.result.summary for p in state.steps.values() if isinstance(p.result, Audit)},
        "findings": report.findings(state),
        "specialists": named,
    }
    for view in _VIEWS:
        files.refresh_view(folder.path / f"{view}.md", templates.render(f"state/{view}.md.j2", **values))
    for one in named:
        files.refresh_view(
            folder.path / "agents" / f"{one.name}.md", templates.render("state/specialist.md.j2", one=one)
        )
    if state.outcome:
        summary = report.report(folder, state)
        files.refresh_view(
            folder.path / "report.json", msgspec.json.format(msgspec.json.encode(summary)).decode() + "\n"
        )
        files.refresh_view(folder.path / "REPORT.md", report_text(summary))
        files.refresh_view(folder.path / "EVIDENCE.md", templates.render("state/EVIDENCE.md.j2", report=summary))
        visibility.show(folder)
        status.keep(folder, state)
    else:
        for stale in (
            *(folder.path / name for name in ("REPORT.md", "EVIDENCE.md", "report.json")),
            folder.runtime("status"),
        ):
            with suppress(PermissionError):  # Windows, while it is open
                stale.unlink(missing_ok=True)


def report_text(summary: report.Report, *, plain: bool = False) -> str:
    """`plain` is for where nothing renders Markdown, so that nobody's words are escaped."""
    return templates.render("state/REPORT.md.j2", report=summary, say=templates.line if plain else templates.inline)


def description(summary: report.Report, state: State) -> str:
    """For a pull request. There, nobody's words may mention a person or close an issue."""

    def say(text: str) -> str:
        return re.sub(r"[@#](?=\w)|/(?=issues/)", "\\g<0>\u200b", templates.inline(text))

    backlog, found = state.settings.backlog, items.states(state)
    issues = [item for item in (backlog.items if backlog else ()) if found.get(item.id, "verified") == "verified"]
    return templates.render("state/pull-request.md.j2", report=summary, say=say, backlog=backlog, issues=issues)
