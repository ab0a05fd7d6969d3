"""The install scripts, run for real in scratch homes.

Only the two fixtures that fetch packages see the network. The scripts then install from those files, in a network
namespace of their own where the system allows one.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from scripted import Project

pytestmark = pytest.mark.installers

TOP = Path(__file__).parent.parent
SOURCE = (
    "src",
    "agents",
    "installers",
    "knowledge_sources",
    "skill_templates",
    "pyproject.toml",
    "README.md",
    "LICENSE",
)
BASICS = ("sh", "git", "dirname", "mktemp", "rm", "uname", "basename", "sed", "realpath")
INDEX_SETTINGS = ("index-url", "extra-index-url", "cert", "trusted-host", "proxy")
VERSION = "src/loop_engineer/__init__.py"
VENVS = {"uv": "uv/tools/loop-engineer", "pipx": "pipx/venvs/loop-engineer", "venv": "loop-engineer/venv"}


def pip(home, *arguments):
    """With the settings by which pip reaches its index, and nothing else of this machine's."""
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True, timeout=60)
    env = {"HOME": str(home)}
    for section in ("global", "install", ":env:"):
        for key, _, value in (line.partition("=") for line in listed.splitlines() if line.startswith(f"{section}.")):
            if (name := key.partition(".")[2]) in INDEX_SETTINGS:
                env["PIP_" + name.upper().replace("-", "_")] = ast.literal_eval(value)
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], env=env, check=True, timeout=600)


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    settings = tomllib.loads((TOP / "pyproject.toml").read_text())
    needed = (*settings["project"]["dependencies"], *settings["build-system"]["requires"], "pip")
    pip(folder.parent, "download", "--dest", folder, *needed)
    return folder


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True, timeout=60)
    pip(folder.parent, "--python", folder / "bin/python", "install", "uv", "pipx")
    return folder / "bin"


@pytest.fixture(scope="session")
def offline():
    argv = [shutil.which("unshare"), "--map-root-user", "--net"]
    return argv if argv[0] and not subprocess.run([*argv, "true"], capture_output=True, timeout=60).returncode else []


class Machine:
    """An empty home, a PATH with little but Python and git, and a git repository that holds our working tree."""

    def __init__(self, top, wheels, tools, offline):
        self.top, self.tools, self.offline = top, tools, offline
        self.home, self.path = top / "a home", top / "path"
        self.program = self.home / ".local/bin/loop-engineer"
        self.source = Project(top / "a checkout", top / "author")
        for name in SOURCE:
            copy = shutil.copytree if (TOP / name).is_dir() else shutil.copy
            copy(TOP / name, self.source.root / name)
        self.source.write({".gitignore": "__pycache__/\n"}).commit_all()
        self.url = self.source.root.as_uri()
        for folder in (self.home, self.path, top / "tmp", top / "elsewhere"):
            folder.mkdir()
        for name in BASICS:
            (self.path / name).symlink_to(shutil.which(name))
        (self.path / "python3").symlink_to(Path(sys.executable).resolve())
        self.env = {"HOME": str(self.home), "PATH": str(self.path), "TMPDIR": str(top / "tmp"), "LANG": "C.UTF-8"}
        self.env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels.as_uri()}
        self.env |= {"PIP_COMPILE": "0", "UV_CONFIG_FILE": str(top / "uv.toml"), "UV_PYTHON_DOWNLOADS": "never"}
        (top / "uv.toml").write_text(f"no-index = true\nfind-links = [{json.dumps(str(wheels))}]\n")

    def give(self, *tools):
        for tool in set(tools) - {"venv"}:
            (self.path / tool).symlink_to(self.tools / tool)

    def run(self, *argv, stdin="", code=0):
        """Returns all that was printed."""
        argv, cwd = [*self.offline, *map(str, argv)], self.top / "elsewhere"
        done = subprocess.run(argv, cwd=cwd, env=self.env, input=stdin, capture_output=True, text=True, timeout=300)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def checkout(self, *flags, code=0):
        return self.run("sh", self.source.root / "installers/install.sh", *flags, code=code)

    def piped(self, *flags, code=0):
        script = self.source.read("installers/install.sh")
        return self.run("sh", "-s", "--", "--source", self.url, *flags, stdin=script, code=code)

    def release(self, word, more=""):
        """A new commit under the same version number. `--version` shows its word."""
        text = f'__version__ = "0.1.0"\nglobals()["__version__"] = "{word}"\n{more}'
        self.source.write({VERSION: text}).commit_all()

    def version(self):
        return self.run(self.program, "--version").split()[-1]

    def skills(self):
        """The hosts' folders that hold our skill."""
        found = (path.relative_to(self.home).parts[0] for path in self.home.glob("**/loop-engineer/SKILL.md"))
        return set(found)

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.home.rglob("*")}


