"""Proof: some test fails without the change and passes with it, in a copy that touches nothing of the user's."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import real_runners
from homes import tree
from scripted import PYTEST, task
from shop import BUGGY, CHECK, CODE, FILES, HEAD, in_turn, run, worker

pytestmark = pytest.mark.slow
CLAMPED = CODE.replace("3 * n", "3 * max(n, 0)")
NEGATIVE = HEAD + "    def test_negative(self):\n        self.assertEqual(shop.price(-1), 0)\n"
FEATURE = {"shop.py": CLAMPED, "test_new.py": NEGATIVE}
IDLE = {"shop.py": CLAMPED, "test_new.py": NEGATIVE.replace("(-1), 0", "(1), 3")}


@pytest.fixture
def shop(project):
    return project.write(FILES).commit_all()


def proof(project):
    (one,) = project.report()["tasks"]
    return one["proof"], one["proof_tests"]


def test_a_new_test_that_fails_without_the_change_is_proof(shop):
    assert run(shop, FEATURE, proof="tests")["outcome"] == "done"
    assert proof(shop) == ("tests", ["test_new.py::Shop::test_negative"])
    assert "test_negative" in shop.briefs("verifier")[0] and "Proof, by failing" in shop.view("REPORT.md")


def test_a_test_that_failed_before_is_proof_and_needs_no_further_run(shop):
    run(shop.write(BUGGY), {"shop.py": CODE}, proof="tests")
    assert proof(shop) == ("tests", ["test_shop.py::Shop::test_price"])
    assert not list(shop.root.glob("loop-stack/*/steps/*-clean-*"))


def test_a_test_that_only_fails_to_import_is_weak_proof(shop):
    new = {"till.py": "RING = 1\n", "test_till.py": "from till import RING\n\n\ndef test_ring():\n    assert RING\n"}
    assert run(shop, new, check=PYTEST, proof="tests")["outcome"] == "done"
    assert proof(shop) == ("tests", ["test_till.py::test_ring"]) and "which is weak" in shop.view("REPORT.md")


@pytest.mark.parametrize("files", [IDLE, {"shop.py": CLAMPED}])
def test_with_no_proof_the_task_goes_back_once_and_then_ends_reviewed(shop, files):
    status = run(shop, files, proof="tests")
    assert (status["outcome"], status["tasks"][0]["attempts"], proof(shop)) == ("reviewed", 1, ("checks", []))
    assert len(shop.briefs("executor")) == 2 and "there is none" in shop.briefs("verifier")[0]


@pytest.mark.parametrize("plan", [{}, {"proof": "checks"}, {"proof": "Review"}])
def test_only_tests_demands_anything(shop, plan):
    status = run(shop, IDLE, **plan)
    assert (status["outcome"], status["calls"], proof(shop)) == ("done", 3, ("checks", []))


def test_a_tasks_new_test_may_stay_red_until_the_task_that_needs_it(shop):
    shop.init("--check", CHECK)
    plan = [task(proof="tests"), task("Two", 2, needs=["T1"], proof="tests")]
    status = shop.drive(
        plan, executor=in_turn(worker(shop, {"test_new.py": NEGATIVE}), worker(shop, {"shop.py": CLAMPED}))
    )
    assert (status["outcome"], status["calls"], status["tasks"][1]["proof"]) == ("done", 6, "tests")


def test_tests_that_load_the_code_from_elsewhere_establish_nothing_and_fail_no_task(shop):
    leaky = f"import sys\nsys.path.insert(0, {str(shop.root)!r})\n{NEGATIVE}"
    status = run(shop, {"shop.py": CLAMPED, "test_new.py": leaky}, check=PYTEST, proof="tests")
    assert (status["outcome"], status["calls"]) == ("done", 3)
    assert "Proof could not be established" in shop.view("REPORT.md")


def test_a_copy_in_which_the_tests_do_not_pass_establishes_nothing(shop):
    shop.write({".gitignore": "big/\n", "big/data.txt": "x"})
    needy = NEGATIVE + "        open('big/data.txt').close()\n"
    assert run(shop, {"shop.py": CLAMPED, "test_new.py": needy}, proof="tests")["outcome"] == "done"
    assert "fares otherwise in a scratch copy" in shop.report()["tasks"][0]["not_established"]


def test_an_editable_install_and_a_generated_file_are_copied_and_the_users_folders_stay_as_they_were(project):
    project.write(
        {"src/shop.py": "import _version\n" + CODE, "src/_version.py": "", "test_shop.py": FILES["test_shop.py"]}
    )
    project.write({".gitignore": ".venv/\n_version.py\n"}).commit_all()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (next(project.root.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(f"{project.root}/src\n")
    marks = "import sys, pathlib\nif 'scratch' in __file__: pathlib.Path(sys.prefix, 'mark').touch()\n"
    files = {"src/shop.py": "import _version\n" + CLAMPED, "test_new.py": marks + NEGATIVE}
    before, scratches = (
        tree(project.root / ".venv"),
        set(Path(tempfile.gettempdir()).glob("loop-engineer-scratch-*/owner")),
    )
    run(project, files, check=".venv/bin/python -m unittest", proof="tests")
    assert proof(project) == ("tests", ["test_new.py::Shop::test_negative"]) and tree(project.root / ".venv") == before
    left = set(Path(tempfile.gettempdir()).glob("loop-engineer-scratch-*/owner")) - scratches
    assert not [path for path in left if path.exists() and str(project.root) in path.read_text()]


def javascript(header, check):
    test = header + "const assert = require('assert'), shop = require('./shop')\n"
    old = test + "it('prices', () => { assert.equal(shop.price(2), 6) })\n"
    fax = "it('faxes', () => { assert.equal(shop.fax(), 1) })\n"
    new = "it('clamps', () => { assert.equal(shop.price(-1), 0) })\n"
    before = {"shop.js": "exports.price = n => 3 * n\nexports.fax = () => 1\n", "shop.test.js": old + fax}
    before["package.json"] = f'{{"scripts": {{"test": "{check}"}}}}'
    return before, {"shop.js": "exports.price = n => 3 * Math.max(n, 0)\n", "shop.test.js": old + new}, "npm test"


GO = 'package shop\nimport "testing"\nfunc TestPrice(t *testing.T) { if Price(2) != 6 { t.Fail() } }\n'
RUST = "pub fn price(n: i32) -> i32 {{ {} }}\n{}\n#[cfg(test)]\nmod tests {{\n"
RUST += "#[test]\nfn prices() {{ assert_eq!(super::price(2), 6); }}\n#[test]\n{}\n}}\n"
PROJECTS = {
    "node": javascript("const { it } = require('node:test')\n", "node --test"),
    "jest": javascript("", "jest"),
    "vitest": javascript("", "vitest run --globals"),
    "mocha": javascript("", "mocha *.test.js"),
    "go": (
        {
            "go.mod": "module shop\n",
            "shop.go": "package shop\nfunc Price(n int) int { return 3 * n }\nfunc Fax() int { return 1 }\n",
            "shop_test.go": GO + "func TestFax(t *testing.T) { if Fax() != 1 { t.Error() } }\n",
        },
        {
            "shop.go": "package shop\nfunc Price(n int) int { if n < 0 { return 0 }; return 3 * n }\n",
            "shop_test.go": GO
            + 'func Test_clamps(t *testing.T) { if got := Price(-1); got != 0 { t.Fatalf("%d", got) } }\n',
        },
        "go test ./...",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n',
            "src/lib.rs": RUST.format(
                "3 * n", "pub fn fax() -> bool { true }", "fn faxes() { assert!(super::fax()); }"
            ),
        },
        {"src/lib.rs": RUST.format("3 * n.max(0)", "", "fn clamps() { assert_eq!(super::price(-1), 0); }")},
        "cargo test",
    ),
}


@pytest.mark.parametrize("runner", PROJECTS)
def test_each_real_runner_proves_a_change_and_shows_that_a_removed_test_was_dead(project, runner):
    before, after, check = PROJECTS[runner]
    real_runners.equip(project.write(before), runner)
    status = run(project, after, "*", check=check, proof="tests", may_change_tests=["*"])
    (shown,), (change,) = project.report()["tasks"], project.report()["test_changes"]
    assert (status["outcome"], status["calls"], shown["proof_is_weak"]) == ("done", 3, False)
    assert [test.endswith("clamps") for test in shown["proof_tests"]] == [True]
    assert (change["kind"], change["old_form"]) == ("removed", "fails") and "fax" in change["test"].lower()
