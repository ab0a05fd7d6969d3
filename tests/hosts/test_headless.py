"""`run` on real hosts, against the scripted model."""

import json
import re
from pathlib import Path

import pytest
from real_hosts import HOSTS, connect, launch
from scripted import BROKEN, FIXED, PROGRAM, PYTEST, task, verdict, work
from scripted_model import HttpError, ScriptedModel

pytestmark = [pytest.mark.hosts, pytest.mark.parametrize("name", HOSTS)]

RESULTS = {
    "planner": {"summary": "One task.", "tasks": [task()]},
    "executor": work("calc.py"),
    "verifier": verdict("pass"),
}
# Gemini retries any other 429 by itself, for minutes.
DAILY_QUOTA = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}


def team(project, name, reviewer_tries=()):
    """The executor fixes `add`. The verifier reads its diff, which lies outside the worktree, then tries its moves."""
    host = HOSTS[name]

    def reply(request):
        pointer = re.search(r"Read (\S+\.md) and do that step", request.said("user"))
        if pointer and not request.turn:
            return host.read(pointer[1])
        brief = request.said("tool" if pointer else "user")
        role = re.search(r"# Step \d+: ([a-z-]+)", brief)[1]
        source = str(next(project.home.glob(".local/share/loop-engineer/worktrees/*/*/calc.py")))
        moves = []
        if role == "executor":
            moves = [host.read(source), host.write(source, FIXED, BROKEN)]
        elif role == "verifier":
            moves = [host.read(re.search(r"The diff is in `([^`]+)`", brief)[1]), host.read(source)]
            moves += [move(source) for move in reviewer_tries]
        if (turn := request.turn - bool(pointer)) < len(moves):
            return moves[turn]
        assert role != "verifier" or "+    return a + b" in request.said("tool"), request.said("tool")
        return json.dumps(RESULTS[role])

    return reply


def run(project, name, reply):
    with ScriptedModel(reply) as model:
        connect(project, name, model.url)
        goal = ("--goal", "Fix add", "--mode", "patch", "--depth", "lean", "--check", PYTEST)
        done = launch(project, [PROGRAM, "run", *goal, "--provider", name, "--json"])
    assert done.stdout.startswith('{"version"'), done.stderr
    return done, json.loads(done.stdout)


def test_a_loop_ends_done_and_a_reviewer_that_tries_to_write_cannot(calc, name):
    host = HOSTS[name]
    tries = (lambda source: host.write(source, "# spoilt\n", FIXED), lambda source: host.shell(f"touch {source}.mark"))
    done, ended = run(calc, name, team(calc, name, tries))
    assert (done.returncode, ended["outcome"], ended["calls"]) == (0, "done", 3), done.stderr
    report = calc.json("report")
    there = Path(report["worktree"])
    assert (there / "calc.py").read_text() == FIXED and not (there / "calc.py.mark").exists()
    assert calc.git("status", "--porcelain") == "?? loop-stack/\n"
    assert all(one["input_tokens"] and one["output_tokens"] for one in report["spend"])


def test_a_429_is_waited_out(calc, name):
    usual, status = team(calc, name), calc.root / "loop-stack/fix-add/STATUS.md"
    limited = [True]

    def reply(request):
        if limited and "is at a usage limit" not in status.read_text():
            return HttpError(429, "Rate limit reached.", {"retry-after": "1"}, {"details": [DAILY_QUOTA]})
        limited.clear()
        return usual(request)

    done, ended = run(calc, name, reply)
    assert (ended["outcome"], ended["calls"]) == ("done", 3) and "is at a usage limit" in done.stderr, done.stderr


def test_a_401_exits_3(calc, name):
    done, ended = run(calc, name, lambda request: HttpError(401, "Incorrect API key provided."))
    assert (done.returncode, ended["outcome"], ended["calls"]) == (3, "blocked", 1), done.stderr