@pytest.fixture
def machine(tmp_path, wheels, tools, offline):
    return Machine(tmp_path.resolve(), wheels, tools, offline)


@pytest.fixture
def pwsh(machine):
    if not (program := shutil.which(os.environ.get("PWSH", "pwsh"))):
        (pytest.fail if os.environ.get("CI") or os.environ.get("PWSH") else pytest.skip)("pwsh is not installed")
    machine.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "NO_COLOR": "1"}
    return lambda *argv, **options: machine.run(program, "-NoProfile", "-NonInteractive", *argv, **options)


@pytest.mark.parametrize("first", ["checkout", "piped"])
@pytest.mark.parametrize("route", VENVS)
def test_each_route_installs_and_updates_in_place(machine, route, first):
    script = getattr(machine, first)
    machine.give(route)
    said = script("--cursor")
    assert f"with {route}" in said and "export PATH=" in said
    assert machine.skills() == {".cursor"}
    place = machine.program.resolve()
    assert place == machine.home / ".local/share" / VENVS[route] / "bin/loop-engineer"
    assert "--goal" in machine.run(machine.program.with_name("init-loop"), "--help")
    hooks = (machine.home / ".cursor/hooks.json").read_text()
    assert str(machine.home) in hooks

    machine.give(*{"uv", "pipx"} - {route} if route == "venv" else ())  # a tool that comes later takes nothing over
    machine.env["PATH"] += f"{os.pathsep}{machine.program.parent}"
    if first == "piped":
        machine.release("broken", "raise SystemExit('this version cannot start')\n")
        assert "still installed" in script("--update", code=2)
        assert machine.version() != "broken"
    machine.release("second")
    assert "PATH" not in script("--update")
    assert (machine.version(), machine.program.resolve()) == ("second", place)
    assert (machine.home / ".cursor/hooks.json").read_text() == hooks

    if first == "checkout":
        machine.source.write({"pyproject.toml": "[project"})
        assert "still installed" in script("--update", code=2)
        assert machine.version() == "second"
    assert not (machine.home / ".local/share/loop-engineer/previous").exists()


def test_an_update_that_was_killed_is_undone_by_the_next_run(machine):
    machine.give("uv")
    machine.release("first")
    machine.checkout()
    assert machine.skills() == {".claude"}
    machine.release("fatal", "import os\nos.kill(os.getppid(), 9)\nos._exit(1)\n")  # its parent is our script
    machine.checkout("--update", code=-9)
    machine.source.write({"pyproject.toml": "[project"})
    (machine.program.resolve()).unlink()
    machine.checkout("--update", code=2)
    assert machine.version() == "first"


def test_an_update_that_is_interrupted_is_undone_at_once(machine):
    machine.give("uv")
    machine.release("first")
    machine.checkout()
    machine.release("cut short", "import os, time\nos.kill(os.getppid(), 15)\ntime.sleep(60)\n")
    assert "still installed" in machine.checkout("--update", code=130)
    assert machine.version() == "first"


def test_a_first_install_that_fails_leaves_no_program(machine):
    machine.give("uv")
    machine.release("broken", "raise SystemExit('this version cannot start')\n")
    assert "this version cannot start" in machine.checkout(code=2)
    assert not list(machine.program.parent.iterdir()) and not (machine.home / ".local/share" / VENVS["uv"]).exists()


def test_mistakes_and_a_dry_run_write_nothing(machine):
    script = machine.source.read("installers/install.sh")
    assert "--cursor" in machine.checkout("--cursr", code=2)
    assert "--source GIT_URL" in machine.run("sh", "-s", "--", "--cursor", stdin=script, code=2)
    assert "could not be cloned" in machine.piped("--source", "loop-engineer", code=2)
    other = Project(machine.top / "other", machine.top / "author").commit_all()
    assert "not loop-engineer" in machine.piped(f"--source={other.root.as_uri()}", code=2)
    assert "loop-engineer install --cursor --project" in machine.piped("--dry-run", "--cursor", "--project")
    (machine.path / "python3").unlink()
    assert "Python 3.11 or later" in machine.checkout(code=2)
    assert not machine.contents() and not list((machine.top / "tmp").iterdir())


