"""Limit a check to some test files, where that is known to leave their results as they are."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from loop_engineer.checks.instrument import PYTEST_SETTINGS, text_of
from loop_engineer.checks.validate import program
from loop_engineer.engine.settings import Check

Words = list[str]

_SCRIPT = r".*\.[cm]?[jt]sx?"
_LAUNCHER = re.compile(
    r"(?:(?:env|cross-env) )?(?:\w+=\S* )*"
    r"(?:(?:uv|poetry|pdm|pipenv) run (?:--(?:frozen|locked|no-sync|offline|all-extras|\S+=\S+) )*"
    r"|npx (?:--no-install |--no )?|(?:npm|pnpm|yarn) exec (?:--no )?(?:-- )?|(?:pnpm|yarn) )?"
)
_PYTHON = r"(?:python[\d.]*|py) (?:-[BuIsEb]+ |-[WX] ?\S+ )*-m "
_PACKAGE_SCRIPT = re.compile(r"(npm|pnpm|yarn) (?:-s |--silent )?(?:run |run-script )?([\w:.-]+)(?: -s| --silent)?")
_EXEC = {"npm": ["exec", "--no", "--"], "pnpm": ["exec"], "yarn": ["run"]}
# A part of the tests cannot reach a level of coverage that is set for the whole.
_THRESHOLD = re.compile(r"fail[-_]under|coverageThreshold|\bthresholds\b")
_JS_SETTINGS = ("package.json", "jest.config.*", "vitest.config.*", "vite.config.*")


class _Runner(NamedTuple):
    """An option that is not listed might take a value, or choose tests, so a command with one is not narrowed."""

    command: str
    files: str
    switches: str
    with_value: str
    select: Callable[[Words, Words, Words, Path], Words | None]  # from the options, paths, files and folder


def narrowed(check: Check, project: Path, files: Iterable[str]) -> Check | None:
    """`files` are relative to the project. The result may run more than those, never less."""
    folder, argv = project / check.cwd, shlex.split(check.command)
    inside = sorted({posixpath.relpath(f"/{file}", f"/{check.cwd}") for file in files})
    if not inside or any(file.startswith(("../", "-")) for file in inside):
        return None
    words = _direct(argv, inside, folder) if not _script(argv, folder) else _under_script(argv, inside, folder)
    return Check(shlex.join(words), check.junit, check.cwd) if words else None


def _direct(argv: Words, files: Words, folder: Path) -> Words | None:
    names = [re.sub(r"\s", "_", word if "=" in word or word[:1] == "-" else program(word)) for word in argv]
    line = " ".join([*names, ""])
    for runner in _RUNNERS:
        if head := re.match(f"{_LAUNCHER.pattern}(?:{runner.command}) ", line):
            at = head[0].count(" ")
            parts = _split(argv[at:], runner)
            if not parts or _THRESHOLD.search(line) or not all(re.fullmatch(runner.files, file) for file in files):
                return None
            chosen = runner.select(*parts, files, folder)
            return None if chosen is None else [*argv[:at], *chosen]
    return None


def _script(argv: Words, folder: Path) -> tuple[str, dict[str, Any]] | None:
    found = _PACKAGE_SCRIPT.fullmatch(" ".join(argv))
    try:
        scripts = dict(json.loads(text_of(folder / "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return (found[2], scripts) if found and isinstance(scripts.get(found[2]), str) else None


def _under_script(argv: Words, files: Words, folder: Path) -> Words | None:
    name, scripts = _script(argv, folder) or ("", {})
    try:
        words = shlex.split(scripts[name])
    except ValueError:
        return None
    if re.search(r"[;&|<>`$#\n]", scripts[name]) or not (limited := _direct(words, files, folder)):
        return None
    if limited[: len(words)] == words:
        return [*argv, *(["--"] if argv[0] == "npm" else []), *limited[len(words) :]]
    # The script names paths of its own, so its runner has to be started without it.
    if {f"pre{name}", f"post{name}"} & set(scripts) or limited[0] not in ("node", "mocha", "jest", "vitest"):
        return None
    # `npm exec` looks for a program in the registry before it looks on PATH.
    is_local = any((above / "node_modules/.bin" / limited[0]).exists() for above in (folder, *folder.parents))
    return [argv[0], *_EXEC[argv[0]], *limited] if is_local or (argv[0] == "yarn" and limited[0] != "node") else limited


def _split(words: Words, runner: _Runner) -> tuple[Words, Words] | None:
    """The options, and the other words."""
    options: Words = []
    paths: Words = []
    rest = iter(words)
    for word in rest:
        name, equals, _ = word.partition("=")
        if not word.startswith("-"):
            paths.append(word)
        elif re.fullmatch(runner.switches, name):
            options.append(word)
        elif re.fullmatch(runner.with_value, name):
            options += [word] if equals else [word, next(rest, "")]
        else:
            return None
    return options, paths


def _covered(files: Words, paths: Words) -> bool:
    """Whether the full run has each of these files."""
    patterns = [posixpath.normpath(path).replace("**/", "*") for path in paths]
    return not paths or all(
        any(one == "." or fnmatchcase(file, one) or file.startswith(f"{one}/") for one in patterns) for file in files
    )


def _between(folder: Path, files: Words) -> set[Path]:
    """The folders below `folder` that lead to these files."""
    return {folder / parent for file in files for parent in Path(file).parents[:-1]}


def _pytest(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    settings = text_of(*(folder / name for name in (*PYTEST_SETTINGS, ".coveragerc")))
    # pytest takes its settings from the folder nearest to its arguments, and reads `[` as the start of parameters.
    nearer = any((one / name).exists() for one in _between(folder, files) for name in (*PYTEST_SETTINGS, "setup.py"))
    measured = "--cov" in " ".join([settings, *options]) and _THRESHOLD.search(settings)
    if nearer or measured or "[" in "".join(files) or not _covered(files, paths):
        return None
    return [*options, *files]


def _unittest(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    """By pattern: named on the command line, a file is imported under another name, and a syntax error ends the run."""
    return [*options, *paths, *(word for file in files for word in ("-k", f"*{Path(file).stem}.*"))]


def _node(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    usual = r"(?:^|/)test/|(?:^|/)test(?:-[^/]*)?\.\w+$|[._-]test\.\w+$"
    chosen = _covered(files, paths) if paths else all(re.search(usual, file) for file in files)
    return [*options, *files] if "--test" in options and chosen and not _is_glob(files) else None


def _jest(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    return None if _has_threshold(folder) or not _covered(files, paths) else [*options, "--runTestsByPath", *files]


def _vitest(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    if _has_threshold(folder) or not _covered(files, paths) or options[-1:] == ["--coverage"]:
        return None  # after a last switch that may take a value, a file would be read as that value
    return [*options, *files]


def _mocha(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    """Mocha's files share one process, and any of them may set up what the others need."""
    beside = {path for one in (*_between(folder, files), folder / "test") for path in one.glob("*.*[jt]s")}
    others = text_of(*beside - {folder / file for file in files}, *(folder / path for path in paths))
    shared = re.search(r"^(?:(?:before|after)(?:Each)?\(|global(?:This)?\.\w+ *=|chai\.(?:use|should)\()", others, re.M)
    return None if shared or _is_glob(files) or not _covered(files, paths) else [*options, *files]


