"""The files that `file init` and `file scaffold` write. Neither replaces one that exists."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.templates import render
from loop_engineer.loopfile import state_json
from loop_engineer.loopfile.document import Document

MEMORY = Path("Memory/memory.json")


def starter() -> dict[Path, str]:
    return {
        Path("Goal.loop"): render("loopfile/Goal.loop.j2"),
        MEMORY: memory_text({}),
        state_json.STATE: state_json.text(state_json.View(loop_file="Goal.loop", status="pending")),
        **{Path(".loop/skills", name): render(f"loopfile/{name}.j2") for name in ("loop.md", "loop-strategies.md")},
    }


def around(document: Document, name: str) -> dict[Path, str]:
    return {
        Path("Goal.md"): "# Goal\n\n" + "".join(f"{row.removeprefix('    ')}\n" for row in document.goal.split("\n")),
        MEMORY: memory_text(document.memory),
        Path("skills/.gitkeep"): "",
        state_json.STATE: state_json.text(
            state_json.View(loop_file=name, status="pending", max_iterations=document.max_iterations)
        ),
    }


def write(folder: Path, contents: dict[Path, str]) -> Iterator[tuple[Path, bool]]:
    """Each path, and whether it was written."""
    for name, content in contents.items():
        if new := not os.path.lexists(folder / name):
            files.write(folder / name, content)
        yield folder / name, new


def memory_text(memory: object) -> str:
    return json.dumps(memory, indent=2, ensure_ascii=False) + "\n"
