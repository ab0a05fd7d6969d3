"""`note`, `steer`, `cancel` and `resume`: a word to a loop from outside."""

from typing import Any

import click

from loop_engineer.api import Request, in_host, loops
from loop_engineer.api.projects import chosen
from loop_engineer.cli.options import loop_argument, request_options


@click.command("note", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="LOOP")
@click.argument("step", type=int)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def note_command(name: str, step: int, words: tuple[str, ...]) -> None:
    """Say that a step is still being worked on. Shown in STATUS.md."""
    loops.note(chosen(name), step, " ".join(words))
    print("Noted.")


@click.command("steer", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="LOOP")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def steer_command(name: str, words: tuple[str, ...]) -> None:
    """Add a remark to every later brief."""
    loops.steer(chosen(name), " ".join(words))
    print("Every later brief will carry that. Steps that are already running have not seen it.")


@click.command("cancel")
@loop_argument
def cancel_command(name: str | None) -> None:
    """Stop a loop and write its report. It can be resumed."""
    ended = loops.cancel(chosen(name))
    print(f"Loop {ended.loop} has ended: {ended.outcome}. Its report: {ended.dir}/REPORT.md")


@click.command("resume")
@loop_argument
@request_options("init", "resume")
def resume_command(name: str | None, **fields: Any) -> None:
    """Reopen a loop, with fresh attempts for its skipped and blocked tasks. A limit counts what is already used."""
    resumed = loops.resume(folder := chosen(name), Request(**fields))
    in_host.follow(folder, resumed)
    print(f"Loop {resumed.loop} is live. Now run: {resumed.then}")
