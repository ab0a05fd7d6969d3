"""`config`: write or show `loop-engineer.yml`."""

import json
import sys
from pathlib import Path

import click

from loop_engineer.api import projects, settings
from loop_engineer.cli.options import json_option, print_json


@click.group("config")
def config_command() -> None:
    """Write or show loop-engineer.yml."""


@config_command.command("init")
def write() -> None:
    """Write loop-engineer.yml with the checks that were detected. One that exists is kept."""
    path, is_new = settings.write(projects.root_for(Path.cwd()))
    print(f"Wrote {path}." if is_new else f"Kept {path}, which exists. `loop-engineer config show` prints its values.")


@config_command.command("show")
@json_option
def show(as_json: bool) -> None:
    """Print each value and where it came from."""
    rows, warnings = settings.values(projects.root_for(Path.cwd()))
    if as_json:
        print_json({"settings": rows, "warnings": warnings})
        return
    for key, row in rows.items():
        print(f"{key} = {json.dumps(row['value'], ensure_ascii=False)}  ({row['from']})")
    for warning in warnings:
        print(warning, file=sys.stderr)
