"""Find a project's checks in its own files."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Check

_NODE_SCRIPTS = ("build", "test", "lint", "typecheck")
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
_PYTHON_TESTS = ("test_*.py", "*_test.py", "tests/**/test*.py", "test/**/test*.py", "*/tests/**/test_*.py")


def detect(project: Path) -> tuple[Check, ...]:
    """The checks of every toolchain at the project's top; the Makefile's only where there is no other."""
    finders: tuple[Callable[[Path], list[str]], ...] = (_node, _python, _rust, _go, _java)
    return tuple(Check(command) for command in [c for find in finders for c in find(project)] or _make(project))


def _read(path: Path) -> str:
    return files.read_text(path, 5 * files.MB, path.name) if path.is_file() else ""


def _node(project: Path) -> list[str]:
    try:
        scripts = dict(json.loads(_read(project / "package.json") or "{}").get("scripts") or {})
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise UserError(
            f"package.json is not a JSON object ({error}). Fix it, or name a check with --check."
        ) from error
    tool = next((tool for lock, tool in _NODE_LOCKS.items() if (project / lock).exists()), "npm")
    names = [name for name in _NODE_SCRIPTS if name in scripts and "no test specified" not in str(scripts[name])]
    return [f"{tool} test" if name == "test" and tool != "bun" else f"{tool} run {name}" for name in names]


def _python(project: Path) -> list[str]:
    tests = next((found for pattern in _PYTHON_TESTS for found in project.glob(pattern)), None)
    configuration = "".join(_read(project / name) for name in _PYTHON_FILES)
    if not tests and "pytest" not in configuration:
        return []
    local = (f"{env}/{tail}" for env in (".venv", "venv") for tail in ("bin/python", "Scripts/python.exe"))
    python = next((path for path in local if (project / path).exists()), None)
    if not python and (project / "uv.lock").exists() and shutil.which("uv"):
        return ["uv run pytest"]
    if not python and (project / "poetry.lock").exists() and shutil.which("poetry"):
        return ["poetry run pytest"]
    has_pytest = shutil.which("pytest", path=str((project / python).parent) if python else None)
    python = python or ("python" if os.name == "nt" else "python3")
    if tests and not has_pytest and "pytest" not in configuration and "unittest" in _read(tests):
        folder = tests.parent.relative_to(project).as_posix()
        plain = folder == "." or (tests.parent / "__init__.py").exists()
        return [f"{python} -m unittest" + ("" if plain else f" discover -s {shlex.quote(folder)}")]
    # `python -m` puts the project on the import path, but a pytest on PATH may belong to another Python.
    elsewhere = has_pytest and "/" not in python and Path(has_pytest).parent != Path(shutil.which(python) or "").parent
    return ["pytest" if elsewhere else f"{python} -m pytest"]


def _rust(project: Path) -> list[str]:
    return ["cargo test"] if (project / "Cargo.toml").is_file() else []


def _go(project: Path) -> list[str]:
    return ["go build ./...", "go test ./..."] if (project / "go.mod").is_file() else []


def _java(project: Path) -> list[str]:
    """Both go on after a module that fails, so that the other modules' tests do not seem to have dropped out."""
    if (project / "pom.xml").is_file():
        return [f"{_wrapped(project, 'mvn', '.cmd')} --batch-mode --fail-at-end test"]
    if any((project / name).is_file() for name in _GRADLE_FILES):
        return [f"{_wrapped(project, 'gradle', '.bat')} --continue test"]
    return []


def _wrapped(project: Path, tool: str, windows_suffix: str) -> str:
    wrapper = f"{tool}w{windows_suffix if os.name == 'nt' else ''}"
    return f"./{wrapper}" if os.access(project / wrapper, os.X_OK) else tool


def _make(project: Path) -> list[str]:
    makefile = "".join(_read(project / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    return [
        f"make {name}"
        for name in ("test", "check")
        if re.search(rf"^(?:[\w-]+ +)*{name}(?: +[\w-]+)* *::?(?![:=])", makefile, re.MULTILINE)
    ][:1]
