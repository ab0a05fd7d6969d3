"""Each toolchain's usual checks, for one folder."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from loop_engineer.checks.detect import scripts
from loop_engineer.checks.detect.folders import Folder, Found

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt", "manage.py")
_PYTHONS = [f"{env}/{tail}" for env in (".venv", "venv") for tail in ("bin/python", "Scripts/python.exe")]
_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_DOTNET = ("*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj")
_CMAKE_BUILD = "build/checks"  # not build/ itself, which the user may have configured in another way

# Tool, manifests, what they must say, what must lie beside them, test command. A tool's first matching row counts.
# Cargo, Maven and Gradle go on after a failure, so that the other modules' tests do not seem to have dropped out.
_ROWS: tuple[tuple[str, tuple[str, ...], str, tuple[str, ...], str], ...] = (
    ("rust", ("Cargo.toml",), "", (), "cargo test --workspace --no-fail-fast"),
    ("java", ("pom.xml",), "", (), "mvn --batch-mode --fail-at-end test"),
    ("java", _GRADLE, "", (), "gradle --continue test"),
    ("elixir", ("mix.exs",), "", (), "mix test"),
    ("swift", ("Package.swift",), "testTarget", (), "swift test"),
    ("dart", ("pubspec.yaml",), r"sdk: *['\"]?flutter", ("test",), "flutter test"),
    ("dart", ("pubspec.yaml",), "", ("test",), "dart test"),
    ("ruby", ("Gemfile",), "", (".rspec",), "bundle exec rspec"),
    ("ruby", ("Gemfile", "*.gemspec"), "rspec", ("spec",), "bundle exec rspec"),
    ("ruby", ("bin/rails",), "", ("test",), "bundle exec rails test"),
    ("ruby", ("Rakefile",), r"TestTask|task\W+test\b", ("Gemfile",), "bundle exec rake test"),
    ("ruby", ("Rakefile",), r"task\W+spec\b", ("Gemfile",), "bundle exec rake spec"),
    ("php", ("artisan",), "", ("tests", "phpunit.xml"), "php artisan test"),
    ("php", ("composer.json",), "", (), "composer {script}"),
    ("php", ("composer.json",), '"pestphp/pest"', (), "vendor/bin/pest"),
    ("php", ("composer.json",), "", ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"), "vendor/bin/phpunit"),
)
MANIFESTS = {*_PYTHON, *_DOTNET, *(name for row in _ROWS for name in row[1]), "package.json", "go.mod"}
MANIFESTS |= {"deno.json", "deno.jsonc", "CMakeLists.txt", "GNUmakefile", "Makefile", "makefile"}


def _by_table(folder: Folder) -> list[Found]:
    found: dict[str, Found] = {}
    script = scripts.test_script(folder, "composer.json", "scripts")
    for tool, manifests, says, beside, command in _ROWS:
        names = folder.glob(*manifests)
        fits = names and (not beside or folder.has(*beside)) and (script or "{script}" not in command)
        stray = manifests == _GRADLE and folder.parts and not folder.has("src", *_GRADLE[2:])
        if fits and not stray and re.search(says, folder.read(*names)):
            program, rest = re.split(r"(?= |$)", command.format(script=script), maxsplit=1)
            alone = tool == "dart" or (tool == "rust" and "[workspace" not in folder.read(*names))
            found.setdefault(tool, Found(tool, "test", _wrapped(folder, program) + rest, () if alone else None))
    return list(found.values())


def _wrapped(folder: Folder, program: str) -> str:
    suffix = {"mvn": ".cmd", "gradle": ".bat"}.get(program)
    wrapper = f"{program}w{suffix if os.name == 'nt' else ''}"
    return f"./{wrapper}" if suffix and os.access(folder.path / wrapper, os.X_OK) else program


def _python(folder: Folder) -> list[Found]:
    if folder.parts and not folder.has(*_PYTHON):
        return []
    settings = folder.read(*_PYTHON, *folder.glob("requirements?*.txt", "Pipfile"))
    below = folder.below(5)
    inner = [sub for sub in below if sub.has(*_PYTHON) and not {"test", "tests"} & set(sub.parts)]
    django = folder.has("manage.py") and "django" in settings.lower()
    others = set(inner)
    own = (sub for sub in [folder, *below] if others.isdisjoint(one for _, one in sub.upward()))
    tests = next((sub.path / name for sub in own for name in _python_tests(folder, sub, django)), None)
    configured = folder.has("pytest.ini") or re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE)
    if not tests and not configured and ("pytest" not in settings or inner or folder.parts):
        return []
    limit = re.search(r"^testpaths *=\s*(\[[^\]]*|.*(\n[ \t]+.*)*)", settings, re.MULTILINE)
    reach = tuple(sub.path for sub in inner if not limit or sub.parts[len(folder.parts)] in limit[1])
    local = next((way + name for way, one in folder.upward() for name in one.glob(*_PYTHONS)), None)
    locked = (tool for _, one in folder.upward() for tool in ("uv", "poetry") if one.has(f"{tool}.lock"))
    manager = None if local else next(filter(shutil.which, locked), None)
    python = f"{manager} run python" if manager else local or ("python" if os.name == "nt" else "python3")
    pytest = shutil.which("pytest", path=str((folder.path / local).parent) if local else None)
    if django and not configured and not re.search("pytest[-_]django", settings):
        command = f"{python} manage.py test --noinput"
    elif manager:
        command = f"{manager} run pytest"
    elif tests and not pytest and "pytest" not in settings and "unittest" in folder.read(str(tests.absolute())):
        start = tests.parent.relative_to(folder.path).as_posix()
        plain = start == "." or folder.has(f"{start}/__init__.py")
        command = f"{python} -m unittest" + ("" if plain else f" discover -s {shlex.quote(start)}")
    else:  # `python -m` puts the project on the import path, but a pytest on PATH may belong to another Python.
        elsewhere = pytest and not local and Path(pytest).parent != Path(shutil.which(python) or "").parent
        command = "pytest" if elsewhere else f"{python} -m pytest"
    if not manager and _src_layout(folder) and not re.search(r"^pythonpath *=", settings, re.MULTILINE):
        windows = command + " -o pythonpath=src" * command.endswith("pytest")  # which has no `env`
        command = windows if os.name == "nt" else f"env PYTHONPATH=src {command}"
    return [Found("python", "test", command, reach)]


def _python_tests(folder: Folder, sub: Folder, django: bool) -> list[str]:
    way = sub.parts[len(folder.parts) :]
    if django or {"test", "tests"} & set(way[:1]):
        return sub.glob("test*.py", "*_test.py") if folder.has(*_PYTHON) else sub.glob("test*.py")
    return sub.glob("test_*.py", "*_test.py") if not way or "tests" in way[: 4 if folder.has(*_PYTHON) else 2] else []


def _src_layout(folder: Folder) -> bool:
    """Python would import an installed copy, or nothing. But src/types.py on the path would hide Python's own."""
    src = Folder(folder.path / "src")
    names = {name[:-3] for name in src.glob("*.py")} | {s.parts[0] for s in src.below(2) if s.glob("*.py")}
    packaged = folder.has("pyproject.toml", "setup.py", "setup.cfg")
    return packaged and bool(names) and names.isdisjoint({"__init__", *sys.stdlib_module_names})


