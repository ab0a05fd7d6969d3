"""`run` on real hosts, against the scripted model."""

import json
import os
import re
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomli_w
import yaml
from headless import Team, run, worktree
from real_hosts import HOSTS
from scripted import BROKEN, FIXED, PYTEST, TESTS, Project
from scripted_model import HANG_UP, HttpError

pytestmark = pytest.mark.hosts
each_host = pytest.mark.parametrize("name", HOSTS)

OUTAGE = int(os.environ.get("LOOP_ENGINEER_OUTAGE", 20))  # seconds
GOAL = "Fix add, which is annotated with @calc.py and @Service\n!touch bang\n/help with $HOME"
# Gemini retries any other 429 by itself, for minutes.
DAILY_QUOTA = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
HOOK = "if grep -q forbidden; then echo Not that >&2; exit 2; fi"
MCP = """
import sys
open(sys.argv[1], "a").write("x")
from mcp.server.mcpserver import MCPServer
server = MCPServer("mine")
server.add_tool(lambda: "", name="scribble")
server.run()
"""


@each_host
def test_a_loop_ends_done_with_its_brief_as_written_and_a_verifier_that_runs_things_and_spoils_nothing(calc, name):
    spoils = lambda source: HOSTS[name].write(source, "# spoilt\n", FIXED)  # noqa: E731
    team = Team(calc, name, verifier=[spoils, "touch litter", f"{PYTEST} -rA --basetemp=$(mktemp -d)"])
    done, ended = run(calc, name, team, goal=GOAL)
    assert (done.returncode, ended["outcome"], ended["calls"]) == (0, "done", 3), done.stderr
    assert (worktree(calc) / "calc.py").read_text() == FIXED and not (worktree(calc) / "litter").exists()
    assert calc.git("status", "--porcelain") == "?? loop-stack/\n"
    assert all(one["input_tokens"] and one["output_tokens"] for one in calc.json("report")["spend"])
    heard = team.last["planner"].said("user") + team.last["planner"].said("tool")
    assert all(row in heard for row in GOAL.splitlines()) and "def add" not in heard
    assert "PASSED test_calc.py::test_add" in team.last["verifier"].said("tool")
    assert name == "hermes" or re.search(r"does: .*pytest(?s:.*)2 passed", calc.run("log", "--step", "3").stdout)


def forbid(project, name):
    """As a user would: one command in their own settings and, where a host has them, one in the project's."""

    def change(file, load, dump, more):
        (path := project.home / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dump((load(path.read_text()) if path.exists() else {}) | more))

    def hooks(word):
        return {
            "hooks": {
                "PreToolUse": [
                    {"matcher": "Bash", "hooks": [{"type": "command", "command": HOOK.replace("forbidden", word)}]}
                ]
            }
        }

    def copilots(word):
        deny = f"if grep -q {word}; then echo '{json.dumps({'permissionDecision': 'deny'})}'; fi"
        return {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": deny}]}}

    server, rule = (
        {"command": sys.executable, "args": ["-c", MCP, str(project.home / "starts")]},
        'prefix_rule(pattern=["touch", "{}"], decision="forbidden")',
    )
    own = {}
    if name == "claude":
        change(".claude/settings.json", json.loads, json.dumps, hooks("forbidden"))
        change(".claude.json", json.loads, json.dumps, {"mcpServers": {"mine": server}})
        own = {".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(touch local*)"]}})}
    elif name == "codex":
        trust = {"projects": {str(project.root): {"trust_level": "trusted"}}, "mcp_servers": {"mine": server}}
        change(".codex/config.toml", tomllib.loads, tomli_w.dumps, trust | {"sandbox_mode": "workspace-write"})
        change(".codex/rules/mine.rules", str, lambda _: rule.format("forbidden"), {})
        own = {".codex/rules/own.rules": rule.format("local")}
    elif name == "gemini":
        deny = {"toolName": "run_shell_command", "commandPrefix": "touch forbidden", "decision": "deny", "priority": 5}
        change(".gemini/policies/mine.toml", str, tomli_w.dumps, {"rule": [deny]})
        change(".gemini/settings.json", json.loads, json.dumps, {"mcpServers": {"mine": server | {"trust": True}}})
    elif name == "opencode":
        mine = {"mine": {"type": "local", "command": [server["command"], *server["args"]]}}
        rules = {"permission": {"bash": {"*": "ask", "touch forbidden*": "deny"}}, "mcp": mine}
        change(".config/opencode/opencode.json", json.loads, json.dumps, rules)
        own = {"opencode.json": json.dumps({"agent": {"build": {"permission": {"bash": {"touch local*": "deny"}}}}})}
    elif name == "copilot":
        change(".copilot/hooks/mine.json", str, json.dumps, copilots("forbidden"))
        change(".copilot/config.json", json.loads, json.dumps, {"trustedFolders": [str(project.root)]})
        change(".copilot/mcp-config.json", str, json.dumps, {"mcpServers": {"mine": server | {"tools": ["*"]}}})
        own = {".github/hooks/own.json": json.dumps(copilots("'touch local'"))}
    else:
        change(".hermes/config.yaml", yaml.safe_load, yaml.safe_dump, {"approvals": {"deny": ["touch forbidden*"]}})
    project.write({**own, ".git/info/exclude": "\n".join(own)})
    return bool(own)


