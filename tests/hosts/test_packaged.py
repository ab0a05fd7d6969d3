"""The program from a wheel or a git URL, with its source gone: the demo, and a loop on a real host."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from headless import Team, run
from real_hosts import launch
from scripted import FIXED, Project
from test_installers import SOURCE, TOP

from loop_engineer import __version__

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize(("origin", "host"), [("wheel", "claude"), ("git", "codex")])
def test_the_demo_and_a_loop_pass_outside_the_checkout(calc, tmp_path, origin, host):
    source, venv = Project(tmp_path / "source", tmp_path / "author"), tmp_path / "venv"
    for name in SOURCE:
        (shutil.copytree if (TOP / name).is_dir() else shutil.copy)(TOP / name, source.root / name)
    source.write({".gitignore": "__pycache__/\n"}).commit_all()
    env = source.env | {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(TOP / ".hosts/wheels"),
    }

    def python(*args):
        subprocess.run([sys.executable, "-m", *map(str, args)], env=env, cwd=tmp_path, check=True, timeout=300)

    wanted = f"git+{source.root.as_uri()}"
    if origin == "wheel":
        python("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", source.root)
        (wanted,) = (tmp_path / "dist").glob("*.whl")
    python("venv", "--without-pip", venv)
    python("pip", "--python", venv / "bin/python", "install", "--quiet", "--no-compile", wanted)
    shutil.rmtree(source.root)

    program = str(venv / "bin/loop-engineer")
    where = launch(calc, [str(venv / "bin/python"), "-c", "import loop_engineer; print(loop_engineer.__file__)"])
    assert Path(where.stdout.strip()).is_relative_to(venv)
    assert __version__ in launch(calc, [program, "--version"]).stdout
    demo = launch(calc, [program, "demo"])
    assert demo.returncode == 0 and "These tests fail without the change" in demo.stdout, demo.stderr
    done, ended = run(calc, host, Team(calc, host), program=program)
    assert ended["outcome"] == "done", done.stderr
    assert launch(calc, [program, "apply"]).returncode == 0 and calc.read("calc.py") == FIXED