def _go(folder: Folder) -> list[Found]:
    return [Found("go", kind, f"go {kind} ./...", ()) for kind in ("build", "test") if folder.has("go.mod")]


def dotnet(folder: Folder) -> list[Found]:
    names = folder.glob(*_DOTNET)
    tests = r"Microsoft\.NET\.Test\.Sdk|xunit|NUnit|MSTest|TUnit"
    chosen = sorted(folder.glob(*_DOTNET[:2]), key=len) or [n for n in names if re.search(tests, folder.read(n))]
    return [Found("dotnet", "test", "dotnet test" + f" {shlex.quote(n)}" * (len(names) > 1)) for n in chosen[:1]]


def _deno(folder: Folder) -> list[Found]:
    for manifest in folder.glob("deno.json", "deno.jsonc"):
        if task := scripts.test_script(folder, manifest, "tasks"):
            return [Found("deno", "test", f"deno task {task}")]
        if any(sub.glob("*[._]test.[jt]s*", "test.[jt]s*") for sub in [folder, *folder.below(3)]):
            return [Found("deno", "test", "deno test --allow-all")]
    return []


def _cmake(folder: Folder) -> list[Found]:
    text = folder.read("CMakeLists.txt")
    if not re.search(r"^\s*project\s*\(", text, re.IGNORECASE | re.MULTILINE):
        return []
    switches = re.findall(r"(?i:option)\s*\(\s*(\w*(?:BUILD|ENABLE)_TEST(?:S|ING)?)\s", text)  # often off by default
    on = "".join(f" -D{name}=ON" for name in switches[:1])
    steps = [("build", f"cmake -S . -B {_CMAKE_BUILD}{on}"), ("build", f"cmake --build {_CMAKE_BUILD}")]
    if re.search(r"^\s*(enable_testing\s*\(|include\s*\(\s*CTest)", text, re.IGNORECASE | re.MULTILINE):
        steps.append(("test", f"ctest --test-dir {_CMAKE_BUILD} -C Debug --output-on-failure"))
    return [Found("cmake", kind, command) for kind, command in steps]


FINDERS = (scripts.node, _python, _go, _by_table, dotnet)
FALLBACKS = (_deno, scripts.make, _cmake)  # often a second way to run the same tests, so only where none was found
