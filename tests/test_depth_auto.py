"""At the default depth, a call is made only where the planner or a failure asks for it."""

import pytest
from pure_loop import FAIL, PureLoop, planned
from scripted import FIXED, PYTEST, task

from loop_engineer.engine.results import Plan

ONE = Plan(summary="s", tasks=(planned(),))


@pytest.mark.parametrize(
    ("settings", "scripts", "stages"),
    [
        ({}, {}, "plan work verify"),
        ({"tasks": [planned(), planned(2)]}, {}, "plan work verify work verify final"),
        ({"tasks": [planned(research=True)]}, {}, "plan research work verify"),
        ({"tasks": [planned(audit=True)]}, {}, "plan work audit verify"),
        ({"gates": [True]}, {}, "plan work work verify"),
        ({}, {"verify": [FAIL]}, "plan work verify research work verify"),
        ({}, {"plan": [Plan(summary="s", research=("A?", "B?")), ONE]}, "plan survey survey plan work verify"),
        ({"mode": "audit", "tasks": [planned(research=True, audit=True)]}, {}, "plan research work verify"),
        ({"depth": "lean", "tasks": [planned(research=True, audit=True)]}, {}, "plan work verify"),
    ],
)
def test_the_calls(settings, scripts, stages):
    loop = PureLoop(**{"depth": "auto", **settings}).drive(**scripts)
    assert (loop.stages, loop.state.outcome) == (stages, "done")


def test_with_no_flags_a_small_fix_takes_three_calls(calc):
    calc.loop = calc.json("init", "--goal", "Fix add", "--check", PYTEST)["loop"]
    ended = calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert (ended["outcome"], ended["calls"], calc.report()["depth"]) == ("done", 3, "auto")
    assert "No auditor sees this work" in calc.briefs("verifier")[0]


def test_the_planner_gets_at_most_four_researchers_and_only_once(project):
    project.init(depth=None)
    asks = [["Q?"] * 5, ["Which parser?", "Which licence?"], ["Again?"], None]
    plans = iter({"summary": "So.", **({"research": ask} if ask else {"tasks": [task(audit="Yes")]})} for ask in asks)
    project.drive(planner=lambda step: next(plans), researcher={"summary": "Use the standard one."})
    _, too_many, informed, again = project.briefs("planner")
    assert "at most 4 questions" in too_many and "Use the standard one." in informed and "once" in again
    first, second = project.briefs("researcher")
    assert "Which parser?" in first and "Which licence?" not in first and "Which licence?" in second
    assert len(project.briefs("auditor")) == 1 and "No auditor" not in project.briefs("verifier")[0]


@pytest.mark.parametrize(
    ("flags", "config", "depth"),
    [
        ("", "", "auto"),
        ("--researchers 2", "", "full"),
        ("--block-severity high", "", "full"),
        ("", "workflow: {researchers: 2}", "full"),
        ("", "quality_gates: {block_severities: [high]}", "full"),
        ("", "workflow: {researchers: 3, depth: auto}", "auto"),
        ("--depth auto --researchers 3", "", "auto"),
        ("--researchers 3", "workflow: {depth: lean}", "lean"),
    ],
)
def test_settings_of_the_whole_team_still_mean_full(project, flags, config, depth):
    project.write({"loop-engineer.yml": config}).init(*flags.split(), depth=None)
    assert project.report()["depth"] == depth


def test_a_written_config_leaves_the_depth_to_its_other_keys(project):
    project.run("config", "init")
    project.write({"loop-engineer.yml": project.read("loop-engineer.yml") + "quality_gates: {block_severities: low}"})
    assert project.json("config", "show")["settings"]["workflow.depth"]["value"] == "full"
