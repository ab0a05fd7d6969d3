"""Draw loops in a terminal. Everything is `Text`, so that nobody's words are taken for markup."""

import time
from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from loop_engineer.base.templates import line
from loop_engineer.engine.state import Progress, State
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import status

_COLOURS = {
    **dict.fromkeys(("done", "reviewed", "verified", "passed"), "green"),
    **dict.fromkeys(("live", "running"), "cyan"),
    **dict.fromkeys(("partial", "exhausted", "skipped", "stuck"), "yellow"),
    **dict.fromkeys(("open", "cancelled"), "dim"),
}


def show(folders: Sequence[Folder], watch: bool) -> None:
    view, any_live = _overview(folders)
    if not watch:
        Console().print(view)
        return
    with Live(view, auto_refresh=False) as live:
        while any_live:
            time.sleep(1)
            view, any_live = _overview(folders)
            live.update(view, refresh=True)


def loop_view(state: State) -> RenderableType:
    verified = sum(task.state == "verified" for task in state.tasks.values())
    counts = f"{verified} of {len(state.tasks)} tasks verified" if state.tasks else "not planned yet"
    bar = Table.grid(padding=(0, 2))
    bar.add_row(
        ProgressBar(max(1, len(state.tasks)), verified, width=20),
        Text(f"{counts}, turn {state.turns} of {state.max_turns}, {len(state.steps)} calls"),
    )
    parts: list[RenderableType] = [
        Text.assemble((state.id, "bold"), "  ", _word(state.outcome or "live"), f"  {state.settings.mode}"),
        Text(line(state.settings.goal[:1000]), style="dim", no_wrap=True, overflow="ellipsis"),
        bar,
    ]
    if state.tasks:
        table = Table("Task", "Group", "State", "Attempts", "Title", box=None, pad_edge=False)
        for t in state.tasks.values():
            table.add_row(t.id, str(t.plan.group), _word(t.state), str(t.attempts), Text(line(t.plan.title)))
        parts.append(table)
    for run in state.gates[-1][1].runs if state.gates else ():
        failing = f" ({run.counts.passed} passed, {run.counts.failed} failed)" if run.counts else ""
        parts.append(Text.assemble("Check ", line(run.command), ": ", _word(run.status), failing))
    parts += [Text(line(state.reason or ""))] if state.outcome else map(_step, state.open_steps)
    return Group(*parts)


def _overview(folders: Sequence[Folder]) -> tuple[RenderableType, bool]:
    """Live loops in full and the others a line each; and whether any is live."""
    found = {folder: status.current(folder) for folder in folders}
    in_full = [folder for folder in folders if not found[folder].outcome or len(folders) == 1]
    table = Table("Loop", "Outcome", "Verified", "Why", box=None, pad_edge=False)
    for one in (found[folder] for folder in folders if folder not in in_full):
        verified = f"{sum(task.state == 'verified' for task in one.tasks)} of {len(one.tasks)}"
        table.add_row(Text(one.loop), _word(one.outcome or ""), verified, Text(line(one.reason or "")[:100]))
    parts: list[RenderableType] = [table] if table.rows else []
    for folder in in_full:
        parts += [*([""] if parts else []), loop_view(Journal(folder).state)]
    return Group(*parts), any(not one.outcome for one in found.values())


def _step(progress: Progress) -> Text:
    step, now = progress.step, time.time()
    minutes, seconds = divmod(int(now - progress.opened), 60)
    who = " ".join(filter(None, (step.role, step.task)))
    model = ":".join(filter(None, (progress.provider, progress.model)))
    details = ", ".join(filter(None, (model, f"{minutes}:{seconds:02}", line(progress.note))))
    return Text.assemble(
        f"Step {step.id} ", _word("stuck" if progress.is_stuck(now) else "running"), f" {who}, {details}"
    )


def _word(word: str) -> Text:
    return Text(word, style=_COLOURS.get(word, "red"))
