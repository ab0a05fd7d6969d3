"""What several commands share: the LOOP argument and --json."""

from pathlib import Path

import click
import msgspec

from loop_engineer.base.errors import UserError
from loop_engineer.store import project
from loop_engineer.store.paths import Folder
from loop_engineer.views import status

loop_argument = click.argument("name", metavar="[LOOP]", required=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def project_root() -> Path:
    if root := project.nearest(Path.cwd()):
        return root
    raise UserError("There is no loop-stack/ here or in a folder above. Start a loop with `loop-engineer init`.")


def chosen(name: str | None) -> Folder:
    """The loop that was named; else the only live one; else, if none is live, the latest."""
    root = project_root()
    if name is not None:
        return project.named(root, name)
    folders, problems = status.listed(root)
    live = [folder for folder, found in folders.items() if not found.outcome]
    if problems and not live:
        raise problems[0]
    if len(live) > 1:
        raise UserError(f"Several loops are live. Name one: {', '.join(folder.id for folder in live)}.")
    if not folders:
        raise UserError(f"{root} has no loop yet. Start one with `loop-engineer init`.")
    return live[0] if live else max(folders, key=lambda folder: folder.journal.stat().st_mtime_ns)
