"""Give a copy of a project its own dependency folders. Through a link, a run would test and change the user's."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from loop_engineer.base import files

ENVIRONMENTS = (".venv", "venv")
FOLDERS = ("node_modules", "vendor", "deps", ".dart_tool", *ENVIRONMENTS)
_CODE = (".py", ".js", ".cjs", ".mjs", ".go", ".rs", ".rb", ".php", ".ex", ".erl")
_MAX_TEXT = 1024 * 1024
# On Windows pip installs a command as a program, then a line that names its Python, then a zip of the script.
_LAUNCHER_LINE = re.compile(rb'#!"?(?P<python>[^\0\r\n"]+\.exe)"?[^\0\r\n]*[\r\n]+(?=PK\x03\x04)', re.IGNORECASE)
# Where installers write down a project's place.
_HOLD_PATHS = (
    *("bin/*", "Scripts/*", "pyvenv.cfg", ".bin/*", ".modules.yaml", ".pnpm-workspace-state*.json"),
    *(
        f"{site}/{name}"
        for site in ("lib/*/site-packages", "Lib/site-packages")
        for name in ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
    ),
)


def among(top: Path, names: Iterable[str]) -> list[str]:
    """The dependency folders among what no snapshot holds."""
    return [name.rstrip("/") for name in names if _is_dependency(top / name)]


def is_manifest(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(
        re.fullmatch(r"package\.json|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|.*[-.]lock(\.\w+)?", name)
    )


def _is_dependency(path: Path) -> bool:
    return path.is_dir() and (path.name in FOLDERS or path.suffix == ".egg-info" or (path / "pyvenv.cfg").is_file())


def searching(env: Mapping[str, str], paths: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The environment with these folders first in each variable."""
    return {**env, **{name: os.pathsep.join(filter(None, (*first, env.get(name)))) for name, first in paths.items()}}


def copy(source: Path, target: Path, names: Iterable[str]) -> None:
    """Copy these folders from below `source` to `target`, and point all that led into the one at the other."""
    for name in names:
        if (target / name).is_symlink():
            (target / name).unlink()
        files.remove_tree(target / name, ignore_errors=True)
        shutil.copytree(source / name, target / name, symlinks=True, ignore_dangling_symlinks=True)
        moves = {str((source / name).resolve()): str(target / name), str(source): str(target)}
        repoint(_links(target / name), moves)
        for file in (file for pattern in _HOLD_PATHS for file in (target / name).glob(pattern)):
            if file.is_file() and not file.is_symlink() and file.stat().st_size <= _MAX_TEXT:
                content = file.read_bytes()
                if (new := moved_file(content, moves)) != content:
                    file.chmod(file.stat().st_mode | 0o200)
                    file.write_bytes(new)


def repoint(links: Iterable[Path], moves: Mapping[str, str]) -> None:
    for link in links:
        if (leads := moved(old := os.readlink(link), moves)) != old:
            link.unlink()
            link.symlink_to(leads)


def moved_file(content: bytes, moves: Mapping[str, str]) -> bytes:
    """As `moved`, for a text file or one of pip's launchers. Any other stays as it is."""
    with suppress(UnicodeError):  # only Windows refuses to decode some bytes
        if b"\0" not in content:
            return os.fsencode(moved(os.fsdecode(content), moves))
        line = _LAUNCHER_LINE.search(content) if content.startswith(b"MZ") else None
        if line and (python := moved(old := os.fsdecode(line["python"]), moves)) != old:
            rest = content[line.end("python") :].removeprefix(b'"')
            return content[: line.start()] + os.fsencode(f'#!"{python}"') + rest
    return content


def moved(text: str, moves: Mapping[str, str]) -> str:
    """The text with each of these folders replaced, where it stands as a whole path or the start of one."""
    olds = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.-])(?:{olds})(?![\w.-])", lambda found: moves[found[0]], text)


def stamp(folder: Path) -> int:
    """Changes when a package is installed or removed."""
    marks = ("lib/*/site-packages", "Lib/site-packages", ".package-lock.json", ".modules.yaml", ".yarn-*", "*.txt")
    paths = [path for pattern in marks for path in folder.glob(pattern)]
    return max(path.stat().st_mtime_ns for path in paths or [folder])


def sources(folder: Path) -> Iterator[Path]:
    """The installed code in a dependency folder: no caches, and nothing that says where the project is."""
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name == ".pnpm" or not name.startswith((".", "__pycache__"))]
        yield from (Path(place, name) for name in names if name.endswith(_CODE) and "editable" not in name)


def _links(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in list(entries):
            if entry.is_symlink():
                yield Path(entry.path)
            elif entry.is_dir():
                yield from _links(Path(entry.path))
