"""The MCP server, through the SDK's own client over stdio. A scripted stand-in plays the provider."""

import json
import urllib.request
from contextlib import contextmanager

import anyio.from_thread
import psutil
import pytest
import stand_in
from mcp import Client, StdioServerParameters
from scripted import BROKEN, PROGRAM, PYTEST

HELD = "def executor(call):\n    call.wait_for('go')\n"
RUN = {"goal": "Make add return the sum", "mode": "patch", "depth": "lean", "checks": [PYTEST]}


class Agent:
    def __init__(self, project, portal, client):
        self.project, self.portal, self.client = project, portal, client

    def _call(self, tool, arguments):
        usual = {} if tool == "loop_notify" else {"project": str(self.project.root)}
        return self.portal.call(self.client.call_tool, tool, usual | arguments)

    def ask(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(project, **options):
    server = StdioServerParameters(command=PROGRAM, args=["mcp"], env=project.env, cwd=project.home)
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=60, **options)) as client,
    ):
        yield Agent(project, portal, client)


@pytest.fixture
def held(calc):
    """Its executor waits until the file `go` exists."""
    stand_in.install(calc, HELD)
    yield calc
    (calc.home / "go").touch()


def executors(project):
    return [call for call in stand_in.calls(project) if call["role"] == "executor"]


@pytest.mark.processes
def test_a_run_outlives_the_server_and_another_gets_its_result(held):
    with connected(held) as agent:
        loop = agent.ask("loop_start", **RUN)["loop"]
        stand_in.wait_for(lambda: executors(held))
        (server,) = (child for child in psutil.Process().children() if child.cmdline()[-1:] == ["mcp"])
        assert not server.children()  # some hosts end a server's descendants with it
        assert agent.ask("loop_result", loop=loop)["outcome"] is None
    assert not server.is_running()

    (held.home / "go").touch()
    stand_in.wait_for(lambda: held.json("status", loop)["outcome"])
    with connected(held, mode="legacy") as agent:
        result = agent.ask("loop_result", loop=loop)
        assert (result["outcome"], result["checks"][0]["after"]["passed"]) == ("done", 2)
        assert result == held.json("report", loop)
        assert agent.ask("loop_status", loop=loop) == held.json("status", loop)
        assert [(row["loop"], row["state"]) for row in agent.ask("loop_list")["loops"]] == [(loop, "done")]
        entries = agent.ask("loop_tail", loop=loop)["timeline"]
        assert [(entry["stage"], entry["verdict"]) for entry in entries[:4]] == [
            ("baseline", "failed"),
            ("plan", "answered"),
            ("work", "answered"),
            ("gate", "passed"),
        ]
        assert agent.ask("loop_tail", loop=loop, count=2)["timeline"] == entries[-2:]
    assert held.read("calc.py") == BROKEN


@pytest.mark.processes
def test_steer_cancel_and_resume(held):
    with connected(held) as agent:
        loop = agent.ask("loop_start", **RUN, roles={"executor": "claude:opus:high"})["loop"]
        (call,) = stand_in.wait_for(lambda: executors(held))
        assert "opus" in call["args"]
        assert "is driving" in agent.refused("loop_resume", loop=loop)
        agent.ask("loop_steer", loop=loop, text="Keep the signature.")
        assert agent.ask("loop_cancel", loop=loop)["outcome"] == "cancelled"
        assert not psutil.pid_exists(call["pid"])

        (held.home / "go").touch()
        assert agent.ask("loop_resume", loop=loop).items() >= {"loop": loop, "headless": True}.items()
        assert stand_in.wait_for(lambda: agent.ask("loop_status", loop=loop)["outcome"]) == "done"
    assert "Keep the signature." in stand_in.calls(held)[-1]["brief"]


