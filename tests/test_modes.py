"""Whole loops, in each mode and at each depth, through `next --json` alone."""

import pytest
from scripted import FIXED, PYTEST, task, work

FIVE = [task(f"Write part {n}", group, paths=[f"part{n}.md"]) for n, group in enumerate((1, 1, 2, 2, 3), 1)]


def write_part(project):
    def script(step):
        if not step["task"]:
            return {"summary": "Looked around."}
        name = f"part{step['task'][1]}.md"
        project.write(
            {name: "A part.\n"} if "You write this task" in step["text"] or step["role"] == "executor" else {}
        )
        return work(name)

    return script


@pytest.mark.parametrize("depth", ["full", "lean"])
@pytest.mark.parametrize("mode", ["build", "patch", "research", "audit"])
@pytest.mark.slow
def test_five_tasks_finish_within_the_budget_of_calls(project, mode, depth):
    project.init("--check", "true", mode=mode, depth=depth)
    status = project.drive(FIVE, executor=write_part(project), researcher=write_part(project))
    assert status["outcome"] == "done"
    assert [one["state"] for one in status["tasks"]] == ["verified"] * 5
    assert status["turns"] == 3
    assert status["calls"] == len(project.seen) <= {"full": 28, "lean": 12}[depth]
    assert status["dir"] == f"loop-stack/{project.loop}_DONE"
    assert len(list(project.root.glob("part*.md"))) == (0 if mode == "audit" else 5)
    for step in project.seen:
        assert step["text"].split("\n")[0] == f"# Step {step['id']}: {step['role']} {step['task'] or ''}".strip()


@pytest.mark.slow
def test_one_lean_task_takes_three_calls_and_its_verifier_gets_the_stop_condition(calc):
    calc.init("--check", PYTEST, "--stop", "Negative numbers add up too")
    status = calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert (status["outcome"], status["calls"]) == ("done", 3)
    assert "Negative numbers add up too" in calc.briefs("verifier")[0]
    assert "| failed (1 passed, 1 failed) | passed (2 passed, 0 failed) |" in calc.view("REPORT.md")
    assert "+    return a + b" in calc.run("diff").stdout


def test_without_a_check_the_outcome_is_only_reviewed(project):
    project.init(mode="build")
    assert project.drive(executor=project.edits({"poem.txt": "A poem.\n"}))["outcome"] == "reviewed"


def test_a_build_takes_up_the_first_check_that_it_grows(project):
    project.init(mode="build")
    status = project.drive(executor=project.edits({"Makefile": "test:\n\t@echo 1 passed\n"}))
    assert (status["outcome"], status["checks"]) == ("done", ["make test"])
