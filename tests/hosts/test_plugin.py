"""The marketplace gives Claude Code a working /loop-engineer on a machine that has only Python."""

import os
import shutil
import sys
from pathlib import Path

import build_plugin
import pytest
from real_hosts import HOSTS, connect, launch
from scripted import PYTEST
from scripted_model import ScriptedModel
from team import Team

pytestmark = pytest.mark.hosts
TOP = Path(__file__).parents[2]


def test_the_plugin_brings_the_skill_the_agents_the_hook_and_the_program(calc, tmp_path):
    checkout = tmp_path / "a checkout"
    for name in (".claude-plugin", "plugin", *(Path(link).name for link in build_plugin.LINKS)):
        checkout.mkdir(exist_ok=True)
        if (TOP / name).is_dir():
            shutil.copytree(TOP / name, checkout / name, symlinks=True, ignore=shutil.ignore_patterns(".venv"))
        else:
            shutil.copy(TOP / name, checkout)
    team = Team("claude", HOSTS["claude"], tries_to_stop=True, check=PYTEST.replace("python", sys.executable, 1))
    with ScriptedModel(team) as model:
        connect(calc, "claude", model.url)
        folders = [one for one in calc.env["PATH"].split(os.pathsep) if not shutil.which("loop-engineer", path=one)]
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
        (calc.home / ".profile").unlink()
        calc.env["PATH"] = os.pathsep.join([str(tmp_path / "bin"), *folders])
        calc.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOP / ".hosts/wheels")}
        for args in (
            ["validate", "--strict", str(checkout)],
            ["validate", "--strict", str(checkout / "plugin")],
            ["marketplace", "add", str(checkout)],
            ["install", "loop-engineer@loop-engineer"],
        ):
            done = launch(calc, ["claude", "plugin", *args])
            assert done.returncode == 0, done.stdout + done.stderr
        start = ["-p", "/loop-engineer patch", "--permission-mode", "acceptEdits"]
        assert launch(calc, ["claude", *start, "--allowedTools", "Bash(loop-engineer *)"]).returncode == 0

    assert calc.json("status")["loops"][0]["outcome"] == "done"
    assert team.dispatched[0] == (1, "loop-engineer:loop-planner")
    assert "You are the planner" in team.started[0].said("system")
    assert team.refused

    # Claude Code's copy holds the whole program, so it outlives the checkout.
    shutil.rmtree(checkout)
    (launcher,) = calc.home.glob(".claude/plugins/cache/*/*/*/bin/loop-engineer")
    assert "done" in launch(calc, [str(launcher), "status"]).stdout
