"""`config`: write or show `loop-engineer.yml`."""

import json
import sys
from pathlib import Path

import click

from loop_engineer import config
from loop_engineer.base import files
from loop_engineer.base.templates import render
from loop_engineer.checks.detect import detect
from loop_engineer.cli.options import json_option, print_json
from loop_engineer.core import prepare
from loop_engineer.store.project import CONFIG


@click.group("config")
def command() -> None:
    """Write or show loop-engineer.yml."""


@command.command("init")
def write() -> None:
    """Write loop-engineer.yml with the checks that were detected. One that exists is kept."""
    root = prepare.root_for(Path.cwd())
    if (root / CONFIG).exists():
        print(f"Kept {root / CONFIG}, which exists. `loop-engineer config show` prints its values.")
        return
    checks = [json.dumps(check.command, ensure_ascii=False) for check in detect(root)]
    files.write(root / CONFIG, render("config.yml.j2", checks=checks, workflow=config.Workflow()))
    print(f"Wrote {root / CONFIG}.")


@command.command("show")
@json_option
def show(as_json: bool) -> None:
    """Print each value and where it came from."""
    root = prepare.root_for(Path.cwd())
    loaded = config.load(root)
    rows = {
        key: {"value": value, "from": loaded.name if key in loaded.given else "default"}
        for key, value in config.values(loaded.config)
        if key in loaded.given or not key.startswith(("roles.", *config.WITHOUT_EFFECT))
    }
    if not loaded.config.all_checks:
        rows["checks"] = {"value": [check.command for check in detect(root)], "from": "detected"}
    if as_json:
        print_json({"settings": rows, "warnings": loaded.warnings})
        return
    for key, row in rows.items():
        print(f"{key} = {json.dumps(row['value'], ensure_ascii=False)}  ({row['from']})")
    for warning in loaded.warnings:
        print(warning, file=sys.stderr)
