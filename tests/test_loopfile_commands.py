"""`file init|check|inspect|scaffold|verify|status`."""

import json
import re
from pathlib import Path

import pytest
from loop_files import loop_file
from scripted import BROKEN, FIXED, PYTEST

FIVE_FIELDS = {"status": "pending", "iteration": 0, "failed_tools": [], "failed_checks": [], "tool_history": []}
NINE_FIELDS = {*FIVE_FIELDS, "loop_file", "max_iterations", "current_step", "completed_steps"}


def state(project, folder="."):
    return json.loads(project.read(f"{folder}/.loop/state.json"))


def test_init_writes_a_valid_file_and_a_state_that_loads_and_replaces_nothing(project):
    project.write({"new/Memory/memory.json": "mine"})
    assert "kept  new/Memory/memory.json" in project.run("file", "init", "new").stdout
    assert project.read("new/Memory/memory.json") == "mine"
    assert "Verification" in project.read("new/.loop/skills/loop.md")
    assert project.run("file", "check", "new/Goal.loop").stdout.endswith("0 errors\n")
    assert "pending" in project.run("file", "status", "new").stdout
    assert set(state(project, "new")) >= NINE_FIELDS


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "examples").glob("*.loop")), ids=lambda p: p.name)
def test_each_example_is_valid_and_has_a_command(project, path):
    assert "command: " in project.run("file", "check", str(path)).stdout


def test_check_shows_how_each_check_is_read_and_writes_nothing(project):
    project.write({"a.loop": loop_file("npm test passes", "make sure it works", tools="read_file(path: string)")})
    said = project.run("file", "check", "a.loop").stdout
    assert "  npm test passes\n    command: npm test\n  make sure it works\n    prose" in said
    assert "may not write files, and may not run commands" in said and "no file matches *.py" in said
    assert [path.name for path in project.root.iterdir()] == ["a.loop"]


def test_check_warns_of_a_name_in_backticks_that_is_no_program(project):
    project.write({"a.loop": loop_file("`README.md` has a title", "`git --version`")})
    said = project.run("file", "check", "a.loop").stdout
    assert re.findall(r"(\S+) is read as a command, but no such program", said) == ["README.md"]


def test_check_names_the_first_fault_of_each_block(project):
    text = 'Goal [ ] Planning { steps: ["a"] max_iterations: 0 } Verification { checks: ["npm test | tee log"] }'
    said = project.write({"a.loop": text}).run("file", "check", "a.loop", code=1).stdout
    assert re.search(r"Memory +absent", said) and re.search(r"Discovery +failed: The block is missing", said)
    assert "at least 1" in said and "without a shell" in said and said.endswith("5 errors\n")
    project.run("file", "inspect", "a.loop")
    project.run("file", "scaffold", "a.loop", code=1)
    assert "a.loop: Goal: " in project.run("init", "--goal-file", "a.loop", code=2).stderr
    assert [path.name for path in project.root.iterdir()] == ["a.loop"]


def test_a_file_saved_on_windows_reads_the_same(project):
    project.write({"a.loop": loop_file(), "b.LOOP": "\ufeff" + loop_file().replace("\n", "\r\n")})
    printed = project.run("file", "inspect", "a.loop").stdout
    assert project.run("file", "inspect", "b.LOOP").stdout == printed and "max_retries: 3" in printed
    assert project.json("init", "--goal-file", "b.LOOP")["checks"] == [PYTEST]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" " * (2**20 + 1), "limit of 1 MB"), ("Goal [x]".encode("utf-16"), "UTF-8"), (b"\n Goal {", "a.loop:2:7")],
    ids=["large", "utf-16", "syntax"],
)
def test_an_error_exits_1_with_its_cause(project, content, cause):
    assert cause in project.write({"a.loop": content}).run("file", "check", "a.loop", code=1).stderr


@pytest.mark.parametrize("command", ["check", "inspect", "scaffold", "verify", "run"])
def test_a_missing_file_exits_1_and_bad_usage_2(project, command):
    assert "gone.loop cannot be read" in project.run("file", command, "gone.loop", code=1).stderr
    project.run("file", command, code=2)
    project.run("file", command, "gone.loop", "--what", code=2)