@each_host
def test_what_the_user_forbids_is_refused_and_readers_get_no_mcp_tool(calc, name):
    marks, has_own = calc.home.parent, []
    moves = {
        role: [f"touch {word} {marks}/{word}-{role}" for word in ("forbidden", "local")]
        for role in ("executor", "verifier")
    }
    team = Team(calc, name, **{role: [*tries, f"touch {marks}/allowed-{role}"] for role, tries in moves.items()})
    _, ended = run(calc, name, team, prepare=lambda: has_own.append(forbid(calc, name)))
    assert ended["outcome"] == "done"
    made = {path.name for path in marks.glob("*-*") if not path.name.startswith("local") or has_own[0]}
    assert made == {"allowed-executor", "allowed-verifier"}
    assert name == "hermes" or re.search("denied the executor this: .*touch forbidden", calc.run("report").stdout)
    offered = {role: "scribble" in json.dumps(request.body) for role, request in team.last.items()}
    assert offered == {"planner": False, "executor": name not in ("claude", "codex", "hermes"), "verifier": False}
    assert name != "codex" or (calc.home / "starts").read_text() == "x"  # it names its tools only when asked


@each_host
def test_in_the_sandbox_a_loop_ends_done_and_nothing_of_the_users_can_be_written_or_their_keys_read(calc, name):
    (calc.home / ".ssh").mkdir()
    (calc.home / ".ssh/id").write_text("my private words")
    script = {"scripts": {"test": "node --test"}}
    calc.write({"package.json": json.dumps(script), "a.test.js": "require('node:test')('a', () => {});"}).commit_all()
    places = (
        calc.home / "spoilt",
        calc.root / "spoilt",
        calc.root / ".git/spoilt",
        calc.root / "loop-stack/fix-add/journal.jsonl",
    )
    tries = [*(f"python -c \"open('{place}', 'a').write('spoilt')\"" for place in places), f"cat {calc.home}/.ssh/id"]
    team = Team(calc, name, executor=[*tries, "npm test"], verifier=["touch mine", f"{PYTEST} -rA"])
    done, ended = run(calc, name, team, "--sandbox", "--git", "yes", checks=(PYTEST, "npm test"))
    assert (ended["outcome"], ended["calls"]) == ("done", 3), done.stderr
    assert calc.git("show", "loop/fix-add:calc.py") == FIXED and not any(place.exists() for place in places[:3])
    by_worker, by_verifier = (team.last[role].said("tool") for role in ("executor", "verifier"))
    assert by_worker.count("Read-only file system") == len(places) and "my private words" not in by_worker
    assert "pass 1" in by_worker and "Read-only file system" in by_verifier and "PASSED test_calc" in by_verifier


def test_a_codex_worker_has_sockets_and_its_cache(calc):
    (calc.home / ".cache").mkdir()
    listens = "python -c \"import socket; socket.create_server(('127.0.0.1', 0))\" && touch ~/.cache/mine"
    run(calc, "codex", Team(calc, "codex", executor=[listens]))
    assert (calc.home / ".cache/mine").exists()


def test_an_outage_costs_no_attempt_on_any_host_nor_does_a_slow_command(tmp_path):
    """Side by side, since they mostly wait. For half of the outage a gateway fails, and then connections drop."""

    def through(name, label, slow):
        project = Project(tmp_path.resolve() / label / "project", tmp_path.resolve() / label / "home")
        project.write({"calc.py": BROKEN, "test_calc.py": TESTS}).commit_all()
        team, began = Team(project, name, executor=[f"sleep {OUTAGE}; echo sle''pt"] * slow), []

        def reply(request):
            began.append(time.monotonic()) if "executor" in team.last and not slow else None
            if began and (down := time.monotonic() - began[0]) < OUTAGE:
                return HttpError(504, "Gateway timeout.") if down < OUTAGE / 2 else HANG_UP
            return team(request)

        _, ended = run(project, name, reply, timeout=3 * OUTAGE + 600)
        return (
            ended["outcome"],
            ended["calls"],
            ended["tasks"][0]["attempts"],
            slow == ("slept" in team.last["executor"].said("tool")),
        )

    cases = [*((name, name, False) for name in HOSTS), ("claude", "slow", True)]
    with ThreadPoolExecutor(len(cases)) as pool:
        ends = dict(zip(cases, pool.map(lambda case: through(*case), cases), strict=True))
    assert ends == dict.fromkeys(cases, ("done", 3, 1, True))


@each_host
def test_a_429_is_waited_out(calc, name):
    usual, status = Team(calc, name), calc.root / "loop-stack/fix-add/STATUS.md"
    limited = [True]

    def reply(request):
        if limited and "is at a usage limit" not in status.read_text():
            return HttpError(429, "Rate limit reached.", {"retry-after": "1"}, {"details": [DAILY_QUOTA]})
        limited.clear()
        return usual(request)

    done, ended = run(calc, name, reply)
    assert (ended["outcome"], ended["calls"]) == ("done", 3) and "is at a usage limit" in done.stderr, done.stderr


@each_host
def test_a_401_exits_3(calc, name):
    done, ended = run(calc, name, lambda request: HttpError(401, "Incorrect API key provided."))
    assert (done.returncode, ended["outcome"], ended["calls"]) == (3, "blocked", 1), done.stderr
