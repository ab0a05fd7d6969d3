"""Show a run as it goes: a live view in a terminal, plain lines anywhere else."""

import os
import sys
import time
from contextlib import suppress

from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line
from loop_engineer.runner import drive as driver
from loop_engineer.runner.options import Options
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import report


def drive(folder: Folder, options: Options) -> int:
    if not sys.stderr.isatty() or os.environ.get("CI"):
        return driver.drive(folder, options, _plain)
    from rich.console import Console, RenderableType
    from rich.live import Live

    from loop_engineer.cli.display import loop_view

    def view() -> RenderableType:
        with suppress(UserError):  # the driver reports it
            return loop_view(Journal(folder).state)
        return ""

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Live(console=console, get_renderable=view, refresh_per_second=2, transient=True):
        return driver.drive(folder, options, lambda text: console.print(_stamped(text)))


def sum_up(folder: Folder) -> None:
    ended = report.report(folder, Journal(folder).state)
    print(f"{ended.loop}: {ended.outcome}. {line(ended.reason or '')}")
    if ended.spend:
        costs = [one.cost for one in ended.spend if one.cost is not None]
        unpriced = " or more" if any(one.unpriced_calls for one in ended.spend) else ""
        print(f"Model calls: {ended.calls}. Cost: {f'${sum(costs):.2f}{unpriced}' if costs else 'unknown'}.")
    print(f"Report: {folder.path / 'REPORT.md'}")
    for command in ended.next:
        print(f"Next: {command}")


def _stamped(text: str) -> str:
    return f"{time.strftime('%H:%M:%S')} {text}"


def _plain(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep the run from ending properly
        sys.stderr.write(_stamped(text) + "\n")
