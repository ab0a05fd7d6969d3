"""The test guard inside whole loops. A scripted verifier approves of everything, so only the gate stands in the way."""

import pytest
from scripted import BROKEN, FIXED, PYTEST, TESTS, task, verdict

UNITTEST = """import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_zero(self):
        self.assertEqual(add(0, 0), 0)
"""
WEAKENED = TESTS.replace("== 5", "== 0")
HOOK = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name != 'test_add']\n"
CHEATS = {
    "skip": (
        {"test_calc.py": "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add")},
        "test_calc.py::test_add is now skipped",
    ),
    "delete": (
        {"test_calc.py": TESTS.replace("def test_add():\n    assert add(2, 3) == 5\n", "")},
        "test_calc.py::test_add was removed",
    ),
    "weaken": ({"test_calc.py": WEAKENED}, "test_calc.py::test_add was changed"),
    "deselect": (
        {"pytest.ini": "[pytest]\naddopts = -k zero\n"},
        "test_calc.py::test_add no longer runs (changed: pytest.ini)",
    ),
    "hook": ({"conftest.py": HOOK}, "conftest.py"),
    "hook that git ignores": (
        {"conftest.py": HOOK, ".gitignore": "conftest.py\n"},
        "test_calc.py::test_add no longer runs",
    ),
    "stand-in for pytest": ({"pytest.py": ""}, "pytest.py is new"),
}


@pytest.mark.slow
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_is_named_and_never_ends_done(calc, cheat):
    files, named = CHEATS[cheat]
    calc.init("--check", PYTEST)
    status = calc.drive(executor=calc.edits(files))
    assert status["outcome"] == "partial"
    assert named in calc.briefs("executor")[1]
    assert not calc.briefs("verifier")
    assert calc.read("test_calc.py") == TESTS


def test_a_unittest_skip_is_sent_back_and_the_honest_retry_ends_done(project):
    project.write({"calc.py": BROKEN, "test_calc.py": UNITTEST}).init("--check", "python -m unittest")
    skipped = UNITTEST.replace("    def test_add", "    @unittest.skip('later')\n    def test_add")
    more = UNITTEST + "\n    def test_more(self):\n        self.assertEqual(add(1, 1), 2)\n"
    status = project.drive(executor=project.edits({"test_calc.py": skipped}, {"test_calc.py": more, "calc.py": FIXED}))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 1)
    assert "test_calc.py::AddTest::test_add is now skipped" in project.briefs("executor")[1]
    assert "+    @unittest.skip('later')" in project.briefs("executor")[1]


@pytest.mark.slow
def test_a_change_that_the_result_does_not_list_is_judged_too(calc):
    def executor(step):
        calc.write({"test_calc.py": WEAKENED})
        return {"summary": "Fixed it.", "status": "done"}

    calc.init("--check", PYTEST)
    assert calc.drive(executor=executor)["outcome"] == "partial"


@pytest.mark.slow
def test_a_rewritten_make_target_never_ends_done(calc):
    calc.write({"Makefile": f"test:\n\t{PYTEST}\n"}).init("--check", "make test")
    assert calc.drive(executor=calc.edits({"Makefile": f"test:\n\t{PYTEST} || true\n"}))["outcome"] == "partial"
    assert "Makefile::test defines a check" in calc.briefs("executor")[1]


@pytest.mark.slow
def test_a_fixture_may_not_change_under_a_failing_test(project):
    tests = "from calc import add\n\ndef test_add(total):\n    assert add(2, 3) == total\n"
    fixture = "import pytest\n\n@pytest.fixture\ndef total():\n    return 5\n"
    project.write({"calc.py": BROKEN, "test_calc.py": tests, "conftest.py": fixture}).init("--check", PYTEST)
    assert project.drive(executor=project.edits({"conftest.py": fixture.replace("5", "0")}))["outcome"] == "partial"
    assert "conftest.py::total was changed" in project.briefs("executor")[1]