def _is_glob(files: Words) -> bool:
    return bool(re.search(r"[*?\[{(]", "".join(files)))


def _has_threshold(folder: Path) -> bool:
    return bool(_THRESHOLD.search(text_of(*(path for pattern in _JS_SETTINGS for path in folder.glob(pattern)))))


def _go(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    below = _between(folder, files)
    apart = any((one / "go.mod").exists() or re.match(r"[._]|(?:testdata|vendor)$", one.name) for one in below)
    trees = [path.removesuffix("...") for path in paths if path.endswith("/...")]
    # Alone on the command line, a package whose files are all for other platforms is an error.
    constrained = "//go:build" in text_of(*(folder / file for file in files))
    if apart or not trees or not _covered(files, trees):
        return None
    packages = {f"./{posixpath.dirname(file)}".rstrip("/") + ("/..." if constrained else "") for file in files}
    return [*options, *sorted(packages)]


def _cargo(options: Words, paths: Words, files: Words, folder: Path) -> Words | None:
    root = _manifest(folder)
    workspace = root.get("workspace", {})
    members = {path for pattern in workspace.get("members", []) if pattern != "." for path in folder.glob(pattern)}
    whole = bool({"--workspace", "--all"} & set(options)) or "package" not in root
    selected = {folder, *(members if whole else ())}
    targets: set[tuple[str, ...]] = set()
    names = set()
    for file in files:
        path = folder / file
        crate = next((one for one in path.parents if (one / "Cargo.toml").exists()), folder)
        manifest, parts = _manifest(crate), path.relative_to(crate).parts
        package = manifest.get("package", {})
        if crate not in selected or "name" not in package or "autotests" in package or "test" in manifest:
            return None
        names.add(package["name"])
        if parts[0] == "tests" and (len(parts) == 2 or parts[2:] == ("main.rs",)):
            targets.add(("--test", parts[1].removesuffix(".rs")))
        elif parts[0] == "src" and not {"lib", "bin"} & set(manifest):
            # Doc-tests cannot be chosen together with other targets.
            documented = re.search(r"```|~~~|#!?\[doc|//[/!] {5}", text_of(path))
            targets |= {()} if documented else {("--bins",), *([("--lib",)] if (crate / "src/lib.rs").exists() else [])}
        else:
            return None
    if paths or "default-members" in workspace:
        return None
    chosen = [] if () in targets else [word for target in sorted(targets) for word in target]
    # Built alone, a crate lacks the features that the other members turn on in what it depends on.
    manifests = text_of(*(one / "Cargo.toml" for one in selected))
    if members and whole and "features" not in manifests and not re.search("features|-F", " ".join(options)):
        options = [word for word in options if word not in ("--workspace", "--all")]
        chosen += [word for name in sorted(names) for word in ("-p", name)]
    return [*options, *chosen] if chosen else None


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(folder / "Cargo.toml"))
    except tomllib.TOMLDecodeError:
        return {}


