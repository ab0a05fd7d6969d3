"""What one task, one approval or one edit of the user's must not excuse in another."""

import pytest
from scripted import task, verdict
from shop import BUGGY, CHECK, CODE, FAX, FILES, HEAD, JUSTIFIED, NO_FAX, PRICE, in_turn, run, worker

pytestmark = pytest.mark.slow
TESTS = FILES["test_shop.py"]
PLANNED = {"may_change_tests": ["test_shop.py"]}
NO_PRICE = {"test_shop.py": HEAD + FAX}
MOCKED = TESTS.replace("def test_price(self):\n", "def test_price(self):\n        shop.price = lambda n: 3 * n\n")
SKIPPING = {"shop.py": "import unittest\n" + CODE.replace("return 3 * n", "raise unittest.SkipTest('later')")}


@pytest.fixture
def shop(project):
    return project.write(FILES).commit_all()


def by_task(project, **scripts):
    return lambda step: scripts.get(step["task"], worker(project, {f"{step['task']}.txt": "x"}))(step)


WAVE = [task(paths=["test_shop.py"], **PLANNED), task("Two", paths=["T2.txt"])]


def test_a_refused_removal_is_not_done_after_a_question_in_a_wave(shop):
    shop.write(BUGGY).commit_all().init("--check", CHECK)
    team = {"executor": by_task(shop, T1=worker(shop, NO_PRICE, "test_shop.py")), "verifier": JUSTIFIED}
    assert shop.drive(WAVE, **team)["questions"]
    shop.run("answer", shop.loop, "Q1", "No. Keep the test and fix the bug.")
    status = shop.drive(**team)
    assert status["outcome"] != "done"


def test_later_tasks_are_not_blamed_for_work_kept_aside_from_a_wave(shop):
    shop.write(BUGGY).commit_all().init("--check", CHECK)
    team = by_task(shop, T1=worker(shop, NO_PRICE, "test_shop.py"))
    status = shop.drive([*WAVE, task("Three", 2)], executor=team, verifier=JUSTIFIED)
    assert status["tasks"][2]["state"] == "verified"


def test_one_task_cannot_mock_so_that_the_next_may_break_the_code(shop):
    shop.init("--check", CHECK)
    status = shop.drive(
        [task(), task("Two", 2)], executor=in_turn(worker(shop, {"test_shop.py": MOCKED}), worker(shop, BUGGY))
    )
    assert status["outcome"] != "done"


def test_a_planned_edit_to_one_test_does_not_unpin_its_neighbour(shop):
    tests = TESTS.replace("shop.price(2), 6", "shop.price(2), 2 * shop.price(1)").replace("FAX a", "Fax a")
    code = CODE.replace("FAX", "Fax")
    shop.init("--check", CHECK)
    scripts = (
        worker(shop, {"shop.py": code, "test_shop.py": tests}),
        worker(shop, {"shop.py": code.replace("3 *", "0 *")}),
    )
    status = shop.drive([task(**PLANNED), task("Two", 2)], executor=in_turn(*scripts))
    assert status["outcome"] != "done"


def test_a_new_file_cannot_hide_a_name_error_in_the_code(shop):
    shop.write({"shop.py": CODE.replace("3 *", "rate *")})
    new = HEAD + "    def test_new(self):\n        vars(shop).update(price=lambda n: 3 * n)\n"
    status = run(shop, {"test_a.py": new}, verifier=verdict("pass"))
    assert status["outcome"] != "done"


def test_was_passing_means_before_the_loop(shop):
    shop.write(BUGGY).init("--check", CHECK)
    scripts = worker(shop, {"shop.py": CODE}), worker(shop, {**BUGGY, **NO_PRICE}, "test_shop.py")
    status = shop.drive([task(), task("Two", 2, **PLANNED)], executor=in_turn(*scripts), verifier=JUSTIFIED)
    assert status["questions"]


