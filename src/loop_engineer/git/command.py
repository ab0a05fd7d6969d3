"""Run git, and ask it about the repository around a folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import process
from loop_engineer.base.errors import UserError

# Set when we are called from a git hook; they would point every command at the caller's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
_PATHS_PER_COMMAND = 100


class Repository(NamedTuple):
    top: Path
    prefix: str  # the folder that was asked about, relative to the top: "" or ending in "/"
    common_dir: Path
    index_file: Path
    object_format: str
    head: str | None
    branch: str | None  # "HEAD" when detached


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def attempt(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> process.Finished:
    # Without optional locks, reading commands leave the user's index alone.
    variables = {**environment(), "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", **(env or {})}
    try:
        return process.run(["git", *args], cwd, variables, stdin=stdin)
    except FileNotFoundError as error:
        cause = "git is not on PATH. Install git 2.31 or later." if cwd.is_dir() else f"The folder {cwd} is gone."
        raise UserError(cause) from error


def git(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    done = attempt(cwd, *args, stdin=stdin, env=env)
    if done.code:
        raise UserError(f"git {args[0]} failed in {cwd}: {text(done.stderr)[-500:]}")
    return done.stdout


def text(output: bytes) -> str:
    return output.decode(errors="backslashreplace").strip()


def split(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]


def join(items: Iterable[bytes]) -> bytes:
    return b"".join(item + b"\0" for item in items)


def batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    """Few enough paths at a time for any system's command line."""
    return (paths[start : start + _PATHS_PER_COMMAND] for start in range(0, len(paths), _PATHS_PER_COMMAND))


def repository(folder: Path) -> Repository | None:
    """Ask git, not the disk: Codex's sandbox shows an empty `.git` in a plain folder."""
    places = ("--show-toplevel", "--show-prefix", "--git-common-dir", "--git-path", "index", "--show-object-format")
    done = attempt(folder, "rev-parse", "--path-format=absolute", *places, "HEAD", "--symbolic-full-name", "HEAD")
    lines = os.fsdecode(done.stdout).split("\n")
    if "safe.directory" in (said := text(done.stderr)):  # the name of the setting is not translated
        raise UserError(f"Git refuses to work in {folder}: {said}")
    if lines[0].startswith("--path-format"):  # rev-parse repeats an option that it does not know
        raise UserError(f"This is {text(attempt(folder, '--version').stdout)}. Install git 2.31 or later.")
    if len(lines) < 6:
        return None
    top, prefix, common, index, object_format = lines[:5]
    unborn = bool(done.code)
    head, ref = (None, text(attempt(folder, "symbolic-ref", "HEAD").stdout)) if unborn else lines[5:7]
    branch = ref.removeprefix("refs/heads/") if ref else None
    return Repository(Path(top), prefix, Path(common), Path(index), object_format, head, branch)


def ignored(folder: Path, paths: Iterable[str], env: Mapping[str, str] | None = None) -> set[str]:
    """Those of the paths that git's ignore rules match."""
    variables = {**(env or {}), "GIT_LITERAL_PATHSPECS": "0"}  # check-ignore refuses that setting
    names = join(b"./" + os.fsencode(path) for path in paths)
    done = attempt(folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=names, env=variables)
    return {os.fsdecode(name).removeprefix("./") for name in split(done.stdout)}
