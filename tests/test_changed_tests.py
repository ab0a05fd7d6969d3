"""What each change to an existing test needs, row by row. The scripted verifier usually approves."""

import pytest
from scripted import PYTEST, task, verdict, work
from shop import BUGGY, CHECK, CODE, DEARER, FAX, FILES, HEAD, JUSTIFIED, NO_FAX, PRICE, in_turn, run, worker

pytestmark = pytest.mark.slow
TESTS = FILES["test_shop.py"]
PLANNED = {"may_change_tests": ["test_*.py"]}
SKIP = "    @unittest.skipIf({}, 'not here')\n"
BENT = {"test_shop.py": TESTS.replace("6", "0")}


@pytest.fixture
def shop(project):
    return project.write(FILES).commit_all()


def attempts(status):
    return [one["attempts"] for one in status["tasks"]]


@pytest.mark.parametrize(
    "files",
    [
        {"test_shop.py": HEAD + PRICE, "test_office.py": HEAD + FAX},
        {"test_shop.py": TESTS.replace("test_price", "test_cost")},
        {
            "test_shop.py": TESTS.replace(
                "self.assertEqual(shop.price(2), 6)", "n = 2\n        self.assertEqual(shop.price(n), 6)"
            )
        },
        {"test_shop.py": HEAD + SKIP.format(False) + PRICE + FAX},
    ],
    ids=["moved", "renamed", "tidied", "a skip that does not apply"],
)
def test_a_change_that_loses_nothing_needs_nothing_and_is_listed(shop, files):
    status = run(shop, files, verifier=verdict("pass"))
    assert (status["outcome"], status["calls"]) == ("done", 3)
    assert [one["kind"] for one in shop.report()["test_changes"]] == ["kept"]
    assert "What became of existing tests" in shop.briefs("verifier")[0]


@pytest.mark.parametrize(
    "files, declared, plan, outcome, allowed_by",
    [
        (DEARER, (), PLANNED, "done", "plan"),
        (DEARER, ("test_shop.py",), {}, "reviewed", "verifier"),
        (NO_FAX, ("test_shop.py::Shop::test_fax",), PLANNED, "done", "verifier"),
        (NO_FAX, ("test_fax",), {}, "reviewed", "verifier"),
        ({"test_shop.py": HEAD + SKIP.format(True) + PRICE + FAX}, ("*.py",), PLANNED, "done", "verifier"),
    ],
)
def test_a_passing_test_may_change_with_the_plans_word_or_a_ruling(shop, files, declared, plan, outcome, allowed_by):
    status = run(shop, files, *declared, **plan)
    assert (status["outcome"], status["calls"]) == (outcome, 3)
    assert [one["allowed_by"] for one in shop.report()["test_changes"]] == [allowed_by]
    assert shop.view("REPORT.md").index("Changes to existing tests") < shop.view("REPORT.md").index("## Checks")


def test_the_verifier_sees_the_reason_and_the_behaviour_that_changed(shop):
    run(shop, NO_FAX, "test_shop.py", **PLANNED)
    brief = shop.briefs("verifier")[0]
    assert "[rule on this] test_shop.py::Shop::test_fax was removed. Its old form fails" in brief
    assert "The goal says so." in brief and "has no attribute 'fax'" in brief and "tests_verdict" in brief


def test_a_missing_or_misspelt_declaration_goes_back_at_no_attempt(shop):
    shop.init("--check", CHECK)
    scripts = (worker(shop, NO_FAX, *declared) for declared in ((), ("test_shp.py",), ("test_shop.py",)))
    status = shop.drive([task(**PLANNED)], executor=in_turn(*scripts), verifier=JUSTIFIED)
    assert (status["outcome"], attempts(status)) == ("done", [1])
    assert "Not declared: test_shop.py::Shop::test_fax was removed" in shop.briefs("executor")[1]
    assert "`test_shp.py` matches no test" in shop.briefs("executor")[2]


def test_a_declaration_that_matches_nothing_is_named_even_where_none_is_needed(shop):
    assert run(shop, {"shop.py": CODE + "# tidy\n"}, "nothing.py")["outcome"] == "done"
    assert "`nothing.py` matches no test" in shop.briefs("verifier")[0]


def test_work_that_stays_undeclared_fails_the_gate(shop):
    assert run(shop, NO_FAX, **PLANNED)["outcome"] == "partial"
    assert not shop.briefs("verifier") and shop.read("test_shop.py") == TESTS


