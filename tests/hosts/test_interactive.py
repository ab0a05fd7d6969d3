"""Hosts in a terminal, where subagents run in the background and the plugins that stand in for stop hooks act."""

import json
import threading

import pytest
from real_hosts import HOSTS, connect, launch
from scripted_model import ScriptedModel
from team import REFUSAL, Team
from terminal import Terminal

pytestmark = pytest.mark.hosts
CLAUDE = "claude --permission-mode manual"


class Impatient(Team):
    """Its orchestrator asks `next` once more in each wave, while the subagents are held at their work."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.asked, self.gates = set(), {step: threading.Event() for step in range(1, 20)}

    def waiting(self, output):
        step = self.dispatched[-1][0]
        if step not in self.asked:
            self.asked.add(step)
            return self.host.shell(self.then)
        for earlier, _ in self.dispatched:
            self.gates[earlier].set()
        return super().waiting(output)

    def subagent(self, request, brief):
        assert self.gates[int(brief.split("/")[-1][:3])].wait(180)
        return super().subagent(request, brief)


def outcome(project):
    (status,) = project.json("status")["loops"]
    return status["outcome"], status["calls"]


def test_claude_code_dispatches_no_step_twice_and_a_second_conversation_stops_freely(calc):
    team, bystander = Impatient("claude", HOSTS["claude"], tries_to_stop=True), []

    def reply(request):
        if "Only a question" in request.said("user"):
            bystander.append(request)
            return "Here is the answer."
        if REFUSAL in request.latest("user"):  # so the loop is live, and its driver idle
            assert launch(calc, ["claude", "-p", "/loop-engineer Only a question"]).stdout == "Here is the answer.\n"
        return team(request)

    with ScriptedModel(reply) as model:
        connect(calc, "claude", model.url)
        known = {"hasCompletedOnboarding": True, "projects": {str(calc.root): {"hasTrustDialogAccepted": True}}}
        (calc.home / ".claude.json").write_text(json.dumps(known))
        calc.run("install", "--claude", "--allow")
        allowed = "'Bash(loop-engineer init *)' 'Edit(.loop-goal.md)' 'Edit(calc.py)' 'Edit(USAGE.md)'"
        with Terminal(calc, f"{CLAUDE} --allowedTools {allowed}") as terminal:
            terminal.until("❯")
            terminal.type("/loop-engineer patch")
            terminal.until("The loop has ended.")

    assert outcome(calc) == ("done", 6)
    assert [step for step, _ in team.dispatched] == [1, 2, 3, 4, 5, 6]
    assert len(team.started) == 6
    assert sum("Handed out earlier" in answer for answer in team.answers) >= 4  # so they did run in the background
    assert team.refused
    assert not any(request.turn for request in bystander)
    assert "act as its orchestrator" in bystander[0].said("user")  # its hook was armed too


@pytest.mark.parametrize(("name", "ready"), [("opencode", "Ask anything"), ("hermes", "❯")], ids=["opencode", "hermes"])
def test_a_plugin_brings_back_a_orchestrator_that_stopped(calc, name, ready):
    team = Team(name, HOSTS[name], tries_to_stop=True)
    with ScriptedModel(team) as model:
        connect(calc, name, model.url)
        calc.run("install", f"--{name}")
        if name == "hermes":
            assert "plugins enable" in calc.run("doctor", code=None).stdout
            assert not launch(
                calc, ["hermes", "plugins", "enable", "loop-engineer", "--no-allow-tool-override"]
            ).returncode
            assert "plugins enable" not in calc.run("doctor", code=None).stdout
        with Terminal(calc, name) as terminal:
            terminal.until(ready)
            terminal.type("/loop-engineer patch")
            terminal.until(team.ended.is_set, 180)
    assert outcome(calc) == ("done", 6)
    assert team.refused


def test_codex_asks_to_trust_the_hook_as_we_say_and_doctor_sees_the_answer(calc):
    team = Team("codex", HOSTS["codex"], tries_to_stop=True)
    with ScriptedModel(team) as model:
        connect(calc, "codex", model.url)
        assert "Hooks need review" in calc.run("install", "--codex").stdout
        with Terminal(calc, "codex") as terminal:
            terminal.choose("Trust this folder?", "Enter")
            terminal.choose("Hooks need review", "Down", "Enter")
            terminal.until("OpenAI Codex")
            terminal.type("$loop-engineer patch")
            terminal.until(team.ended.is_set)
        assert "Hooks need review" not in calc.run("doctor", code=None).stdout
    assert outcome(calc) == ("done", 6)
    assert team.refused
