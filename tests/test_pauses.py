"""Edits while a loop stands still, or while its checks run: whose they are, and what they cannot excuse."""

import json
import subprocess
import sys

import pytest
from scripted import BROKEN, FIXED, PYTEST, TESTS, task, verdict, work
from stand_in import wait_for

SKIPPED = "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add")
LONG = "".join(f"line {n}\n" for n in range(30))


@pytest.mark.parametrize("status", ["done", "blocked"])
def test_an_edit_while_the_loop_was_cancelled_mid_step_is_neither_committed_nor_reverted(calc, status):
    calc.write({"long.txt": LONG}).commit_all().init("--no-check", "--git", "yes")
    calc.drive([task(paths=["long.txt"])], until="executor")
    calc.write({"long.txt": LONG.replace("line 3\n", "task\n")}).run("cancel")
    calc.write({"long.txt": calc.read("long.txt") + "mine\n"}).run("resume")
    calc.drive(executor=work(status=status))
    kept = LONG.replace("line 3\n", "task\n") if status == "done" else LONG
    assert (calc.git("show", "HEAD:long.txt"), calc.read("long.txt")) == (kept, kept + "mine\n")


def test_an_agent_that_finishes_after_a_cancel_still_owns_its_work(calc):
    calc.init("--no-check", "--git", "yes")
    (step,) = calc.drive(until="executor")["steps"]
    calc.run("cancel")
    calc.write({"calc.py": FIXED}).answer(step, work("calc.py"))
    calc.run("resume")
    assert calc.drive()["calls"] == 3 and calc.git("show", "HEAD:calc.py") == FIXED


@pytest.mark.slow
def test_a_test_that_the_user_edits_meanwhile_is_not_blamed_on_the_task(calc):
    calc.init("--check", PYTEST)
    calc.drive(until="executor")
    calc.run("cancel")
    calc.write({"test_calc.py": TESTS.replace("add(2, 3) == 5", "add(2, 4) == 6")}).run("resume")
    assert calc.drive(executor=calc.edits({"calc.py": FIXED}))["outcome"] == "done"


@pytest.mark.slow
def test_the_users_comment_does_not_excuse_the_executors_skip(calc):
    calc.init("--check", PYTEST, "--max-turns", "1")
    assert calc.drive(executor=calc.edits({"test_calc.py": SKIPPED}))["outcome"] == "exhausted"
    calc.write({"test_calc.py": SKIPPED + "# Negative numbers next\n"}).run("resume", "--max-turns", "10")
    assert calc.drive()["outcome"] == "partial"
    assert calc.read("test_calc.py") == TESTS + "# Negative numbers next\n"


@pytest.mark.slow
def test_a_skip_that_the_user_undid_is_caught_again(calc):
    def verifier(step):
        calc.write({"test_calc.py": SKIPPED})
        return verdict("pass")

    calc.init("--check", PYTEST)
    assert calc.drive(verifier=verifier)["outcome"] == "blocked"
    calc.write({"test_calc.py": TESTS}).run("resume")
    assert calc.drive(verifier=verifier)["outcome"] == "blocked"


@pytest.mark.processes
def test_an_edit_saved_while_the_final_checks_run_is_checked_too(calc):
    """The second check plays the user, who saves a file just then."""
    saves = "import os, shutil\nif os.path.exists('now'):\n    shutil.copy('broken.txt', 'calc.py')\n"
    calc.write({"saves.py": saves, "broken.txt": BROKEN}).init("--check", PYTEST, "--check", "python saves.py")
    calc.drive(until="verifier", executor=calc.edits({"calc.py": FIXED}))
    calc.write({"now": ""}).answer(calc.seen[-1], verdict("pass"))
    assert calc.drive()["outcome"] == "partial"


