"""After one `install --all`, each real host finishes a loop through its own subagent tool."""

import json
import re
import shlex

import pytest
import tomli_w
from real_hosts import HOSTS, connect, launch
from scripted import FIXED
from scripted_model import ScriptedModel
from team import REFUSAL, Team

from loop_engineer.base.data import role

pytestmark = pytest.mark.hosts

# Each start allows what a user would be asked for: init, and edits to the project. Our pre-approval has to cover
# next, note and the results. The flag for Codex stands for trusting the hook once.
STARTS = {
    "claude": "claude -p '/loop-engineer patch' --allowedTools 'Bash(loop-engineer init *)' "
    "'Edit(.loop-goal.md)' 'Edit(calc.py)' 'Edit(USAGE.md)'",
    "codex": "codex exec -s workspace-write --dangerously-bypass-hook-trust '$loop-engineer patch'",
    "gemini": "gemini -p '/loop-engineer patch'",
    "opencode": "opencode run --title Loop --command loop-engineer patch",
    "copilot": "copilot -p '/loop-engineer patch' --allow-tool=write '--allow-tool=shell(init-loop:*)'",
    "hermes": "hermes -z '/loop-engineer patch'",
}
TRUSTING = STARTS | {
    "claude": "claude -p '/loop-engineer patch' --permission-mode acceptEdits --allowedTools Bash",
    "codex": STARTS["codex"] + " --trust",
    "gemini": STARTS["gemini"] + " --approval-mode yolo",
    "copilot": STARTS["copilot"] + " --trust-folder '--allow-tool=shell(loop-engineer:*)'",
}
# Headless, Gemini offers write_file only if a rule allows it outright.
GEMINI_RULES = [
    {"toolName": "run_shell_command", "commandPrefix": "loop-engineer init", "decision": "allow", "priority": 10},
    {"toolName": "write_file", "decision": "allow", "priority": 10},
    {"toolName": "write_file", "argsPattern": '"file_path":"[^"]*loop-stack/', "decision": "deny", "priority": 20},
]
OPENCODE_RULES = {
    "bash": {"*": "ask", "loop-engineer init *": "allow"},
    "edit": {"*": "ask", "*.loop-goal.md": "allow", "*calc.py": "allow", "*USAGE.md": "allow"},
}
UNHOOKED = ("opencode", "hermes")  # their plugins act only while the program stays open: see test_interactive.py


@pytest.mark.parametrize("name", HOSTS)
def test_a_host_finishes_a_loop_with_two_parallel_tasks(calc, name):
    team = Team(
        name,
        HOSTS[name],
        init="init-loop" if name == "copilot" else "loop-engineer init",  # its rules cannot name a subcommand
        load_skill=HOSTS[name].load_skill,
        tries_to_stop=name not in UNHOOKED,
    )
    with ScriptedModel(team) as model:
        connect(calc, name, model.url)
        calc.run("install", "--all", "--allow")
        (calc.home / ".gemini/policies/user.toml").write_text(tomli_w.dumps({"rule": GEMINI_RULES}))
        calc.env["OPENCODE_PERMISSION"] = json.dumps(OPENCODE_RULES)
        done = launch(calc, shlex.split(STARTS[name]))
    print(done.stdout, done.stderr)

    (status,) = calc.json("status")["loops"]
    assert (done.returncode, status["outcome"], calc.read("calc.py")) == (0, "done", FIXED)
    assert [step for step, _ in team.dispatched] == list(range(1, status["calls"] + 1)) == [1, 2, 3, 4, 5, 6]
    assert team.refused == (name not in UNHOOKED)
    assert "Writing calc.py" in calc.read(f"{status['dir']}/journal.jsonl")
    assert not (calc.root / ".loop-goal.md").exists()

    orchestrator = next(request for request in model.requests if "Now run: " in request.latest("tool"))
    assert any("act as its orchestrator" in text for _, text in orchestrator.messages)
    if name != "hermes":  # it has no agent files, and no context file of ours at user scope
        assert any("holds the state of loop-engineer loops" in text for _, text in orchestrator.messages)
        assert role("planner").body[:60] in team.started[0].said("system")
    complaints = re.findall(r"(?im)^.*\b(?:warning|error|invalid|conflict|skipp).*$", done.stderr + done.stdout)
    complaints = [line for line in complaints if REFUSAL not in line]
    assert not [line for line in complaints if re.search(r"loop-(?!stack)|skill|agent", line, re.IGNORECASE)]


@pytest.mark.parametrize("name", [name for name in HOSTS if name != "hermes"])
def test_a_project_install_loads_and_the_built_in_agent_can_stand_in_for_ours(calc, name):
    team = Team(name, HOSTS[name], load_skill=HOSTS[name].load_skill, tries_to_stop=name not in UNHOOKED)
    with ScriptedModel(team) as model:
        connect(calc, name, model.url)
        calc.run("install", "--all", "--project")
        for path in list(calc.root.glob(".*/agents/loop-auditor.*")):  # an incomplete set is not used
            path.unlink()
        calc.commit_all()
        done = launch(calc, shlex.split(TRUSTING[name]))
    print(done.stdout, done.stderr)
    assert calc.json("status")["loops"][0]["outcome"] == "done"
    assert not [agent for _, agent in team.dispatched if agent.startswith("loop-")]
    assert team.refused == (name not in UNHOOKED)


def test_doctor_reads_the_real_hosts_versions_and_logins(calc):
    with ScriptedModel(lambda request: "No call is expected.") as model:
        for name in HOSTS:
            connect(calc, name, model.url)
        calc.run("install", "--all")
        said = calc.run("doctor").stdout
        for name in HOSTS:
            assert re.search(rf"^ok +{name} +[\w ]+ \d+\.\d+\.\d+ at ", said, re.MULTILINE), said
        del calc.env["ANTHROPIC_AUTH_TOKEN"]
        assert re.search(r"^fail +claude .* is not logged in", calc.run("doctor", code=1).stdout, re.MULTILINE)
    assert not model.requests
