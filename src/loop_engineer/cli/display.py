"""Draw loops in a terminal. Everything is `Text`, so that nobody's words are taken for markup."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from loop_engineer.api import Folder
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.views import batches, overview, status, timeline
from loop_engineer.views.model import tally

_COLOURS = {
    **dict.fromkeys(("done", "reviewed", "verified", "passed"), "green"),
    **dict.fromkeys(("live", "running"), "cyan"),
    **dict.fromkeys(("partial", "exhausted", "skipped", "stuck"), "yellow"),
    **dict.fromkeys(("open", "cancelled", "dropped"), "dim"),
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


def show_batch(look: Callable[[], batches.Table], watch: bool) -> None:
    table = look()
    if watch:
        with Live(auto_refresh=False, transient=True) as view:
            while table.state == "running":
                view.update(Text(batches.text(table)), refresh=True)
                time.sleep(1)
                table = look()
    print(batches.text(table), end="")


@contextmanager
def live(folder: Folder) -> Iterator[Console]:
    """Keep a loop's view below whatever is printed to the console."""

    def view() -> RenderableType:
        with suppress(UserError):  # the runner reports it
            return _loop_view(overview.detail(folder))
        return ""

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Live(console=console, get_renderable=view, refresh_per_second=2, transient=True):
        yield console


def _loop_view(loop: overview.Detail) -> RenderableType:
    verified = sum(task.state == "verified" for task in loop.tasks)
    bar = Table.grid(padding=(0, 2))
    bar.add_row(
        ProgressBar(max(1, sum(task.state != "dropped" for task in loop.tasks)), verified, width=20),
        Text(f"{tally(loop.tasks)}, turn {loop.turns} of {loop.max_turns}, {loop.calls} calls"),
    )
    parts: list[RenderableType] = [
        Text.assemble(
            (loop.loop, "bold"), "  ", _word("live" if loop.state == "running" else loop.state), f"  {loop.mode}"
        ),
        Text(line(loop.goal[:1000]), style="dim", no_wrap=True, overflow="ellipsis"),
        bar,
    ]
    if loop.tasks:
        table = Table("Task", "Group", "State", "Attempts", "Title", box=None, pad_edge=False)
        for t in loop.tasks:
            table.add_row(t.id, str(t.group), _word(t.state), str(t.attempts), Text(line(t.title)))
        parts.append(table)
    for gate in [entry for entry in loop.timeline if entry.role == "checks"][-1:]:
        parts.append(Text.assemble("Checks ", _word(gate.verdict), f": {gate.summary}"))
    parts += (Text(line(f"{one.id}: {one.text}"), style="yellow") for one in loop.questions if not loop.outcome)
    working = (entry for entry in loop.timeline if entry.verdict in ("running", "stuck"))
    parts += [Text(line(loop.reason or ""))] if loop.outcome else map(_step, working)
    return Group(*parts)


def _overview(folders: Sequence[Folder]) -> tuple[RenderableType, bool]:
    """Live loops in full and the others a line each; and whether any is live."""
    found = {folder: status.current(folder) for folder in folders}
    in_full = [folder for folder in folders if not found[folder].outcome or len(folders) == 1]
    table = Table("Loop", "Outcome", "Verified", "Why", box=None, pad_edge=False)
    for one in (found[folder] for folder in folders if folder not in in_full):
        verified = one.tally.removesuffix(" verified")
        table.add_row(Text(one.loop), _word(one.outcome or ""), verified, Text(line(one.reason or "")[:100]))
    parts: list[RenderableType] = [table] if table.rows else []
    for folder in in_full:
        parts += [*([""] if parts else []), _loop_view(overview.detail(folder))]
    return Group(*parts), any(one.state == "running" for one in found.values())


def _step(entry: timeline.Entry) -> Text:
    minutes, seconds = divmod(int((entry.ended or time.time()) - entry.began), 60)
    model = ":".join(filter(None, (entry.provider, entry.model)))
    details = ", ".join(
        filter(None, (" ".join((entry.role, *entry.tasks)), model, f"{minutes}:{seconds:02}", entry.summary))
    )
    return Text.assemble(f"Step {entry.key} ", _word(entry.verdict), f" {details}")


def _word(word: str) -> Text:
    return Text(word, style=_COLOURS.get(word, "red"))