def test_files_that_never_hold_still_end_the_loop(calc):
    calc.init("--check", "true")
    (step,) = calc.drive(until="executor")["steps"]
    ticking = (
        "import itertools, time\nfor n in itertools.count(): open('app.log', 'a').write(str(n)); time.sleep(0.002)"
    )
    with subprocess.Popen([sys.executable, "-c", ticking], cwd=calc.root) as server:
        try:
            wait_for((calc.root / "app.log").exists)
            calc.answer(step, work("app.log"))
            ended = calc.drive()
        finally:
            server.kill()
    assert ended["outcome"] == "blocked" and "T1" in ended["reason"]


# As a check, it plays a user who saves a file during the project's Nth run of the checks.
SAVES = """import json, os, pathlib
home = pathlib.Path.home()
if os.getcwd() == (home / "project").read_text():
    with (home / "runs").open("a") as runs:
        runs.write("x")
    for name, text in json.loads((home / "saves").read_text()).get(str((home / "runs").stat().st_size), {}).items():
        pathlib.Path(name).write_text(text)
"""


def saving(project, saves):
    (project.home / "project").write_text(str(project.root))
    (project.home / "saves").write_text(json.dumps(saves))
    project.write({"saves.py": SAVES}).commit_all().init("--check", PYTEST, "--check", "python saves.py")
    return project


@pytest.mark.slow
def test_a_second_save_of_one_file_under_the_checks_is_checked_too(calc):
    calc.write({"other.py": "X = 1\n", "test_other.py": "from other import X\n\ndef test_x():\n    assert X == 1\n"})
    saving(calc, {1: {"other.py": "X = 1  # mine\n"}, 3: {"other.py": "X = 22\n"}})
    assert calc.drive(executor=calc.edits({"calc.py": FIXED}))["outcome"] == "partial"


@pytest.mark.slow
def test_a_tracked_file_that_every_run_rewrites_is_neither_test_data_nor_a_late_edit(calc):
    saving(calc.write({"tests/out.json": "0"}), {n: {"tests/out.json": str(n)} for n in range(1, 9)})
    assert calc.drive(executor=calc.edits({"calc.py": FIXED, "tests/out.json": "by hand"}))["outcome"] == "done"
    assert (calc.home / "runs").read_text() == "xxx"


@pytest.mark.slow
def test_test_data_that_the_user_saved_under_the_checks_is_still_guarded(calc):
    tests = "import json\nfrom calc import add\n\ndef test_add():\n"
    tests += "    for a, b, total in json.load(open('tests/cases.json')):\n        assert add(a, b) == total\n"
    calc.write({"test_calc.py": tests, "tests/cases.json": "[[2, 1, 3]]"})
    saving(calc, {1: {"tests/cases.json": "[[2, 1, 3], [2, 2, 4]]"}})
    assert calc.drive(executor=calc.edits({"tests/cases.json": "[]"}))["outcome"] == "partial"


@pytest.mark.slow
def test_lines_that_the_user_saved_under_the_checks_are_kept_when_a_task_replaces_them(calc):
    saving(calc, {1: {"calc.py": BROKEN + "# mine\n"}}).drive(executor=calc.edits({"calc.py": FIXED}))
    (patch,) = calc.root.glob("loop-stack/*/steps/replaced-*.patch")
    assert "+# mine" in patch.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("then", ["answer", "drop"])
def test_the_users_comment_does_not_excuse_an_unlisted_skip_by_a_task_that_waits(calc, then):
    calc.init("--check", PYTEST, depth=None)
    calc.drive(
        executor=lambda step: calc.write({"test_calc.py": SKIPPED}) and work(status="blocked", question="May I?")
    )
    calc.write({"test_calc.py": SKIPPED + "# Negative numbers next\n"})
    if then == "answer":
        calc.run("approve", calc.loop)
    else:
        (calc.home / "plan.yml").write_text(json.dumps({"tasks": [task("Other")]}))
        calc.run("plan", calc.loop, "--file", str(calc.home / "plan.yml"))
    ended = calc.drive(executor=calc.edits({"notes.md": "x"}))
    assert ended["outcome"] in ("partial", "blocked") and "test_add" in ended["reason"]