@pytest.mark.slow
def test_a_dry_run_and_bad_input_write_nothing(held):
    with connected(held) as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        assert all(tool.description for tool in tools)
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            **{f"loop_{name}": True for name in ("list", "status", "tail", "result")},
            **{f"loop_{name}": False for name in ("start", "steer", "cancel", "resume", "dashboard", "notify")},
            **{f"loop_{name}": False for name in ("approve", "answer", "plan", "pr")},
        }
        answer = agent.ask("loop_start", **RUN, max_cost=3, dry_run=True)
        assert (answer["loop"], answer["plan"]["checks"], answer["plan"]["limits"]["max_cost"]) == (None, [PYTEST], 3)
        assert agent.ask("loop_list")["loops"] == []
        for change, cause in [
            ({"goal": " "}, "The goal is empty"),
            ({"project": "."}, "absolute path"),
            ({"project": str(held.root / "calc.py")}, "absolute path"),
            ({"mode": "reserch"}, "research"),
            ({"checks": ["git push"]}, "should only look"),
            ({"provider": "nobody"}, "not a provider"),
            ({"max_turns": 0}, "max_turns"),
            ({"max_cost": -1}, "above 0"),
            ({"dryrun": True}, "dryrun"),
        ]:
            assert cause in agent.refused("loop_start", **RUN | change)
        assert "no loop yet" in agent.refused("loop_status", loop="any")
    assert not (held.root / "loop-stack").exists()
    assert not stand_in.calls(held)


@pytest.mark.slow
def test_a_step_of_a_loop_cannot_start_a_run(held):
    held.env["LOOP_ENGINEER_WORKER"] = "outer"
    with connected(held) as agent:
        assert "cannot start a run" in agent.refused("loop_start", **RUN)


@pytest.mark.slow
def test_the_dashboard_opens_in_a_browser_whose_output_stays_out_of_the_protocol(calc):
    loop, browser = calc.init("--no-check")["loop"], calc.home / "browser"
    browser.write_text('#!/bin/sh\necho Opening\necho "$1" > ~/draft && mv ~/draft ~/opened\n')
    browser.chmod(0o755)
    calc.env["BROWSER"] = str(browser)
    with connected(calc) as agent:
        url = agent.ask("loop_dashboard", loop=loop)["url"]
        stand_in.wait_for((calc.home / "opened").exists)
        assert (calc.home / "opened").read_text().strip() == url
        home = agent.ask("loop_dashboard", open_browser=False)["url"]
        assert url == f"{home}#/loop/{loop}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{home}api/loops") as response:
            assert json.load(response)["loops"][0]["loop"] == loop


@pytest.mark.slow
def test_channels_are_managed_and_no_secret_comes_back(project):
    with connected(project) as agent:
        added = agent.ask("loop_notify", action="add", kind="telegram", secret="123456789:hush-hush", to="42")
        assert added == project.json("notify", "list")
        assert "hush" not in json.dumps(added)
        assert "hush" not in agent.refused("loop_notify", action="add", kind="slack", secret="hush")
        assert not agent.ask("loop_notify", action="disable", name="telegram")["channels"][0]["enabled"]
        assert "No channel is enabled" in agent.refused("loop_notify", action="test")
        assert agent.ask("loop_notify", action="enable", name="telegram") == added
        assert "The channels: telegram" in agent.refused("loop_notify", action="remove")
        assert agent.ask("loop_notify", action="remove", name="telegram") == {"channels": []}


@pytest.mark.processes
def test_a_plan_is_shown_edited_revised_and_approved_and_the_loop_is_followed(calc):
    def ended(loop):
        stand_in.wait_for(lambda: agent.ask("loop_status", loop=loop)["outcome"])
        calc.run("cancel", loop)  # returns once its runner is gone
        return agent.ask("loop_status", loop=loop)

    stand_in.install(calc)
    with connected(calc) as agent:
        loop = agent.ask("loop_start", **RUN, approve_plan=True)["loop"]
        assert ended(loop)["questions"][0]["kind"] == "plan"
        text = agent.ask("loop_plan", loop=loop)["plan"]
        assert "no task T7" in agent.refused("loop_plan", loop=loop, plan=text.replace("id: T1", "id: T7"))
        assert "title: Mend add" in agent.ask("loop_plan", loop=loop, plan=text.replace("Fix add", "Mend add"))["plan"]
        agent.ask("loop_steer", loop=loop, text="Think again", replan=True)
        agent.ask("loop_resume", loop=loop)
        agent.ask("loop_approve", loop=loop, question=ended(loop)["questions"][0]["id"])
        agent.ask("loop_resume", loop=loop)
        assert [one["state"] for one in ended(loop)["tasks"]] == ["dropped", "verified"]
        assert ended(agent.ask("loop_start", goal="One more", follow=loop)["loop"])["outcome"] == "done"