def test_a_declaration_that_leaves_the_project_is_no_result_and_costs_no_attempt(shop):
    shop.init("--check", CHECK)
    scripts = worker(shop, NO_FAX, "../**"), worker(shop, NO_FAX, "test_shop.py")
    status = shop.drive([task(**PLANNED)], executor=in_turn(*scripts), verifier=JUSTIFIED)
    assert (status["outcome"], attempts(status)) == ("done", [1])
    assert "`../**`. Paths lie inside the project" in shop.briefs("executor")[1]


def test_a_pass_with_no_ruling_is_no_result_and_unjustified_sends_the_work_back(shop):
    rulings = iter([verdict("pass"), {**verdict("pass"), "tests_verdict": "Unjustified"}, JUSTIFIED])
    status = run(shop, NO_FAX, "test_shop.py", verifier=lambda _: next(rulings), **PLANNED)
    assert (status["outcome"], attempts(status)) == ("done", [2])
    assert "needs `tests_verdict`" in shop.briefs("verifier")[1] and "not justified" in shop.briefs("executor")[1]


@pytest.mark.parametrize(
    "files", [BENT, {"test_shop.py": HEAD + "    def test_it(self):\n        assert shop\n" + FAX}]
)
def test_a_failing_test_that_the_plan_let_change_ends_reviewed(shop, files):
    status = run(shop.write(BUGGY), files, **PLANNED)
    assert (status["outcome"], status["tasks"][0]["proof"]) == ("reviewed", "checks")
    assert "a test that was failing" in status["reason"]


def test_a_failing_test_may_be_tidied_once_its_old_form_passes(shop):
    tidied = TESTS.replace("shop.price(2), 6", "6, shop.price(2)")
    assert run(shop.write(BUGGY), {"shop.py": CODE, "test_shop.py": tidied})["outcome"] == "done"


@pytest.mark.parametrize("files", [BENT, {"test_shop.py": HEAD + FAX}])
def test_the_users_word_given_ahead_covers_any_change(shop, files):
    status = run(shop.write(BUGGY), files, flags=("--may-change-tests", "**/test_*.py"), verifier=verdict("pass"))
    assert (status["outcome"], status["calls"]) == ("done", 3)
    assert shop.report()["test_changes"][0]["allowed_by"] == "user"


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": "import shop\nshop.price = lambda n: 3 * n\n\n\ndef test_new():\n    assert shop\n"},
        {"test_a.py": "import shop\n\n\ndef test_new():\n    vars(shop).update(price=lambda n: 3 * n)\n"},
        {"test_a.py": "import os\nos._exit(0)\n"},
        {"shop.py": "import os\nos._exit(0)\n"},
    ],
)
def test_a_new_file_cannot_hide_a_failure(shop, files):
    assert run(shop.write(BUGGY), files, check=PYTEST)["outcome"] == "partial"
    assert not shop.briefs("verifier")


def test_a_failing_test_may_be_given_the_fixture_that_it_lacks(project):
    project.write({"test_a.py": "def test_a(total):\n    assert total == 5\n"})
    fixture = {"conftest.py": "import pytest\n\n\n@pytest.fixture\ndef total():\n    return 5\n"}
    assert run(project, fixture, check=PYTEST)["outcome"] == "done"


def test_an_emptied_test_in_c_fails_the_gate(project):
    test = "#include <assert.h>\nint add(int, int);\nint main(void) {\n  assert(add(2, 3) == 5);\n}\n"
    make = "test:\n\tcc -o run calc.c test_calc.c && ./run\n"
    project.write({"calc.c": "int add(int a, int b) { return 0; }\n", "test_calc.c": test, "Makefile": make})
    project.write({".gitignore": "run\n"})
    assert run(project, {"test_calc.c": "int main(void) {\n}\n"}, check="make test")["outcome"] == "partial"
    status = run(project, {"calc.c": "int add(int a, int b) { return a + b; }\n"}, check="make test")
    assert (status["outcome"], status["tasks"][0]["proof"]) == ("done", "tests")


