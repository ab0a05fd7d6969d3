"""The researcher's playbooks: what they hold, which are picked, and how they reach a brief."""

import re
import tomllib
from pathlib import Path

import pytest
from scripted import task, work

from loop_engineer.base.data import KNOWLEDGE
from loop_engineer.memory import playbooks
from loop_engineer.memory.search import Query

GOALS = tomllib.loads((Path(__file__).parent / "data/knowledge_goals.toml").read_text("utf-8"))


def picks(subject, background="", mode="research"):
    return [source.name for source in playbooks.pick(Query(subject, background), mode)]


def named(brief):
    return re.findall(r"`(loop-stack/\.global/knowledge/[^`]+)`", brief)


def indexed(index):
    return re.findall(r"\]\((.+?\.md)\)", index.read_text("utf-8"))


def test_the_index_lists_each_of_the_33_playbooks_once():
    assert sorted(indexed(KNOWLEDGE / "INDEX.md")) == sorted(f"{name}.md" for name in playbooks.sources())
    assert len(playbooks.sources()) == 33


@pytest.mark.parametrize("name", playbooks.sources())
def test_a_playbook_is_short_and_complete(name):
    text = (KNOWLEDGE / f"{name}.md").read_text("utf-8")
    assert re.findall("^## (.*)", text, re.MULTILINE) == ["Local first", "Sources", "Traps", "Cite"]
    assert 1400 <= len(text.encode()) <= 2600
    assert text.splitlines()[-1].startswith("Keywords: ")
    assert all(1 <= len(keyword.split()) <= playbooks.MAX_PHRASE for keyword in playbooks.sources()[name].keywords)


@pytest.mark.parametrize(("goal", "fitting"), GOALS["first"].items())
def test_a_goal_gets_a_fitting_source(goal, fitting):
    assert set(picks(goal)) & set(fitting)
    assert 2 <= len(picks(goal)) <= 3


def test_goals_that_the_keywords_were_not_tuned_on_keep_their_documented_score():
    assert sum(bool(set(picks(goal)) & set(fitting)) for goal, fitting in GOALS["fresh"].items()) >= 5


@pytest.mark.parametrize("goal", ["SCRAPING", "scraped", "Scrapes", "an end-to-end suite"])
def test_a_keyword_is_met_in_any_of_its_forms(goal):
    assert picks(goal)[0] == "browser-automation"


def test_the_task_counts_for_more_than_the_goal():
    assert picks("Add subtitles", "Pay the tax")[:2] == ["video", "finance"]
    assert picks("Pay the tax", "Add subtitles")[:2] == ["finance", "video"]


def test_a_goal_that_meets_no_keyword_gets_what_its_mode_usually_needs():
    assert picks("整理这个", mode="audit") == ["security", "official-docs"]
    assert picks("Tidy them", mode="research") == ["search-engines", "wikis"]


@pytest.mark.parametrize("mode", ["build", "research"])
def test_every_researcher_and_nobody_else_is_given_playbooks_inside_the_project(calc, mode):
    calc.init("--no-check", goal="Edit our podcast", mode=mode, depth="full")
    plan = [task("Check the music's copyright and the guests' contracts", paths=["notes.md"])]
    calc.drive(
        plan, until="verifier", researcher=lambda step: calc.write({"notes.md": "Notes.\n"}) and work("notes.md")
    )

    *surveys, own = briefs = calc.briefs("researcher")
    assert len(briefs) == 3
    assert all(named(brief)[0].endswith("/video.md") for brief in surveys)
    assert named(own)[0].endswith("/legal.md")
    assert all(name in own for name in playbooks.sources())
    assert not any(named(step["text"]) for step in calc.seen if step["role"] != "researcher")

    index = calc.root / named(own)[-1]
    assert all((calc.root / path).is_file() for brief in briefs for path in named(brief))
    assert len(indexed(index)) == 33
    assert all(index.with_name(file).read_bytes() == (KNOWLEDGE / file).read_bytes() for file in indexed(index))


def test_a_damaged_copy_is_fixed_and_a_loop_without_a_researcher_makes_none(project):
    project.init(mode="build")
    project.drive()
    assert not (project.root / "loop-stack/.global/knowledge").exists()
    project.write({"loop-stack/.global/knowledge/INDEX.md": "From an older version.\n"})
    project.init(mode="research", depth="full")
    project.next()
    assert project.read("loop-stack/.global/knowledge/INDEX.md") == (KNOWLEDGE / "INDEX.md").read_text("utf-8")