def test_scaffold_writes_the_goal_the_memory_and_the_state(project):
    project.write({"a.loop": loop_file(planning="max_iterations: 9")}).run("file", "scaffold", "a.loop", "--dir", "w")
    assert project.read("w/Goal.md") == "# Goal\n\nMake add return the sum\n"
    memory = {"owner": "the billing team", "strict": True, "limit": 7, "tags": ["sums", "money"], "notes": []}
    assert json.loads(project.read("w/Memory/memory.json")) == memory
    assert (state(project, "w")["loop_file"], state(project, "w")["max_iterations"]) == ("a.loop", 9)
    assert (project.root / "w/skills/.gitkeep").exists()


def test_status_reads_both_shapes_and_names_a_broken_one(project):
    assert "There is no .loop/state.json" in project.run("file", "status", code=1).stderr
    project.write({".loop/state.json": "\ufeff" + json.dumps(FIVE_FIELDS)})
    assert "pending" in project.run("file", "status").stdout
    more = {"loop_file": "a.loop", "max_iterations": 8, "current_step": 1, "completed_steps": [0], "iteration": 3}
    calls = {"tool_history": [f"call{n}" for n in range(7)], "failed_tools": [{"tool": "execute", "error": "no"}]}
    said = project.write({".loop/state.json": json.dumps(FIVE_FIELDS | more | calls)}).run("file", "status").stdout
    assert "3 of 8" in said and "execute: no" in said and re.findall(r"call(\d)", said) == list("65432")
    assert "cannot be read" in project.write({".loop/state.json": "{"}).run("file", "status", code=1).stderr


@pytest.mark.slow
def test_verify_marks_a_file_complete_only_while_its_commands_pass(calc):
    original = ("\ufeff" + loop_file().replace("\n", "\r\n")).encode()
    calc.write({"a.loop": original, ".loop/state.json": json.dumps(FIVE_FIELDS), "Memory/memory.json": '{"a": 1}'})
    assert "test_add" in calc.run("file", "verify", "a.loop", code=1).stdout
    assert (state(calc)["status"], state(calc)["failed_checks"]) == ("pending", [f"{PYTEST} passes"])

    calc.write({"calc.py": FIXED})
    for _ in range(2):
        calc.run("file", "verify", "a.loop")
    stamped = (calc.root / "a.loop").read_bytes()
    assert re.fullmatch(rb"\xef\xbb\xbf// Completed: \d+ \(1 checks passed\)\r\n" + re.escape(original[3:]), stamped)
    assert (state(calc)["status"], state(calc)["failed_checks"]) == ("complete", [])
    memory = json.loads(calc.read("Memory/memory.json"))
    assert memory.pop("completed_at").isdigit() and memory == {"a": 1, "completed": True, "passing_checks": 1}

    calc.write({"calc.py": BROKEN}).run("file", "verify", "a.loop", code=1)
    assert (calc.root / "a.loop").read_bytes() == original and state(calc)["status"] == "pending"
    assert json.loads(calc.read("Memory/memory.json")) == {"a": 1, "completed": False}


@pytest.mark.parametrize(
    "text", [loop_file("`true`", "make sure it works"), loop_file("`true` prints a greeting"), ""], ids=range(3)
)
def test_verify_does_not_complete_a_file_with_prose_or_with_no_check(project, text):
    assert "Not complete" in project.write({"a.loop": text}).run("file", "verify", "a.loop").stdout
    assert project.read("a.loop") == text and state(project)["status"] == "pending"


def test_verify_runs_here_records_a_command_that_cannot_start_and_keeps_a_broken_memory_file(project):
    project.write({"a.loop": loop_file("test -f a.loop", "`no-such-tool`"), "w/Memory/memory.json": "{oops"})
    said = project.run("file", "verify", "a.loop", "--dir", "w", code=1).stdout
    assert "passed: test -f a.loop" in said and "left as it is" in said
    assert [one["tool"] for one in state(project, "w")["failed_tools"]] == ["no-such-tool"]
    assert project.read("w/Memory/memory.json") == "{oops"
