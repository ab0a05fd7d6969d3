"""In one conversation of a real host, the user approves the plan and answers a worker. The model is scripted."""

import json
import re
import shlex

import pytest
from real_hosts import HOSTS, connect, launch
from scripted import BROKEN, FIXED, PYTEST, task, verdict, work
from scripted_model import ScriptedModel
from team import THEN, Team

pytestmark = pytest.mark.hosts


class Asking(Team):
    """It relays what `next` asks, and runs the command that `next` printed for the user's reply."""

    asked = ""

    def orchestrator(self, request):
        output, said = request.latest("tool"), request.latest("user")
        if "Question Q" in output:
            self.asked = output
            return re.search(r"Question Q.*", output)[0]
        if reply := self.asked and re.search(r"My reply: (\w+)", said):
            command = re.search(rf"`(loop-engineer {'approve' if reply[1] == 'yes' else 'answer'} .*?)`", self.asked)[1]
            self.asked = ""
            return self.host.shell(command.replace("their words", reply[1]))
        return self.host.shell(THEN.search(output)[1]) if "Noted." in output else super().orchestrator(request)

    def subagent(self, request, brief):
        if not request.turn:
            return self.host.read(brief)
        text = request.said("tool")
        step, role = re.search(r"# Step (\d+): ([a-z-]+)", text).groups()
        moves, result = [], {"planner": {"summary": "One.", "tasks": [task()]}, "verifier": verdict("pass")}.get(role)
        if role == "executor" and "Answer: never" in text:
            result = work("calc.py")
        elif role == "executor":
            moves = [self.host.read("calc.py"), self.host.write("calc.py", FIXED, BROKEN)]
            result = work("calc.py", status="blocked", question="Should it round?")
        moves += [self.host.write(re.search(r"in this shape to `([^`]+)`", text)[1], json.dumps(result))]
        return moves[request.turn - 1] if request.turn <= len(moves) else f"Step {step} is written."


def test_approve_question_answer_and_done(calc):
    team = Asking("claude", HOSTS["claude"])
    init = f"loop-engineer init --goal-file .loop-goal.md --mode patch --approve-plan --check {shlex.quote(PYTEST)}"
    team.opening[-1] = team.host.shell(init)

    def say(*words):
        return launch(
            calc, ["claude", "-p", *words, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        ).stdout

    with ScriptedModel(team) as model:
        connect(calc, "claude", model.url)
        calc.run("install", "--claude")
        assert "go ahead with this plan? T1: Fix add" in say("/loop-engineer patch")
        assert "Should it round?" in say("My reply: yes", "--continue") and calc.read("calc.py") == BROKEN
        say("My reply: never", "--continue")
    (status,) = calc.json("status")["loops"]
    assert (status["outcome"], status["calls"], status["tasks"][0]["attempts"]) == ("done", 4, 1)
    assert calc.read("calc.py") == FIXED
