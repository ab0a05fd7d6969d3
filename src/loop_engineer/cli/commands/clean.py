"""`clean`: remove the worktrees of ended runs."""

import click

from loop_engineer.cli.options import project_root
from loop_engineer.core import apply


@click.command("clean")
@click.option("--force", is_flag=True, help="Also remove worktrees whose work is not applied.")
def command(force: bool) -> None:
    """Remove this project's finished worktrees. Live loops, reports and branches with commits stay."""
    found = list(apply.clean(project_root(), force))
    for one in found:
        branch = f" The branch {one.branch_kept} stays." if one.branch_kept else ""
        print(f"Kept {one.path}: {one.kept}." if one.kept else f"Removed {one.path}.{branch}")
    if not found:
        print("This project has no worktree of ours.")