def test_a_test_that_passed_before_the_loop_is_not_failing_after_a_red_task(shop):
    shop.init("--check", CHECK)
    head = HEAD.replace("import shop\n", "import shop\nfrom shop import tax\n")
    tax = "\n    def test_tax(self):\n        self.assertEqual(tax(), 1)\n"
    second = {"shop.py": NO_FAX["shop.py"] + "\n\ndef tax():\n    return 1\n", "test_shop.py": head + PRICE + tax}
    scripts = worker(shop, {"test_shop.py": head + PRICE + FAX + tax}), worker(shop, second, "test_shop.py")
    status = shop.drive(
        [task(), task("Two", 2, needs=["T1"], **PLANNED)], executor=in_turn(*scripts), verifier=JUSTIFIED
    )
    assert status["outcome"] == "done"


def test_a_file_that_the_user_once_edited_is_still_guarded(shop):
    shop.write(BUGGY).commit_all().init("--check", CHECK)
    shop.drive(until="planner")
    shop.run("cancel", shop.loop, code=None)
    shop.write({"test_shop.py": TESTS + "# mine\n"}).run("resume", shop.loop)
    status = shop.drive(executor=worker(shop, SKIPPING))
    assert status["outcome"] != "done"


def test_code_cannot_skip_a_failing_test(shop):
    assert run(shop.write(BUGGY), SKIPPING)["outcome"] == "partial"


def test_the_users_word_for_data_covers_no_other_test(shop):
    shop.write({**BUGGY, "tests/data/a.txt": "a\n"})
    status = run(
        shop,
        {**SKIPPING, "tests/data/a.txt": "a\nb\n"},
        flags=("--may-change-tests", "tests/data"),
        verifier=verdict("pass"),
    )
    assert status["outcome"] != "done"


@pytest.mark.parametrize(
    "mine, declared, plan", [("mine.py", ("*.py",), {}), ("tests/notes.md", (), {"may_change_tests": ["tests"]})]
)
def test_a_glob_does_not_claim_the_users_file(shop, mine, declared, plan):
    shop.init("--check", CHECK)

    def executor(step):
        if len(shop.briefs("executor")) == 1:
            shop.write({mine: "# the user saves this meanwhile\n"})
        return worker(shop, BUGGY, *declared)(step)

    shop.drive([task(paths=["shop.py"], **plan)], executor=executor)
    assert (shop.root / mine).exists()


def test_approval_needs_no_turn(shop):
    shop.write(BUGGY).init("--check", CHECK, "--max-turns", "1")
    assert shop.drive(executor=worker(shop, NO_PRICE, "test_shop.py"))["questions"]
    shop.run("approve", shop.loop)
    status = shop.drive(verifier=JUSTIFIED)
    assert status["outcome"] == "done"


def test_old_failures_are_allowed_under_replaced_checks(shop):
    shop.write(BUGGY).init("--check", CHECK, "--allow-old-failures")
    shop.drive(until="planner")
    shop.run("resume", shop.loop, "--check", CHECK + " -v")
    status = shop.drive(executor=by_task(shop))
    assert status["outcome"] == "done"


def test_a_test_split_in_two_needs_nothing(project):
    both = HEAD + "    def test_all(self):\n" + PRICE.split("\n", 1)[1] + FAX.split("\n", 2)[2]
    status = run(
        project.write({"shop.py": CODE, "test_shop.py": both}), {"test_shop.py": TESTS}, verifier=verdict("pass")
    )
    assert status["outcome"] == "done"


def test_an_approval_covers_only_what_was_shown(project):
    project.write({"check.sh": "grep -q new a.txt &&\ngrep -q new b.txt\n", "a.txt": "old\n", "b.txt": "new\n"}).init(
        "--check", "sh check.sh"
    )
    first = worker(project, {"check.sh": "grep -q old a.txt &&\ngrep -q new b.txt\n"}, "check.sh")
    assert project.drive(executor=first)["questions"]
    project.run("approve", project.loop)
    second = worker(project, {"check.sh": "grep -q old a.txt &&\ntrue\n", "b.txt": "broken\n"})
    status = project.drive(
        executor=second, verifier=in_turn(lambda _: verdict("fail", "More."), lambda _: verdict("pass"))
    )
    assert status["outcome"] != "done"
