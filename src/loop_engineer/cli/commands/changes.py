"""`diff`, `apply` and `clean`: see a loop's changes, bring them home, and clear its worktree away."""

import sys

import click

from loop_engineer.api import loops, runs
from loop_engineer.api.projects import chosen, project_root
from loop_engineer.base.templates import line, printable
from loop_engineer.cli.options import loop_argument
from loop_engineer.views import status


@click.command("diff")
@loop_argument
def diff_command(name: str | None) -> None:
    """Show what the loop's tasks have changed, committed or not."""
    changes = loops.diff(chosen(name), binary=not sys.stdout.isatty())  # in a file, it is a patch that applies
    sys.stdout.buffer.write(printable(changes.decode(errors="replace")).encode() if sys.stdout.isatty() else changes)


@click.command("apply")
@loop_argument
def apply_command(name: str | None) -> None:
    """Merge a run's changes into your files: all of them or, on a conflict, none. It commits and stages nothing."""
    folder = chosen(name)
    changed = runs.apply(folder)
    print("\n".join(["Applied:", *map(line, changed)]) if changed else "Nothing to apply: you have all of its changes.")
    if changed and not (ended := status.current(folder)).succeeded:
        print(f"The loop ended as {ended.outcome}, so read `loop-engineer report {folder.id}` for what is unverified.")


@click.command("clean")
@click.option("--force", is_flag=True, help="Also remove worktrees whose work is not applied.")
def clean_command(force: bool) -> None:
    """Remove this project's finished worktrees. Live loops, reports and branches with commits stay."""
    found = list(runs.clean(project_root(), force))
    for one in found:
        branch = f" The branch {one.branch_kept} stays." if one.branch_kept else ""
        print(f"Kept {one.path}: {one.kept}." if one.kept else f"Removed {one.path}.{branch}")
    if not found:
        print("This project has no worktree of ours.")
