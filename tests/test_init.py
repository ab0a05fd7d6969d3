"""`init`: what it takes, what it refuses, and what it writes."""

import json
import os
import pty
import subprocess

import pytest
from scripted import PROGRAM

VIEWS = {"PLAN.md", "STATUS.md", "MEMORY.md", "TOOLS.md", "RESEARCH.md", "AGENTS.md"}


def test_it_writes_the_state_files_and_nothing_outside_loop_stack(calc):
    made = calc.init(goal="Fix the date parser, please")
    assert (made["loop"], made["dir"], made["steps"]) == ("fix-date-parser", "loop-stack/fix-date-parser", [])
    assert {path.name for path in (calc.root / made["dir"]).iterdir()} >= VIEWS
    assert calc.git("status", "--porcelain") == "?? loop-stack/\n"
    headings = [row[3:] for row in calc.view("PLAN.md").splitlines() if row.startswith("## ")]
    assert headings == ["Mode", "Goal", "Stop Condition", "Checks", "Budget", "Git Integration", "Tasks"]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("--mode", "reserch"), "'research'"),
        (("--git", "maybe"), "'yes'"),
        (("--git", "yes"), "git init"),
        (("--max-turns", "0"), "--max-turns"),
        (("--researchers", "9"), "--researchers"),
        (("--check", "true", "--no-check"), "contradict"),
        (("--goal-file", "missing.md"), "twice"),
        (("--check", os.fsdecode(b"test caf\xe9")), "no character"),
        (("--platform", "cursr"), "'cursor'"),
        *[(("--loop-id", id), "cannot be a loop id") for id in ("../docs", "feature/login", ".global", "x_DONE", "")],
    ],
)
def test_bad_input_exits_2_with_the_fix_and_writes_nothing(project, args, said):
    assert said in project.json("init", "--goal", "Do it", *args, code=2)["error"]
    assert not list(project.root.iterdir())


@pytest.mark.parametrize(
    ("content", "said"),
    [(b" \r\n", "empty"), (b"x" * 102_401, "100 KB"), ("Goal".encode("utf-16"), "UTF-8"), (b"caf\xe9", "UTF-8")],
    ids=["blank", "large", "utf-16", "latin-1"],
)
def test_a_goal_file_that_cannot_be_taken_is_named_and_kept(project, content, said):
    project.write({".loop-goal.md": content})
    assert said in project.run("init", "--goal-file", ".loop-goal.md", code=2).stderr
    assert [path.name for path in project.root.iterdir()] == [".loop-goal.md"]


def test_a_goal_saved_on_windows_reads_like_any_other_and_the_skills_file_is_removed(project):
    project.write({".loop-goal.md": "\ufeffWrite a poem\r\nabout rain\r\n\r\n", "mine.md": "Write more"})
    assert project.json("init", "--goal-file", ".loop-goal.md")["loop"] == "write-poem-about-rain"
    assert project.json("report")["goal"] == "Write a poem\nabout rain"
    project.run("init", "--goal-file", "mine.md")
    assert not (project.root / ".loop-goal.md").exists() and (project.root / "mine.md").exists()


def test_choices_are_taken_in_any_letter_case(calc):
    calc.run("init", "--goal", "Do it", "--git", "YES", "--mode", "Patch", "--depth", "LEAN")
    assert calc.json("report")["mode"] == "patch"


def test_the_same_goal_again_gets_a_new_id_and_leaves_the_first_loop_alone(project):
    first = project.init()
    journal = project.read(f"{first['dir']}/journal.jsonl")
    assert project.init()["loop"] == f"{first['loop']}-2"
    assert project.read(f"{first['dir']}/journal.jsonl") == journal
    assert "Several loops are live" in project.run("next", code=2).stderr
    assert "is taken" in project.run("init", "--goal", "x", "--loop-id", first["loop"], code=2).stderr


def test_a_finished_loops_id_is_not_taken_again_and_may_be_named_with_its_ending(project):
    first = project.init()["loop"]
    project.drive()
    assert project.init()["loop"] == f"{first}-2"
    assert project.json("status", f"{first}_DONE")["outcome"] == "reviewed"


@pytest.mark.parametrize(
    "goal",
    [
        "Say \"hi\" and 'bye' for $5 with `ls` and {{ x }} {% raw %}",
        "Plan it\n## Tasks\n- [x] done\n```\n# Step 9: verifier",
        "修复日期解析器",
        "internationalisation " * 4,
    ],
)
def test_a_goal_is_kept_as_typed_and_adds_no_section_or_task(project, goal):
    made = project.init(goal=goal)
    assert 0 < len(made["loop"]) <= 24 and made["tasks"] == []
    assert project.report()["goal"] == goal.strip()
    rows = project.view("PLAN.md").splitlines()
    assert rows.count("## Tasks") == 1 and not [row for row in rows if row.startswith("- [x]")]
    project.next()
    assert all(row.strip() in project.briefs("planner")[0] for row in goal.splitlines())


def test_the_project_is_the_nearest_marked_folder_and_never_above_the_git_top(project):
    project.write({"Makefile": "", "repo/pkg/package.json": "{}", "repo/pkg/src/a.js": "", "repo/docs/a.md": ""})
    project.git("init", "-q", "repo")

    def root(cwd):
        return project.json("init", "--goal", "x", cwd=project.root / cwd)["root"]

    assert root("repo/pkg/src") == str(project.root / "repo/pkg")
    assert root("repo/docs") == str(project.root / "repo")


def test_in_a_terminal_it_asks_the_three_questions(calc):
    ours, theirs = pty.openpty()
    os.write(ours, b"Patch\nFix add\ny\n")
    done = subprocess.run([PROGRAM, "init"], cwd=calc.root, env=calc.env, stdin=theirs, capture_output=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    settings = json.loads(calc.read("loop-stack/fix-add/journal.jsonl"))["events"][0]["settings"]
    assert (done.returncode, settings["mode"], settings["git"]) == (0, "patch", True)


def test_a_folder_whose_name_is_not_utf_8_is_refused(project):
    (folder := project.root / os.fsdecode(b"caf\xe9")).mkdir()
    assert "Rename the folder" in project.json("init", "--goal", "x", cwd=folder, code=2)["error"]


def test_init_loop_is_init(project):
    program = PROGRAM.removesuffix("loop-engineer") + "init-loop"
    subprocess.run([program, "--goal", "Write it"], cwd=project.root, env=project.env, check=True, timeout=60)
    assert [one["loop"] for one in project.json("status")["loops"]] == ["write"]
