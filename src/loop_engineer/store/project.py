"""Find the project and its loops, name a new loop, and let one loop at a time work in the project's folder."""

import os
import re
import unicodedata
import zlib
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked
from loop_engineer.store.journal import Journal, gone
from loop_engineer.store.paths import DONE, STACK, Folder, holds_loop, runtime

MAX_ID = 24
CONFIG = "loop-engineer.yml"
_MARKERS = (
    *(STACK, CONFIG, "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "Makefile"),
    *("pom.xml", "build.gradle", "build.gradle.kts"),
)
_FILLER = {
    *("a", "an", "the", "and", "or", "of", "to", "in", "on", "for", "with", "that", "this", "it", "its", "is", "are"),
    *("be", "so", "at", "by", "as", "from", "into", "our", "my", "we", "i", "please", "all", "should", "can", "you"),
}
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # no folder names on Windows


def for_init(cwd: Path, git_top: Path | None) -> Path:
    """The nearest folder upward that looks like a project, never above the git top or, without git, `cwd`."""
    top = git_top or cwd
    upward = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(top)]
    return next((folder for folder in upward if any((folder / name).exists() for name in _MARKERS)), top)


def nearest(cwd: Path) -> Path | None:
    return next((folder for folder in (cwd, *cwd.parents) if (folder / STACK).is_dir()), None)


def loops(root: Path) -> list[Folder]:
    names = (entry.name for entry in os.scandir(root / STACK) if holds_loop(entry.path))
    return [Folder(root, id) for id in sorted({name.removesuffix(DONE) for name in names})]


def named(root: Path, name: str) -> Folder:
    """`name` may end in _DONE, or be the folder's path as a shell completes it."""
    id = Path(name).name.removesuffix(DONE)
    if id not in ("", "..") and Folder(root, id).journal.exists():
        return Folder(root, id)
    if id not in ("", "..", ".global") and Folder(root, id).store.exists():
        raise gone(Folder(root, id))
    known = [folder.id for folder in loops(root)]
    fix = f"Its loops: {', '.join(known[:20])}." if known else "Start one with `loop-engineer init`."
    raise UserError(f"There is no loop {name!r} in {root / STACK}. {fix}")


def claim(root: Path, goal: str, wanted: str | None) -> Folder:
    """Make the new loop's folder. Making it is what takes the id, so two `init` at once get two."""
    stem = wanted or slug(goal)
    (root / STACK).mkdir(exist_ok=True)
    number = 1
    while True:
        suffix = f"-{number}" if number > 1 else ""
        id = stem if wanted else stem[: MAX_ID - len(suffix)].rstrip("-") + suffix
        if not is_taken(root, id):
            try:
                (root / STACK / id).mkdir()
                return Folder(root, id)
            except FileExistsError:
                pass
        if wanted:
            raise UserError(f"The loop id {id!r} is taken. Choose another, or leave --loop-id out.", "loop_id")
        number += 1


def check_id(id: str) -> None:
    plain = re.fullmatch(r"\w[\w.-]{0,63}", id) and ".." not in id and not id.endswith((".", ".lock"))
    if not plain or id.upper().endswith(DONE) or _DEVICES.fullmatch(id):
        raise UserError(
            f"{id!r} cannot be a loop id. Use one plain folder name: up to 64 letters, digits, dots, hyphens or "
            f"underscores, not starting with a dot or hyphen and not ending in {DONE}."
        )


def is_taken(root: Path, id: str) -> bool:
    return (
        (root / STACK / ".batches" / id).exists()
        or (root / STACK / id).exists()
        or (root / STACK / f"{id}{DONE}").exists()
    )


def slug(goal: str) -> str:
    plain = unicodedata.normalize("NFKD", goal[:2000]).lower()
    words = re.findall(r"[a-z0-9]+", re.sub(r"[\u0300-\u036f'’]", "", plain))
    chosen = ([word for word in words if word not in _FILLER] or words)[:4]
    while len(chosen) > 1 and len("-".join(chosen)) > MAX_ID:
        chosen.pop()
    name = "-".join(chosen)[:MAX_ID]
    if sum(letter.isalpha() and not letter.isascii() for letter in plain) > len(name):  # another script says the most
        return f"{name[: MAX_ID - 7].rstrip('-') or 'loop'}-{zlib.crc32(goal.encode()) % 16**6:06x}"
    return f"loop-{name}".rstrip("-") if not name or _DEVICES.fullmatch(name) else name


def occupy(folder: Folder) -> str | None:
    """Take the project's working tree, or name the live loop that has it."""
    record = runtime(folder.root) / ".tenant"
    if record.exists() and record.read_text("utf-8") == folder.id:
        return None
    with locked(runtime(folder.root) / ".shared.lock"):
        if (other := holder(folder.root)) and other != folder.id:
            return other
        files.write(record, folder.id)
    return None


def holder(root: Path) -> str | None:
    record = runtime(root) / ".tenant"
    id = record.read_text("utf-8") if record.exists() else None
    return id if id and _is_live(Folder(root, id)) else None


def _is_live(folder: Folder) -> bool:
    try:
        state = Journal(folder).state
    except UserError:  # deleted or unreadable: it drives nothing
        return False
    return not state.outcome and not state.worktree