_RUNNERS = (
    _Runner(
        rf"(?:{_PYTHON})?(?:pytest|py\.test)",
        r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py",
        r"-[qvxsl]+|-r\w+|-n\w+|--(?:quiet|verbose|exitfirst|strict-\w+|no-header|no-cov|disable-warnings|showlocals)",
        r"-[kmnpoWr]|--(?:tb|color|maxfail|durations|timeout|dist|numprocesses|import-mode|junit-?xml|deselect|cov-report)",
        _pytest,
    ),
    _Runner(
        rf"{_PYTHON}unittest(?: discover)?",
        r"(?:.*/)?(?:test\w*|\w*_tests?)\.py",
        r"-[vqbfc]+|--(?:verbose|quiet|buffer|failfast|catch|locals)",
        r"-[spt]|--(?:start-directory|pattern|top-level-directory)",
        _unittest,
    ),
    _Runner(
        "node",
        _SCRIPT,
        r"--(?:test|test-only|test-force-exit|no-warnings|enable-source-maps|experimental-(?:strip-types|vm-modules))",
        r"-r|--(?:require|import|env-file|test-(?:reporter(?:-destination)?|concurrency|timeout|name-pattern))",
        _node,
    ),
    _Runner(
        "jest",
        _SCRIPT,
        r"-i|--(?:ci|verbose|silent|runInBand|forceExit|coverage|no-cache|passWithNoTests|detectOpenHandles|json)",
        r"-[cwt]|--(?:config|maxWorkers|env|testEnvironment|testTimeout|outputFile)",
        _jest,
    ),
    _Runner(
        "vitest(?: run)?",
        _SCRIPT,
        r"--(?:run|globals|coverage|passWithNoTests|no-color|no-cache)",
        r"-[ct]|--(?:config|reporter|environment|pool|maxWorkers|testTimeout|outputFile)",
        _vitest,
    ),
    _Runner(
        "_?mocha",
        _SCRIPT,
        r"-[bpc]|--(?:recursive|exit|bail|parallel|colors?|check-leaks|forbid-only|forbid-pending|full-trace)",
        r"-[rRtug]|--(?:require|import|reporter|timeout|ui|config|extension|file|grep|retries|slow)",
        _mocha,
    ),
    _Runner(
        "go test",
        r".*_test\.go",
        r"--?(?:v|race|short|cover|json|failfast|trimpath)",
        r"--?(?:count|timeout|tags|run|skip|p|parallel|mod|vet|shuffle|covermode|coverprofile|coverpkg|ldflags)",
        _go,
    ),
    _Runner(
        r"cargo (?:\+\S+ )?test",
        r".*\.rs",
        r"-q|--(?:quiet|workspace|all|all-features|no-default-features|locked|frozen|offline|release|no-fail-fast)",
        r"-[Fj]|--(?:features|jobs|profile|color)",
        _cargo,
    ),
)
