"""`diff`, `apply` and `clean`: see a loop's changes, bring them home, and clear its worktree away."""

import sys

import click

from loop_engineer.api import loops, runs
from loop_engineer.api.projects import chosen, project_root
from loop_engineer.base.errors import UserError
from loop_engineer.base.templates import line, printable
from loop_engineer.cli.options import loop_argument
from loop_engineer.views import listing, report


@click.command("diff")
@loop_argument
def diff_command(name: str | None) -> None:
    """Show what the loop's tasks have changed, committed or not."""
    changes = loops.diff(chosen(name), binary=not sys.stdout.isatty())  # in a file, it is a patch that applies
    sys.stdout.buffer.write(printable(changes.decode(errors="replace")).encode() if sys.stdout.isatty() else changes)


@click.command("apply")
@loop_argument
@click.option("--verified", is_flag=True, help="Leave out work that no verifier has passed.")
@click.option("--undo", is_flag=True, help="Take the latest apply back.")
def apply_command(name: str | None, verified: bool, undo: bool) -> None:
    """Merge a run's changes into your files: all of them or, on a conflict, none. It commits and stages nothing."""
    if undo and verified:
        raise UserError("--undo takes the latest apply back, whatever it held, so --verified cannot go with it.")
    folder = chosen(name)
    if undo:
        print("\n".join([f"Undid the apply of {folder.id}:", *map(line, runs.undo(folder))]))
        return
    changed, overruled = runs.apply(folder, verified=verified)
    nothing = f"Nothing to apply: {folder.id} has no{' verified' * verified} change that your files lack."
    print("\n".join([f"Applied {folder.id}:", *map(line, changed)]) if changed else nothing)
    if overruled:
        print(f"You have changed these since the last apply, and they stay so: {line(', '.join(overruled[:20]))}")
    if changed:
        _advise(report.report(folder), verified)
    rows = listing.listing(folder.root).loops
    if waiting := [r.loop for r in rows if (r.attention, r.work) == ("finished", "worktree") and r.loop != folder.id]:
        more = f" and {len(waiting) - 5} more" if waiting[5:] else ""
        print(f"`apply` has not yet been given these finished loops: {', '.join(waiting[:5])}{more}")


def _advise(ended: report.Report, verified: bool) -> None:
    if ended.caveat:
        print(f"But {line(ended.caveat)}.")
    print(f"To take this back: loop-engineer apply {ended.loop} --undo")
    if not ended.succeeded and not verified:
        print(f"The loop ended as {ended.outcome}. To leave unverified work out, undo this and apply with --verified.")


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
