"""The script of an unattended loop on a real host."""

import json
import re
from pathlib import Path

from real_hosts import HOSTS, connect, launch
from scripted import BROKEN, FIXED, PROGRAM, PYTEST, task, verdict, work
from scripted_model import ScriptedModel, Tool

RESULTS = {
    "planner": {"summary": "One task.", "tasks": [task()]},
    "executor": work("calc.py"),
    "verifier": verdict("pass"),
}


class Team:
    """The executor fixes `add`, and the verifier reads the diff. Then each makes the moves that are given for its role.

    A move is a shell command, or a function of the worktree's calc.py that returns a tool's call.
    """

    def __init__(self, project, name, **moves):
        self.project, self.host, self.moves = project, HOSTS[name], moves
        self.last = {}  # by role: its latest request

    def __call__(self, request):
        host, pointer = self.host, re.search(r"Read (\S+\.md) and do that step", request.said("user"))
        if pointer and not request.turn:
            return host.read(pointer[1])
        brief = request.said("tool" if pointer else "user")
        role = re.search(r"# Step \d+: ([a-z-]+)", brief)[1]
        source, moves = str(worktree(self.project) / "calc.py"), []
        if role == "executor":
            moves = [host.read(source), host.write(source, FIXED, BROKEN)]
        elif role == "verifier":
            moves = [host.read(re.search(r"The diff is in `([^`]+)`", brief)[1]), host.read(source)]
        moves += [host.shell(move) if isinstance(move, str) else move(source) for move in self.moves.get(role, ())]
        self.last[role] = request
        if (turn := request.turn - bool(pointer)) < len(moves):
            return moves[turn]
        assert role != "verifier" or "+    return a + b" in request.said("tool"), request.said("tool")
        return (
            Tool("StructuredOutput", RESULTS[role])
            if "StructuredOutput" in request.tools
            else json.dumps(RESULTS[role])
        )


def worktree(project):
    return Path(next(project.home.glob(".local/share/loop-engineer/worktrees/*/*")))


def run(
    project, name, reply, *flags, goal="Fix add", checks=(PYTEST,), prepare=lambda: None, timeout=300, program=PROGRAM
):
    """`prepare` runs once the host's own settings are written."""
    with ScriptedModel(reply) as model:
        connect(project, name, model.url)
        prepare()
        asked = ("--goal", goal, "--loop-id", "fix-add", "--mode", "patch", *(f"--check={one}" for one in checks))
        done = launch(project, [program, "run", *asked, "--provider", name, "--json", *flags], timeout)
    assert done.stdout.startswith('{"version"'), done.stderr
    print(done.stderr, project.run("log").stdout)
    return done, json.loads(done.stdout)
