"""A word to a loop from outside: from its user, or from the agent of one of its steps."""

from pathlib import Path
from typing import Any

import click

from loop_engineer.api import Folder, Request, in_host, loops, projects
from loop_engineer.api.projects import chosen
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line, render
from loop_engineer.cli.options import json_option, loop_argument, print_json, request_options
from loop_engineer.views.status import Status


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
@click.option("--replan", is_flag=True, help="Have the planner revise the unfinished tasks before more work starts.")
def steer_command(name: str, words: tuple[str, ...], replan: bool) -> None:
    """Add a remark to every later brief."""
    status = loops.steer(folder := chosen(name), " ".join(words), replan=replan)
    print("Every later brief will carry that. Steps that are already running have not seen it.")
    if replan:
        _go_on(folder, status, "The planner will revise the unfinished tasks.")


@click.command("plan")
@loop_argument
@click.option("--file", type=click.Path(path_type=Path), help="Replace the unfinished tasks with those in this file.")
@click.option("--edit", is_flag=True, help="Do that in $EDITOR.")
def plan_command(name: str | None, file: Path | None, edit: bool) -> None:
    """Print the unfinished tasks as YAML, or replace them. A task that is left out is dropped."""
    from loop_engineer.api import plans

    if file and edit:
        raise UserError("--file and --edit both give the new plan. Give one.")
    folder = chosen(name)
    if not file and not edit:
        print(plans.text(folder), end="")
    elif status := plans.from_file(folder, file) if file else plans.edit(folder, _in_editor):
        print("\n".join(f"{task.id} {task.state}: {line(task.title)}" for task in status.tasks))
        _go_on(folder, status, "The plan is changed.")
    else:
        print("The plan is as it was.")


def _in_editor(path: Path) -> None:
    try:
        click.edit(filename=str(path))
    except click.ClickException as error:
        raise UserError(f"{error.message}. The plan stays as it was.") from error


@click.command("cancel")
@loop_argument
def cancel_command(name: str | None) -> None:
    """Stop a loop or a batch, and write its report. It can be resumed."""
    if batch := projects.batch(name):
        from loop_engineer.api import batches

        print(f"{batch.id} has stopped: {batches.cancel(batch).tally}. The same `run` again goes on from here.")
        return
    ended = loops.cancel(chosen(name))
    print(f"Loop {ended.loop} has ended: {ended.outcome}. Its report: {ended.dir}/REPORT.md")


@click.command("resume")
@loop_argument
@request_options("init", "resume")
def resume_command(name: str | None, **fields: Any) -> None:
    """Reopen a loop, with fresh attempts for its skipped and blocked tasks. A limit counts what is already used."""
    resumed = loops.resume(folder := chosen(name), Request(**fields), Path.cwd())
    in_host.follow(folder, resumed)
    print(f"Loop {resumed.loop} is live. Now run: {resumed.then}")


@click.command("approve")
@click.argument("name", metavar="LOOP")
@click.argument("question", required=False)
def approve_command(name: str, question: str | None) -> None:
    """Say yes to a loop's question, such as Q1. With one open question, it need not be named."""
    _go_on(folder := chosen(name), loops.reply(folder, question))


@click.command("answer", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="LOOP")
@click.argument("question")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def answer_command(name: str, question: str, words: tuple[str, ...]) -> None:
    """Answer a loop's question in words. That approves nothing: the worker or the planner goes on from it."""
    _go_on(folder := chosen(name), loops.reply(folder, question, " ".join(words)))


@click.command("gate")
@click.argument("name", metavar="LOOP")
@click.argument("step", type=int)
@json_option
def gate_command(name: str, step: int, as_json: bool) -> None:
    """For a worker: what the test guard would say to the files as they stand. It records and runs nothing."""
    changes = loops.gate(chosen(name), step)
    print_json({"version": 1, "changes": changes}) if as_json else print(render("gate.txt.j2", changes=changes), end="")


def _go_on(folder: Folder, status: Status, done: str = "Noted.") -> None:
    in_host.follow(folder, status)
    if any(one.kind == "plan" for one in status.questions):
        print(f"{done} To go ahead with it, run: loop-engineer approve {status.loop}")
    elif status.outcome:
        print(f"{done} The loop has ended as {status.outcome}; `loop-engineer report {status.loop}` says how to go on.")
    elif batch := projects.batch_of(folder):
        print(f"{done} If {batch.id} has stopped, repeat your `loop-engineer run --tasks ... --each` to go on.")
    else:
        print(f"{done} Unless something is driving {status.loop} already, run: {status.then}")
