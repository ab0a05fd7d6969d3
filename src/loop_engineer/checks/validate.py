"""Decide whether a line of text may be run as a check. Checks run without a shell."""

import posixpath
import re
import shlex
from pathlib import Path

from loop_engineer.base import process, system
from loop_engineer.base.errors import UserError
from loop_engineer.engine.ownership import inside
from loop_engineer.engine.settings import Check

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
_OPERATOR = re.compile(r"&&|\|\||\$\(|\$\{?[A-Za-z_]\w*|[;&|<>`\n]")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPERS = {"env", "command", "nice", "nohup", "time", "timeout", "xargs", "exec"}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_HARMFUL = {
    *("sudo", "su", "doas", "rm", "rmdir", "shred", "dd", "mkfs", "shutdown", "reboot", "kill", "killall", "pkill")
}
_GIT_WRITES = {
    *("push", "reset", "clean", "rebase", "checkout", "switch", "restore", "stash", "branch", "tag", "remote", "pull"),
    *("commit", "merge", "revert", "cherry-pick", "rm", "gc", "prune", "reflog", "filter-branch", "update-ref"),
}
_GIT_VALUE_OPTIONS = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}


def vetted(command: str) -> str:
    """The command without stray blanks, and quoted as `shlex` reads it. Raises with the way to write it."""
    command = command.strip()
    if not "".join(command.split()).isprintable():
        raise UserError(f"The check {command!a} holds a code that is no character. Type it again.")
    posix = _with_plain_backslashes(command) if system.WINDOWS else command
    try:
        words = shlex.split(posix)
    except ValueError as error:
        raise UserError(f"The check `{command}` cannot be read ({error}). Close its quotes.") from error
    if not words:
        raise UserError("A check is empty. Give a command such as `pytest`, or use --no-check.")
    if operator := _OPERATOR.search(_QUOTED.sub("", posix)):
        raise UserError(
            f"The check `{command}` holds {operator[0]!r}, but checks run without a shell. Give each command as a "
            "check of its own, or put the line in a script or make target and name that."
        )
    if _ASSIGNMENT.match(words[0]):
        raise UserError(f"The check `{command}` sets a variable, which needs a shell. Write `env {command}`.")
    if words[0] == "cd":
        raise UserError(f"The check `{command}` needs a shell. Write `cd FOLDER && COMMAND`, which we read ourselves.")
    if harm := _harm(words):
        raise UserError(
            f"The check `{command}` runs `{harm}`. A check runs many times, unattended, and should only look: "
            "give the test command alone."
        )
    return command if posix == command else shlex.join(words)


def _with_plain_backslashes(command: str) -> str:
    """On Windows a backslash parts folders, and escapes only a double quote."""
    quote, pieces = "", []
    for piece in re.findall(r"\\+\"?|.", command, re.DOTALL):
        if quote == "'":
            quote = "" if piece == "'" else quote
        elif piece.endswith('"') and piece.count("\\") % 2 == 0:
            quote = "" if quote else '"'
        elif piece == "'" and not quote:
            quote = "'"
        elif piece.endswith("\\"):
            piece *= 2
        pieces.append(piece)
    return "".join(pieces)


def program(word: str) -> str:
    return posixpath.basename(word.replace("\\", "/")).lower().removesuffix(".exe")


def _harm(words: list[str]) -> str | None:
    name = program(words[0]) if words else ""
    if name in _HARMFUL:
        return name
    if name in _WRAPPERS:
        starts = (n for n in range(1, len(words)) if program(words[n]) in {*_HARMFUL, *_SHELLS, "git"})
        return _harm(words[next(starts, len(words)) :])
    if name in _SHELLS:
        script = next((b for a, b in zip(words, words[1:], strict=False) if re.fullmatch(r"-\w*c", a)), "")
        return next(filter(None, (_harm(part.split()) for part in re.split(r"[;&|\n()`]+", script))), None)
    if name == "git":
        pairs = zip(words, words[1:], strict=False)
        verb = next((word for before, word in pairs if word[:1] != "-" and before not in _GIT_VALUE_OPTIONS), "")
        return f"git {verb}" if verb in _GIT_WRITES else None
    return None


def check_of(given: Check) -> Check:
    """A check that may be run. `cd FOLDER && COMMAND`, as we print one with a folder, is understood."""
    command, cwd = given.command.strip(), given.cwd
    if not cwd and (found := re.fullmatch(r"""cd +('[^']*'|"[^"]*"|[^\s'"]+) *&&(.*)""", command)):
        command, cwd = found[2], found[1].strip("'\"")
    for name, path in (("junit path", given.junit), ("folder", cwd)):
        if path and inside(path) is None:
            raise UserError(f"The {name} {path} must be relative to the project and lie inside it.")
    return Check(vetted(command), given.junit, "" if (folder := inside(cwd) or ".") == "." else folder)


def obstacle(check: Check, project: Path) -> str | None:
    """What would keep it from starting."""
    words = (word for word in shlex.split(check.command) if word != "env" and not _ASSIGNMENT.match(word))
    name = next(words, "env")
    if not (project / check.cwd).is_dir():
        return f"`{check.label}` cannot start: there is no folder {check.cwd}."
    found = name.startswith("-") or process.find(name, project / check.cwd)
    return None if found else f"`{check.label}` cannot start: {name} is not found."
