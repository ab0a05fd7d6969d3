"""Edits while a loop stands still, or while its checks run: whose they are, and what they cannot excuse."""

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
