"""Write `loop-engineer.yml`, and say what holds."""

import json
from pathlib import Path

import msgspec

from loop_engineer import config
from loop_engineer.base import files, sandbox
from loop_engineer.base.templates import render
from loop_engineer.checks.detect import detect
from loop_engineer.store.project import CONFIG


def write(root: Path) -> tuple[Path, bool]:
    """The file, and whether it is new: one that exists is kept."""
    if is_new := not (root / CONFIG).exists():
        checks = [
            json.dumps(msgspec.to_builtins(check) if check.cwd else check.command, ensure_ascii=False)
            for check in detect(root)
        ]
        files.write(
            root / CONFIG,
            render("config.yml.j2", checks=checks, workflow=config.Workflow(), sandbox=not sandbox.obstacle()),
        )
    return root / CONFIG, is_new


def values(root: Path) -> tuple[dict[str, dict[str, object]], list[str]]:
    """Each value with where it came from, and the warnings."""
    loaded = config.load(root)
    rows = {
        key: {"value": value, "from": loaded.name if key in loaded.given else "default"}
        for key, value in config.values(loaded.config)
        if key in loaded.given or not key.startswith(("roles.", *config.WITHOUT_EFFECT))
    }
    if not loaded.config.all_checks:
        rows["checks"] = {"value": [check.label for check in detect(root)], "from": "detected"}
    return rows, loaded.warnings
