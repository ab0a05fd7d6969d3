"""The text of `next`, as a host's agent reads it."""

import re

import pytest
from homes import HOSTS, shell_of
from scripted import task, verdict, work

TOOLS = {
    "antigravity": "invoke_subagent",
    "claude": "the Agent tool",
    "codex": "spawn_agent",
    "copilot": "the task tool",
    "cursor": "the Task tool",
    "gemini": "invoke_agent",
    "hermes": "delegate_task",
    "opencode": "the task tool",
}
JOB = re.compile(r'^- (?:([\w:-]+): )?"Read (\S+) and do that step\."$', re.MULTILINE)


def parts(groups):
    return [task(f"Write part {n}", group, paths=[f"part{n}.md"]) for n, group in enumerate(groups)]


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_is_told_its_own_tool_and_gets_no_more_steps_than_it_can_run(project, host):
    project.run("install", f"--{host}")
    project.env |= shell_of(host)
    project.init("--check", "true")
    (step,) = project.next()["steps"]
    assert ("You are the planner" in step["text"]) == (host == "hermes")
    assert step["result"].endswith(".txt" if host == "hermes" else ".json")
    project.answer(step, {"summary": "Planned.", "tasks": parts([1] * 7)})
    text = project.run("next").stdout
    assert TOOLS[host] in text
    width = {"claude": 7, "codex": 3, "hermes": 3}.get(host, 4)
    assert [agent for agent, _ in JOB.findall(text)] == ["" if host == "hermes" else "loop-executor"] * width
    again = project.run("next").stdout
    assert "start none again" in again
    assert not JOB.search(again)


def test_without_our_agents_the_fallback_is_named_and_the_role_travels_in_the_brief(project):
    project.init("--check", "true")
    text = project.run("next", "--platform", "Cursor").stdout
    ((agent, brief),) = JOB.findall(text)
    assert agent == "generalPurpose"
    assert "You are the planner" in project.read(brief)
    assert text.endswith(" --platform cursor\n")


def test_one_host_inside_another_is_not_guessed_at(project):
    project.env |= shell_of("claude") | shell_of("codex")
    project.init("--check", "true")
    assert "Start one subagent for each line" in project.run("next").stdout


def test_from_a_subfolder_the_brief_is_named_in_full(project):
    project.write({"docs/index.md": ""}).init("--check", "true")
    ((_, brief),) = JOB.findall(project.run("next", cwd=project.root / "docs").stdout)
    assert brief.startswith(f"{project.root}/loop-stack/")


def test_a_check_that_meets_codexs_sandbox_is_reported_as_that_once(project):
    project.env |= shell_of("codex")
    project.write({"serve.py": "raise PermissionError(1, 'Operation not permitted')\n"}).init(
        "--check", "python serve.py"
    )
    assert ["limit of Codex's sandbox" in project.run("next").stdout for _ in range(2)] == [True, False]


def test_the_skill_and_all_answers_of_a_loop_of_15_waves_fit_in_20_kb(project):
    project.run("install", "--codex")  # its instructions are the longest
    project.env |= shell_of("codex")
    project.init("--check", "true", depth="full", goal="Rewrite the payment reconciliation service")
    read, waves = (project.home / ".codex/skills/loop-engineer/SKILL.md").read_text(), 0
    results = {
        "planner": {"tasks": parts([1, 1, 1, 2, 2, 3, 3])},
        "auditor": {"verdict": "clean"},
        "verifier": verdict("pass"),
    }
    for _ in range(30):
        text = project.run("next", "--platform", "codex").stdout
        read += text
        if not (jobs := JOB.findall(text)):
            break
        waves += 1
        for agent, brief in jobs:
            project.answer(
                {"result": brief.replace(".md", ".json")}, work() | results.get(agent.removeprefix("loop-"), {})
            )
    assert "has ended: done" in text
    assert waves == 15
    assert len(read.encode()) <= 20_000
