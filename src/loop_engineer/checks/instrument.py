"""Set a check's command and environment so that any runner below it reports each test.

No runner is given an option through the environment that it could refuse. Python and Node load a hook that watches from
inside; `go` and `cargo` are reached through a relay. A script that drops our variables loses the results, and no more.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from loop_engineer.base import files, process
from loop_engineer.checks import recordings
from loop_engineer.checks.validate import program

PYTEST_REPORT = "report.xml"
PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")

_HOOKS = Path(__file__).absolute().with_name("hooks")
_SCRIPTS = ("[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "package.json", "*.sh", "scripts/*.sh")
_RELAYED = {"go": "go.mod", "cargo": "Cargo.toml"}


def instrument(
    argv: list[str], folder: Path, env: Mapping[str, str], results: Path, *, own_report: bool, output: int
) -> tuple[list[str], dict[str, str]]:
    """`output` is the descriptor that the check will write to."""
    env = recordings.without_hooks(env)
    scripts = "\n".join([shlex.join(argv), _scripts(argv, folder)])
    # A loader of `.env` sets only the variables that are unset.
    defaults = re.findall(r"^(?:export +)?(PYTHONPATH|NODE_OPTIONS|PYTEST_ADDOPTS) *=", text_of(folder / ".env"), re.M)
    added: dict[str, str] = {}

    def add(name: str, piece: str, separator: str) -> None:
        if name not in defaults and not _is_consulted(name, scripts):
            added[name] = piece + separator if env.get(name) else piece
            env[name] = added[name] + env.get(name, "")

    tox = ["PYTEST_ADDOPTS", *([] if env.get("PYTHONPATH") else ["PYTHONPATH", recordings.RESULTS, recordings.ADDED])]
    env["TOX_OVERRIDE"] = ";".join(filter(None, [env.get("TOX_OVERRIDE"), f"testenv.pass_env+={','.join(tox)}"]))
    env["TOX_TESTENV_PASSENV"] = " ".join([env.get("TOX_TESTENV_PASSENV", ""), *tox]).strip()
    if own_report:  # only this family names each test's file
        env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} -o junit_family=xunit1".strip()
    settings = text_of(*(folder / name for name in PYTEST_SETTINGS))
    if not re.search("--junit-?xml", scripts + settings + env.get("PYTEST_ADDOPTS", "")):
        # For a pytest that our hook does not reach. `-p` makes the option known even after `-p no:junitxml`.
        options = ["-p", "junitxml", f"--junitxml={results / PYTEST_REPORT}", "-o", "junit_family=xunit1"]
        add("PYTEST_ADDOPTS", shlex.join([*options, "--continue-on-collection-errors"]), " ")

    # Where the variable is unset, `src:$PYTHONPATH` has an empty entry, which stands for the current folder.
    extended = not env.get("PYTHONPATH") and re.search(r"\$[({]?PYTHONPATH\b", scripts)
    add("PYTHONPATH", f"{_HOOKS}{os.pathsep if extended else ''}", os.pathsep)
    if program(argv[0]) == "env":
        argv = [
            word.replace("=", f"={_HOOKS}{os.pathsep}", 1) if re.match("PYTHONPATH=.", word) else word for word in argv
        ]
    if not re.search(r"--(?:experimental-)?(?:permission|policy)\b|\bdeno ", scripts + env.get("NODE_OPTIONS", "")):
        hook = (_HOOKS / "node.cjs").as_posix()
        add(
            "NODE_OPTIONS",
            "--require " + (json.dumps(hook, ensure_ascii=False) if re.search('[ "]', hook) else hook),
            " ",
        )

    relay = _relay(output)
    if program(argv[0]) in _RELAYED:
        if process.find(argv[0], folder, env):
            argv = [*relay, *argv]
    elif tools := [tool for tool in _RELAYED if _can_relay(tool, folder, env, scripts)]:
        for tool in tools:
            files.write(results / "bin" / tool, f'#!/bin/sh\nexec {shlex.join(relay)} {tool} "$@"\n', 0o755)
        add("PATH", str(results / "bin"), os.pathsep)
    return argv, {**env, recordings.RESULTS: str(results), recordings.ADDED: json.dumps(added)}


def text_of(*paths: Path) -> str:
    """For a search, so that what cannot be read is left out."""
    found = []
    for path in paths:
        try:
            if path.is_file() and path.stat().st_size < files.MB:
                found.append(path.read_text("utf-8-sig", errors="replace"))
        except OSError:
            continue
    return "\n".join(found)


def _scripts(argv: list[str], folder: Path) -> str:
    """The files through which this command may reach a runner."""
    named = [folder / word / name for word in argv for name in ("", "Makefile", "package.json")]
    return text_of(*{*named, *(path for pattern in _SCRIPTS for path in folder.glob(pattern))})


def _is_consulted(name: str, scripts: str) -> bool:
    """Whether a script supplies a value only if the variable has none, so that ours would take its place."""
    pattern = rf"\b{name}\s*\?=|\$\{{{name}:?[-=]|\bifn?def\s+{name}\b|(?:-[zn]\s+\"?|\bifn?eq\b.*)\$+[({{]?{name}\b"
    return bool(re.search(pattern, scripts))


def _can_relay(tool: str, folder: Path, env: Mapping[str, str], scripts: str) -> bool:
    """Not for a script that finds other files from where the tool lies."""
    used = (folder / _RELAYED[tool]).exists() or re.search(rf"(?i)\b{tool}\b.* test\b", scripts)
    located = re.search(rf"(?:dir|realpath|readlink).*(?:which|command -v) {tool}\b", scripts)
    return bool(os.name == "posix" and used and not located and shutil.which(tool, path=env.get("PATH", "")))


def _relay(output: int) -> list[str]:
    """Isolated from the Python settings of the project, which are meant for its own interpreter."""
    paths = [str(_HOOKS.parents[2]), *filter(os.path.isabs, sys.path)]
    code = f"import sys; sys.path += {paths!a}; from loop_engineer.checks.relay import main; main()"
    return [sys.executable, "-I", "-S", "-B", "-c", code, str(os.fstat(output).st_ino)]
