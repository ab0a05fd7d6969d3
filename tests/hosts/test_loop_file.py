"""A `.loop` file, run on real hosts against the scripted model."""

import json
import re

import pytest
from loop_files import loop_file
from real_hosts import HOSTS, connect, launch
from scripted import BROKEN, FIXED, PROGRAM, PYTEST, task, verdict, work
from scripted_model import ScriptedModel

pytestmark = pytest.mark.hosts

on_each_host = pytest.mark.parametrize("name", ["claude", "codex"])


def run(project, name, text, moves):
    """The executor makes `moves(host)` with the host's own tools. Everyone says that all is well."""
    heard = {}

    def reply(request):
        role = re.search(r"# Step \d+: ([a-z-]+)", request.said("user"))[1]
        heard[role] = request
        if role == "executor" and request.turn < len(calls := moves(HOSTS[name])):
            return calls[request.turn]
        results = {"planner": {"summary": "One task.", "tasks": [task()]}, "executor": work("calc.py")}
        return json.dumps(results.get(role, verdict("pass")))

    project.write({"Goal.loop": text})
    with ScriptedModel(reply) as model:
        connect(project, name, model.url)
        flags = ("--provider", name, "--depth", "lean", "--in-place", "--json")
        done = launch(project, [PROGRAM, "file", "run", "Goal.loop", *flags])
    assert done.stdout.startswith('{"version"'), done.stderr
    view = json.loads(project.read(".loop/state.json"))
    return (done.returncode, json.loads(done.stdout)["outcome"], view["status"]), view, heard


def editing(project, text):
    path = str(project.root / "calc.py")
    return lambda host: [host.read(path), host.write(path, text, BROKEN)]


@on_each_host
def test_a_file_runs_to_done(calc, name):
    ended, _, heard = run(calc, name, loop_file(f"{PYTEST} passes", "make sure it works"), editing(calc, FIXED))
    assert ended == (0, "done", "complete") and calc.read("calc.py") == FIXED
    assert "Change one line" in heard["executor"].said("user") and "make sure it works" in heard["verifier"].said(
        "user"
    )


@on_each_host
def test_it_is_never_done_while_its_check_fails(calc, name):
    wrong = "def add(a, b):\n    return a * b\n"
    ended, view, _ = run(calc, name, loop_file(verification="max_retries: 1"), editing(calc, wrong))
    assert ended == (1, "partial", "exhausted") and view["failed_checks"] == [PYTEST]


@on_each_host
def test_an_executor_without_a_tool_for_it_cannot_write(calc, name):
    def moves(host):
        return [*editing(calc, FIXED)(host), host.shell("touch by-shell")]

    text = loop_file(tools="read_file(path: string)", verification="on_fail: complete")
    ended, _, heard = run(calc, name, text, moves)
    assert ended == (1, "partial", "exhausted") and heard["executor"].turn >= 3
    assert "return 0" in heard["executor"].said("tool")
    assert calc.read("calc.py") == BROKEN and not (calc.root / "by-shell").exists()
