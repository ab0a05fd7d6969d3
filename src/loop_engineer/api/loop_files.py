"""`.loop` files, without a loop: write, check, show and verify them."""

from pathlib import Path

from loop_engineer.api import projects
from loop_engineer.base.templates import render
from loop_engineer.loopfile import document, parse, scaffold, state_json, to_settings
from loop_engineer.loopfile.verify import verify

__all__ = ["verify"]


def write_scaffold(folder: Path, file: Path | None = None) -> list[tuple[Path, bool]]:
    """The files around `file`, or a starter; each with whether it was written."""
    texts = scaffold.around(to_settings.valid(file), to_settings.shown(Path(file.name))) if file else scaffold.starter()
    return list(scaffold.write(folder, texts))


def check(file: Path, cwd: Path) -> tuple[str, bool]:
    """How the file is read, and whether it is valid."""
    faults = to_settings.faults(parsed := parse.read(file))
    terms = None if faults else to_settings.of(parsed, file, projects.root_for(cwd))
    readings = [] if "Verification" in faults else to_settings.readings(parsed)
    values = {"blocks": document.BLOCKS, "document": parsed, "faults": faults, "terms": terms, "readings": readings}
    return render("loopfile/check.txt.j2", **values), not faults


def source(file: Path) -> str:
    return document.source(parse.read(file))


def status(folder: Path) -> str:
    return render("loopfile/status.txt.j2", view=state_json.load(folder))