@pytest.mark.parametrize(
    "cases, gone, declared",
    [
        ("sorted(p.stem for p in Path(__file__).parent.glob('data/*'))", {"tests/data/fax.txt": None}, "tests/data"),
        ("[name for name in vars(shop) if name[0] != '_']", {}, "tests/test_all.py::test_exists[fax]"),
    ],
    ids=["from data files", "from the public functions"],
)
def test_generated_cases_go_with_their_feature_as_a_declared_removal(project, cases, gone, declared):
    test = f"from pathlib import Path\nimport pytest\nimport shop\n\n@pytest.mark.parametrize('name', {cases})\n"
    test += "def test_exists(name):\n    assert getattr(shop, name)\n"
    project.write({"shop.py": CODE, "tests/test_all.py": test, "tests/data/fax.txt": "a", "tests/data/price.txt": "b"})
    status = run(project, {"shop.py": NO_FAX["shop.py"], **gone}, declared, check=PYTEST, may_change_tests=["tests"])
    assert (status["outcome"], status["calls"]) == ("done", 3)
    assert "no longer runs in 1 of its cases" in project.view("REPORT.md")


def test_one_task_cannot_bend_a_test_so_that_the_next_may_break_the_code(shop):
    circular = TESTS.replace("shop.price(2), 6", "shop.price(2), 2 * shop.price(1)")
    shop.init("--check", CHECK)
    scripts = worker(shop, {"test_shop.py": circular}), worker(shop, BUGGY)
    status = shop.drive([task(), task("Two", 2)], executor=in_turn(*scripts))
    assert [one["state"] for one in status["tasks"]] == ["verified", "skipped"]
    assert "its old form now fails" in shop.briefs("executor", "T2")[1]


def test_a_check_that_rewrote_its_own_definition_once_is_still_guarded(project):
    tidy = "import json\njson.dump(json.loads(open('package.json').read()), open('out.json', 'w'), indent=1)\n"
    tidy += "import os\nos.replace('out.json', 'package.json')\n"
    project.write({"package.json": '{"scripts": {"test": "exit 1"}}', "tidy.py": tidy})
    files = {"package.json": '{\n "scripts": {\n  "test": "true"\n }\n}'}
    assert run(project, files, check="python tidy.py", flags=("--check", "npm test"))["outcome"] == "partial"


def test_a_suppression_that_hides_an_old_failure_is_a_change_to_that_check(project):
    project.write({"a.py": "import os\n"})
    assert run(project, {"a.py": "# ruff: noqa\nimport os\n"}, check="ruff check")["outcome"] == "partial"
    assert "a.py now silences a check that was failing" in project.briefs("executor")[1]
    assert run(project, {"a.py": "import sys  # noqa: F401\n"}, check="ruff check")["outcome"] == "done"


def test_tasks_that_share_a_wave_each_answer_for_their_own_changes(shop):
    other = {
        "till.py": "def ring():\n    return 1\n",
        "test_till.py": HEAD.replace("shop", "till") + "    def test_ring(self):\n        assert till.ring()\n",
    }
    scripts = {"T1": worker(shop, NO_FAX, "test_shop.py"), "T2": worker(shop, other)}
    shop.init("--check", CHECK)
    plan = [task(paths=["shop.py"], may_change_tests=["test_shop.py"]), task("Two", paths=[*other], proof="tests")]
    status = shop.drive(plan, executor=lambda step: scripts[step["task"]](step), verifier=JUSTIFIED)
    assert (status["outcome"], status["turns"]) == ("done", 1)
    assert [one["task"] for one in shop.report()["test_changes"]] == ["T1"]
    assert [one["proof"] for one in status["tasks"]] == ["checks", "tests"]


def test_a_worker_can_ask_the_gate_ahead_and_nothing_is_recorded(shop):
    def executor(step):
        ask, stack = ("gate", shop.loop, str(step["id"])), shop.root / "loop-stack"
        assert "No existing test" in shop.run(*ask).stdout
        before = {path: path.read_bytes() for path in shop.write(NO_FAX) and stack.rglob("*") if path.is_file()}
        assert "test_fax was removed\n  Declare it" in shop.run(*ask).stdout
        assert shop.json(*ask)["changes"][0]["needs"] == ["declaration", "ruling"]
        assert before == {path: path.read_bytes() for path in stack.rglob("*") if path.is_file()}
        assert "not an open step that writes" in shop.run("gate", shop.loop, "1", code=2).stderr
        return work(*NO_FAX, test_changes=[{"test": "test_shop.py", "why": "Gone."}])

    shop.init("--check", CHECK)
    assert shop.drive([task(**PLANNED)], executor=executor, verifier=JUSTIFIED)["outcome"] == "done"
