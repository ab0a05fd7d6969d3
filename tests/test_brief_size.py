"""No brief passes its cap, and what is cut from one is still to be had."""

import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import task, verdict, work

from loop_engineer.base.templates import fence
from loop_engineer.engine.types import Worktree
from loop_engineer.prompts import briefs
from loop_engineer.prompts.truncate import MAX_BRIEF, MAX_LINE, MAX_LINES, fitted
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder

MEMORY = "loop-stack/.global/MEMORY.md"
FITTING = "The ledger rounds half to even, so compare amounts with quantize"
NOISY = "import pathlib, sys\nprint('a line of output\\n' * 62_000)\nsys.exit(pathlib.Path('broken').exists())\n"


def many_learnings():
    rows = [f"- Module part{n % 4000} must pass its tests before a change is done (loop: l{n})" for n in range(4999)]
    return "\n".join([*rows[:7], f"- {FITTING} (loop: old)", *rows[7:]]) + "\n"


def assert_within_cap(project):
    for step in project.seen:
        assert len(step["text"].encode()) <= 12_000, step["brief"]
        assert "\n## Your result\n" in step["text"]


@pytest.mark.slow
def test_5000_learnings_200_tools_and_a_1_mb_log(project):
    project.write({MEMORY: many_learnings(), "noisy.py": NOISY})
    project.init("--check", f"{sys.executable} noisy.py", depth="full")
    resources = [{"name": f"tool{n}", "usage": f"Run tool{n} --all before a change. " * 4} for n in range(200)]
    status = project.drive(
        [task("Fix the rounding in the ledger module, so that its tests pass")],
        resource_scout={"summary": "Many.", "resources": resources},
        executor=project.edits({"broken": ""}, {"broken": None}),
    )
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 2)
    assert "a line of output" in project.briefs("executor")[1]
    assert_within_cap(project)
    assert all(FITTING in step["text"] for step in project.seen if step["task"])
    assert project.read(MEMORY) == many_learnings()
    assert project.view("TOOLS.md").count("\n- tool") == 200


@pytest.mark.parametrize("mode", ["build", "research", "audit"])
@pytest.mark.slow
def test_everything_large_at_once(project, mode):
    big = "Größe 字 `" * 900
    project.write({MEMORY: many_learnings()})
    project.init("--check", "true", "--stop", big[:2000], "--loop-id", "x" * 64, goal=big * 3, mode=mode, depth="full")
    project.run("steer", project.loop, big[:5000])
    research = dict.fromkeys(("summary", "context", "tools", "requirements", "approach", "prior_attempts"), big)
    research |= {"criteria": [big], "standards": ["short"] * 900, "resources": [{"name": big, "usage": big}]}
    done = work("out.md", summary=big, learnings=[big], disputes=[big])
    verdicts = [verdict("fail", big, big + "!")]
    findings = [{"severity": "low", "title": big, "file": big[:100], "line": 1, "quote": big}] * 3

    def writer(step):
        if mode == "research" and step["task"] or step["role"] == "executor":
            project.write({"out.md": str(step["id"])})
        return research | done

    plan = [task("Fix the rounding in the ledger", criteria=[big] * 3, paths=["out.md"], specialist=big), task(big, 2)]
    status = project.drive(
        plan,
        researcher=writer,
        executor=writer,
        agent_factory={"summary": big, "name": big, "instructions": big},
        auditor={"summary": big, "verdict": "warn", "findings": findings},
        verifier=lambda step: verdicts.pop() if verdicts else verdict("pass"),
        memory_keeper={"summary": big, "learnings": [big], "global_learnings": [big + "?"]},
    )
    assert status["outcome"] == "done"
    assert_within_cap(project)
    assert all(FITTING in step["text"] for step in project.seen if step["task"] == "T1")
    goal_file = re.search(r"Read all of it in `loop-stack/x+/(.*goal\.txt)`", project.briefs("planner")[0])[1]
    assert project.read(f"{status['dir']}/{goal_file}").replace("\n", "") == big * 3


def test_only_a_writer_in_a_worktree_is_told_to_install_nothing_outside_it(project):
    project.init("--no-check")
    project.drive(until="verifier")
    assert not any("Install nothing" in step["text"] for step in project.seen)
    folder = Folder(project.root, project.loop)
    state = Journal(folder).state
    state.worktree = Worktree("/w", "/w", "loop", "0" * 40)
    told = []
    for step in (progress.step for progress in state.steps.values()):
        briefs.write(folder, state, step, briefs.Audience(headless=True), briefs.Material())
        told += [step.role] * folder.step_file(step, ".md").read_text().count("Install nothing")
    assert told == ["executor"]


texts = st.builds(str.__mul__, st.text("a 字`\n\0", max_size=6), st.sampled_from([1, 50, 400, 5000]))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(texts, max_size=14), st.integers(10, 400))
def test_any_parts_fit_and_each_is_either_whole_or_kept_aside(parts, path_length):
    def render(fit):
        return "Frame.\n" * 100 + "\n".join(fit(str(n), text, fence) for n, text in enumerate(parts))

    brief, cut = fitted(render, lambda name: f"See {name}: {'p' * path_length}")
    assert len(brief.encode()) <= MAX_BRIEF
    assert brief.count("\n") <= MAX_LINES
    assert max(len(row.strip("`")) for row in brief.split("\n")) <= MAX_LINE
    for n, text in enumerate(parts):
        assert (f"See {n}: " in brief) == (str(n) in cut)
        assert text.replace("\n", "") in cut.get(str(n), brief).replace("\n", "")
