"""Learnings: how they are kept, and which of them a brief gets."""

import subprocess
import sys

import pytest
from scripted import task, work

from loop_engineer.memory import learnings, search
from loop_engineer.memory.search import Query

FILE = "loop-stack/.global/MEMORY.md"
FILLER = [f"The module part{n} keeps its tests beside the code, and each test must pass" for n in range(300)]


def learn(project, *learnings):
    project.init("--no-check")
    assert project.drive(executor=work(learnings=list(learnings)))["outcome"] == "reviewed"


def test_a_learning_and_the_tool_guide_reach_the_next_loop_which_calls_no_scout(project):
    project.init("--no-check", "--loop-id", "first", depth="full")
    project.drive(
        resource_scout={"summary": "Found one.", "resources": [{"name": "seed", "usage": "make seed fills the db"}]},
        memory_keeper={"summary": "Kept.", "learnings": ["Only for now"], "global_learnings": ["Dates are in UTC"]},
    )
    assert len(project.briefs("resource-scout")) == 1
    assert "Only for now" in project.briefs("verifier")[-1] + project.view("MEMORY.md")

    project.seen.clear()
    project.init("--no-check", depth="full")
    project.drive(until="executor")
    assert not project.briefs("resource-scout")
    for step in project.seen:
        assert "- Dates are in UTC (loop: first)" in step["text"]
        assert "make seed fills the db" in step["text"]
        assert "Only for now" not in step["text"]


def test_the_users_bytes_are_kept_and_nothing_is_added_twice(project):
    typed = "\ufeff# Mine\r\n\r\n*  run MAKE  check first.\r\nno line end, {{ x }}  ".encode()
    project.write({FILE: typed})
    learn(project, "Run `make check` first", "Dates are\nin UTC", "dates are in utc.", "", "- #12 is flaky")
    added = f"\r\n- Dates are in UTC (loop: {project.loop})\r\n- #12 is flaky (loop: {project.loop})\r\n".encode()
    assert (project.root / FILE).read_bytes() == typed + added
    assert {"- no line end, {{ x }}", "- run MAKE check first."} <= set(project.briefs("executor")[0].split("\n"))

    learn(project, "Dates are in UTC", "#12 is flaky")
    assert (project.root / FILE).read_bytes() == typed + added


@pytest.mark.parametrize("text", ["# A heading", "```sh", "<!-- note -->", "1. - x", "a (loop: b) c", "字" * 900])
def test_an_odd_learning_is_filed_once(tmp_path, text):
    for loop in ("one", "two"):
        learnings.append(tmp_path, loop, [text])
    assert len(learnings.recall(tmp_path, [])[1]) == 1
    assert learnings.path(tmp_path).read_text("utf-8").count("(loop: two)") == 0


def test_markdown_as_people_type_it_is_read_as_they_meant_it(project):
    rows = [
        "# Notes",
        "<!--",
        "- Switched off",
        "-->",
        "- Never deploy",
        "  on a Friday",
        "---",
        "2) Two",
        "#7 is open",
    ]
    project.write({FILE: "\n".join(rows)})
    assert learnings.recall(project.root, []) == ([], ["#7 is open", "Two", "Never deploy on a Friday"])


def test_a_file_that_is_not_utf8_is_named_and_left_alone_and_the_loop_goes_on_once_it_is_fixed(project):
    project.init("--no-check")
    project.write({FILE: "- Mind the café\n".encode("utf-16")})
    assert "MEMORY.md is not UTF-8" in project.run("next", code=2).stderr
    project.write({FILE: (project.root / FILE).read_text("utf-16")})
    assert project.next()["calls"] == 1
    assert "- Mind the café" in project.briefs("planner")[0]


def test_loops_that_append_at_once_lose_nothing_and_repeat_nothing(tmp_path):
    script = (
        "import sys, pathlib; from loop_engineer.memory import learnings as memory; print(flush=True); input()\n"
        "for n in range(40): memory.append(pathlib.Path.cwd(), sys.argv[1], [f'both {n}', f'{sys.argv[1]} {n}'])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    loops = [subprocess.Popen([sys.executable, "-c", script, name], cwd=tmp_path, **pipes) for name in "ab"]
    for loop in loops:
        loop.stdout.readline()
    for loop in loops:
        print(file=loop.stdin, flush=True)
    for loop in loops:
        loop.communicate(timeout=60)
        assert loop.returncode == 0
    rows = learnings.path(tmp_path).read_text().splitlines()
    assert rows.count("# Memory") == 1
    kept = sorted(row.partition(" (loop: ")[0] for row in rows if row.startswith("- "))
    assert kept == sorted(f"- {name} {n}" for name in ("a", "b", "both") for n in range(40))


def test_what_this_loop_learned_is_not_crowded_out_by_older_learnings(project):
    project.write({FILE: "\n".join(FILLER)}).init("--no-check")
    plan = [task("Look"), task("Make each test of the module pass", 2)]
    project.drive(plan, executor=work(learnings=["Ports below 1024 are refused"]))
    brief = project.briefs("executor", "T2")[0]
    assert brief.count("Ports below 1024 are refused") == 1
    assert f"search `{FILE}`" in brief


@pytest.mark.parametrize(
    ("fitting", "subject"),
    [
        ("Migrations need a lock", "Migrate the module, keep the code, and make each test pass"),
        ("parse_date wants UTC", "Fix the parsing of dates"),
        ("Миграции требуют блокировки", "Добавить миграцию"),
        ("数据库迁移需要加锁", "修复迁移脚本"),
        ("Migrations " + "need care " * 500, "Migrate"),
    ],
    ids=["rare word", "identifier", "cyrillic", "chinese", "long"],
)
def test_the_learning_that_fits_comes_first_however_old(fitting, subject):
    chosen = search.best([], [*FILLER, fitting], Query(subject), 1200)
    assert chosen[0][:20] == fitting[:20]
    assert len("".join(f"- {line}\n" for line in chosen).encode()) <= 1200