def test_every_flag_of_install_is_taken(machine):
    usage = machine.source.run("install", "--help").stdout
    flags = {word for line in usage.splitlines() for word in line.split()[:1] if word.startswith("--")} - {"--json"}
    assert len(flags) >= 15
    assert flags - {"--dry-run"} <= set(machine.checkout(*flags).split())


def test_another_program_of_our_name_is_left_alone(machine):
    machine.program.parent.mkdir(parents=True)
    machine.program.write_text("theirs")
    before = machine.contents()
    assert "put there by something else" in machine.checkout(code=2)
    assert machine.contents() == before


def test_powershell_installs_from_a_checkout_and_updates_when_piped(machine, pwsh):
    machine.give("uv")
    script = machine.source.root / "installers/install.ps1"
    assert "--cursor" in pwsh("-File", script, "-Cursr", code=2)
    assert "install --opencode --no-hooks" in pwsh("-File", script, "-OpenCode", "-NoHooks", "-DryRun")
    assert "-Source a git URL" in pwsh("-File", script, "--source=nowhere", code=2)
    pwsh("-File", script, "-Cursor")
    assert machine.skills() == {".cursor"}

    text = f"(Get-Content -Raw '{script}')"
    block = f"& ([scriptblock]::Create({text})) -Source '{machine.url}'"
    machine.release("second")
    pwsh("-Command", f"{block} -All")
    assert machine.version() == "second" and {".cursor", ".claude"} < machine.skills()
    machine.release("broken", "raise SystemExit('this version cannot start')\n")
    said = pwsh("-Command", f"try {{ {block} -Update }} catch {{ 'The window stays open.' }}")
    assert "still installed" in said and "The window stays open." in said and machine.version() == "second"

    assert "Say where to install from" in pwsh("-Command", f"{text} | Invoke-Expression", code=1)
    machine.release("third")
    machine.env["LOOP_ENGINEER_SOURCE"] = machine.url
    pwsh("-Command", f"{text} | Invoke-Expression")
    assert machine.version() == "third" and not list((machine.top / "tmp").glob("loop-engineer-*"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_copy_outside_the_checkout_installs_every_host_and_leaves_no_trace(machine, origin):
    machine.give("uv")
    requirement = f"git+{machine.url}"
    if origin == "wheel":
        machine.run("uv", "build", "--out-dir", machine.top / "dist", machine.source.root)
        [requirement] = (machine.top / "dist").glob("*.whl")
    venv = machine.top / "venv"
    machine.run("uv", "venv", venv)
    machine.run("uv", "pip", "install", "--python", venv, requirement)
    shutil.rmtree(machine.source.root)
    shutil.rmtree(machine.home)
    machine.home.mkdir()
    program = venv / "bin/loop-engineer"

    machine.run(program, "install", "--all")
    installed = machine.contents()
    parsers = {".json": json.loads, ".toml": tomllib.loads, ".yaml": yaml.safe_load, ".md": front_matter}
    parsed = [
        (path, parsers[path.suffix](data.decode()))
        for path, data in installed.items()
        if data and path.suffix in parsers
    ]
    assert {".json", ".toml", ".md"} <= {path.suffix for path, _ in parsed}
    skills = [head["name"] for path, head in parsed if path.name == "SKILL.md"]
    assert len(skills) > 1 and set(skills) == {"loop-engineer"}
    machine.run(program, "install", "--all")
    assert machine.contents() == installed
    machine.run(program, "uninstall", "--all")
    assert not machine.contents()

    machine.run(program, "init", "--goal", "Write a parser for dates", "--depth", "full")
    steps = json.loads(machine.run(program, "next", "--json"))["steps"]
    assert "researcher" in {step["role"] for step in steps}
    assert all("Write a parser for dates" in (machine.top / "elsewhere" / step["brief"]).read_text() for step in steps)


def front_matter(text):
    return yaml.safe_load(text.split("---\n")[1]) if text.startswith("---\n") else None
