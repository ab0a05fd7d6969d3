"""TOOLS.md: the scout's cached guide, and what researchers add to it."""

import os
from datetime import date, timedelta

import pytest

from loop_engineer.memory import tool_guide

FILE = "loop-stack/.global/TOOLS.md"


def guide(age):
    return f"# Tools\n\nUpdated: {date.today() - timedelta(age)}\n\n- old (script): make old\n"


def found(*names):
    return {"summary": "Found.", "resources": [{"name": name, "usage": f"call {name}"} for name in names]}


@pytest.mark.parametrize(("age", "fresh"), [(0, True), (6, True), (7, False), (400, False), (-30, False)])
def test_the_written_date_decides_and_not_the_files_time(project, age, fresh):
    project.write({FILE: guide(age)})
    if fresh:
        os.utime(project.root / FILE, (0, 0))
    project.init("--no-check", depth="full")
    project.next()
    assert len(project.briefs("resource-scout")) == (0 if fresh else 1)


@pytest.mark.parametrize(
    ("text", "fresh"),
    [
        ("\ufeff" + guide(1).replace("\n", "\r\n"), True),
        (guide(1).replace("Updated:", "**LAST UPDATED:**"), True),
        ("Updated: 2025-13-45\n", False),
        ("- no date\n", False),
        (guide(1).encode("utf-16"), False),
    ],
)
def test_a_guide_as_people_save_it(project, text, fresh):
    assert tool_guide.is_fresh(project.write({FILE: text}).root) is fresh


def test_a_stale_guide_is_replaced_and_an_edit_to_the_new_one_is_kept(project):
    project.write({FILE: guide(8)}).init("--no-check", depth="full")
    project.drive(until="planner", resource_scout=found("lint"))
    cached = project.read(FILE)
    assert f"Updated: {date.today()}\n\n- lint: call lint\n" in cached
    assert "make old" not in cached + project.briefs("planner")[0]

    project.answer(project.seen[-1], {"summary": "Planned.", "tasks": [{"title": "A", "group": 1, "criteria": ["B"]}]})
    project.write({FILE: cached + "- mine: by hand\n"})
    assert project.drive(memory_keeper={"summary": "Kept.", "global_learnings": ["Something"]})["outcome"] == "reviewed"
    assert project.read(FILE) == cached + "- mine: by hand\n"


def test_a_researchers_resource_reaches_later_briefs_as_unconfirmed_and_is_not_cached(project):
    project.init("--no-check", depth="full")
    scouted = found("lint", *(f"sum{n} that add may return" for n in range(200)))
    research = found("LINT", "hyperfine")
    research["resources"][1]["usage"] += " and so on" * 200
    project.drive(until="executor", resource_scout=scouted, researcher=research)
    for text in (project.briefs("planner")[0], project.briefs("executor")[0], project.view("TOOLS.md")):
        assert text.count("not confirmed") == 1
        assert "- hyperfine (not confirmed to be installed): call hyperfine" in text
    assert "hyperfine" not in project.read(FILE)