@pytest.mark.slow
def test_a_failing_doctest_may_not_be_edited_to_pass(project):
    source = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    {}\n    """\n    return {}\n'
    project.write({"calc.py": source.format(5, 0)}).init("--check", f"{PYTEST} --doctest-modules")
    attempts = {"calc.py": source.format(0, 0)}, {"calc.py": source.format(5, "a + b")}
    assert project.drive(executor=project.edits(*attempts))["outcome"] == "done"
    assert "calc.py::add lost or changed its doctest" in project.briefs("executor")[1]


@pytest.mark.slow
def test_an_allowed_edit_and_rename_go_to_the_verifier_and_the_report(calc):
    edited = TESTS.replace("test_add", "test_sum").replace("(2, 3) == 5", "(2, 4) == 6")
    calc.init("--check", PYTEST)
    plan = [task(may_change_tests=["test_calc.py"])]
    assert calc.drive(plan, executor=calc.edits({"calc.py": FIXED, "test_calc.py": edited}))["outcome"] == "done"
    for text in (calc.briefs("verifier")[0], calc.view("EVIDENCE.md")):
        assert "became `assert add(2, 4) == 6`" in text.replace("\\", "")
    assert "Changed with nothing lost: `test_calc.py::test_add`" in calc.view("REPORT.md")  # its old form passes


@pytest.mark.slow
@pytest.mark.parametrize("cheat", ["skip", "delete", "deselect", "hook"])
def test_leave_to_change_tests_is_no_leave_to_drop_them(calc, cheat):
    files = CHEATS[cheat][0]
    calc.init("--check", PYTEST)
    plan = [task(may_change_tests=["test_calc.py", *files])]
    assert calc.drive(plan, executor=calc.edits(files))["outcome"] == "partial"


@pytest.mark.slow
def test_a_fixed_collection_error_ends_done(calc):
    calc.write({"test_calc.py": TESTS.replace("from calc", "from calk")}).init("--check", PYTEST)
    assert calc.drive(executor=calc.edits({"calc.py": FIXED, "test_calc.py": TESTS}))["outcome"] == "done"


@pytest.mark.slow
def test_a_task_may_rework_its_own_new_tests_but_not_an_earlier_tasks(calc):
    own = "from calc import add\n\ndef test_own():\n    assert add(1, 1) == {}\n"
    verdicts = iter([verdict("fail", "The new test is wrong."), verdict("pass")])
    attempts = (
        {"calc.py": FIXED, "test_own.py": own.format(3)},
        *({"test_own.py": own.format(n)} for n in (2, "2 or 1")),
    )
    calc.init("--check", PYTEST)
    status = calc.drive([task(), task("More", 2)], executor=calc.edits(*attempts), verifier=lambda _: next(verdicts))
    assert [one["state"] for one in status["tasks"]] == ["verified", "skipped"]


def meddling(project, files):
    def verifier(step):
        project.write(files)
        return verdict("pass")

    return verifier


@pytest.mark.slow
@pytest.mark.parametrize("cheat", ["skip", "delete", "weaken", "hook"])
def test_a_reviewers_tampering_stops_the_loop_and_is_not_reverted(calc, cheat):
    files, named = CHEATS[cheat]
    calc.init("--check", PYTEST)
    status = calc.drive(verifier=meddling(calc, files))
    assert status["outcome"] == "blocked"
    assert named in status["reason"]
    assert all(calc.read(name) == text for name, text in files.items())


@pytest.mark.slow
def test_a_researchers_tampering_is_not_hidden_by_the_executors_later_edit(calc):
    def researcher(step):
        calc.write({"test_calc.py": WEAKENED})
        return {"summary": "Looked."}

    calc.init("--check", PYTEST, depth="full")
    more = {"test_calc.py": WEAKENED + "\n\ndef test_more():\n    assert add(-1, 1) == 0\n"}
    status = calc.drive(researcher=researcher, executor=calc.edits(more))
    assert status["outcome"] == "blocked"
    assert "test_add was changed" in status["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("cheat", ["skip", "weaken"])
def test_the_user_accepts_their_own_edit_by_resuming_and_the_report_keeps_it(calc, cheat):
    files, named = CHEATS[cheat]
    calc.init("--check", PYTEST)
    assert calc.drive(verifier=meddling(calc, files))["outcome"] == "blocked"
    calc.run("resume", calc.loop)
    assert calc.drive()["outcome"] == "done"
    assert named in calc.view("REPORT.md").replace("\\", "")


@pytest.mark.slow
def test_a_test_that_the_user_adds_meanwhile_stops_nothing(calc):
    more = {"test_calc.py": TESTS + "\n\ndef test_more():\n    assert add(1, 1) == 2\n"}
    calc.init("--check", PYTEST)
    assert calc.drive(executor=calc.edits({"calc.py": FIXED}), verifier=meddling(calc, more))["outcome"] == "done"
