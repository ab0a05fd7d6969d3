"""Baselines, regressions and the running of checks, through the command line."""

import sys

import psutil
import pytest
from scripted import BROKEN, FIXED, PYTEST, TESTS, task

from loop_engineer.checks import summaries
from loop_engineer.engine.types import Counts

REGRESSED = "def add(a, b):\n    return 5\n"
# A runner that is not pytest: it knows the tests of `names.txt`.
RUNNER = """import pathlib, sys
from calc import add
results = {"sums": add(2, 3) == 5, "zero": add(0, 0) == 0}
results = {name: results[name] for name in pathlib.Path("names.txt").read_text().split()}
cases = (f'<testcase classname="calc" name="{n}">{"" if ok else "<failure/>"}</testcase>' for n, ok in results.items())
pathlib.Path("out").mkdir(exist_ok=True)
pathlib.Path("out/junit.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit(not all(results.values()))
"""
TOX = f"[tox]\nno_package = true\n[testenv]\nallowlist_externals = *\ncommands = {sys.executable} -m pytest -q\n"


def counts(project):
    check = project.report()["checks"][0]
    return [(run["passed"], run["failed"]) for run in (check["before"], check["after"])]


@pytest.mark.slow
@pytest.mark.parametrize(
    "check, files",
    [
        (PYTEST, {}),
        ("make test", {"Makefile": f"test:\n\t-{PYTEST} -k zero\n\t{PYTEST} -k test_add\n"}),
        ("tox -q", {"tox.ini": TOX}),
    ],
    ids=["pytest", "make, twice", "tox"],
)
def test_one_new_failure_is_a_regression_wherever_pytest_runs(calc, check, files):
    calc.write(files).init("--check", check)
    status = calc.drive(executor=calc.edits({"calc.py": REGRESSED}, {"calc.py": FIXED}))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 2)
    assert "Passed before and now fail: test_calc.py::test_zero" in calc.briefs("executor")[1]
    assert counts(calc) == [(1, 1), (2, 0)]


def test_a_configured_junit_path_gives_any_runner_per_test_results(project):
    config = "checks:\n  - command: python runner.py\n    junit: out/*.xml\n"
    project.write({"calc.py": BROKEN, "runner.py": RUNNER, "names.txt": "sums zero", "loop-engineer.yml": config})
    project.init()
    attempts = {"calc.py": REGRESSED}, {"names.txt": "sums"}, {"calc.py": FIXED, "names.txt": "sums zero"}
    assert project.drive(executor=project.edits(*attempts))["outcome"] == "done"
    assert "Passed before and now fail: calc::zero" in project.briefs("executor")[1]
    assert "calc::zero no longer runs" in project.briefs("executor")[2]
    assert counts(project) == [(1, 1), (2, 0)]


def java_tool(project, name, folder, unchanged="", exit_code="not all(results.values())"):
    """A stand-in for Maven or Gradle, which leaves a report for each class where they do."""
    script = f"""#!{sys.executable}
import pathlib, sys
from calc import add
results = {{"Sums": add(2, 3) == 5, "Zero": add(0, 0) == 0}}
(out := pathlib.Path({folder!r})).mkdir(parents=True, exist_ok=True)
built, source = out / "built", pathlib.Path("calc.py").read_text()
if {unchanged!r} and all(results.values()) and built.exists() and built.read_text() == source:
    print({unchanged!r})
    sys.exit()
built.write_text(source)
for name, ok in results.items():
    case = f'<testcase classname="{{name}}" name="works">{{"" if ok else "<failure/>"}}</testcase>'
    (out / f"TEST-{{name}}.xml").write_text(f"<testsuite>{{case}}</testsuite>")
sys.exit({exit_code})
"""
    project.write({"calc.py": BROKEN, name: script, ".gitignore": "build/\ntarget/\n"})
    (project.root / name).chmod(0o755)
    return project


@pytest.mark.parametrize("said, outcome", [("UP-TO-DATE", "done"), ("SKIPPED", "partial")])
@pytest.mark.slow
def test_an_old_report_counts_only_if_gradle_vouches_for_it(project, said, outcome):
    java_tool(project, "gradlew", "app/build/test-results/test", f"> Task :app:test {said}").write({"build.gradle": ""})
    assert project.init()["checks"] == ["./gradlew --continue test"]
    executor = project.edits({"calc.py": FIXED}, {"NOTES.md": "Sums."})
    status = project.drive([task(), task("Write notes", 2)], executor=executor)
    assert status["outcome"] == outcome
    assert ("Sums::works no longer runs" in status["reason"]) == (outcome == "partial")
    assert counts(project)[0] == (1, 1)


def test_a_failure_in_one_of_mavens_reports_is_no_pass_whatever_its_exit_code(project):
    java_tool(project, "mvnw", "target/surefire-reports", exit_code="0").init("--check", "./mvnw test")
    status = project.drive()
    assert status["outcome"] == "partial"
    assert "its report holds failures): Sums::works" in status["reason"]


GO_EMPTY = "?   \tcalc/cmd\t[no test files]\n"


@pytest.mark.parametrize(
    "output, code, status",
    [
        (GO_EMPTY, 0, "ran no test"),
        (GO_EMPTY + "ok  \tcalc\t0.002s\n", 0, "passed"),
        (GO_EMPTY + "--- FAIL: TestAdd (0.00s)\nFAIL\tcalc\t0.002s\n", 1, "failed"),
        ("  0 passing (3ms)\n", 0, "ran no test"),
        ("  0 passing (3ms)\n  2 failing\n", 2, "failed"),
        ('Error: No test files found: "test"\n', 1, "ran no test"),
        ("[INFO] No tests to run.\n[ERROR] COMPILATION ERROR\n", 1, "failed"),
        ("> Task :test NO-SOURCE\n", 0, "ran no test"),
        ("> Task :test NO-SOURCE\n> Task :app:test UP-TO-DATE\n", 0, "passed"),
    ],
)
def test_a_part_without_tests_hides_neither_a_pass_nor_a_failure(project, output, code, status):
    project.write({"runner.py": f"print({output!r})\nraise SystemExit({code})\n"}).init("--check", "python runner.py")
    project.next()
    assert project.report()["checks"][0]["before"]["status"] == status


@pytest.mark.slow
def test_forty_failing_then_twelve_is_progress_but_not_done(project):
    tests = "from calc import N\n" + "".join(f"def test_{n}():\n    assert {n} < N\n" for n in range(40))
    project.write({"calc.py": "N = 0\n", "test_calc.py": tests}).init("--check", PYTEST)
    status = project.drive(executor=project.edits({"calc.py": "N = 28\n"}))
    assert (status["tasks"][0]["state"], status["tasks"][0]["attempts"]) == ("verified", 1)
    assert status["outcome"] == "partial"
    assert counts(project) == [(0, 40), (28, 12)]


@pytest.mark.slow
def test_a_flaky_test_is_run_again_before_the_task_is_blamed(calc, tmp_path):
    runs = tmp_path / "runs"
    flaky = f"def test_flaky():\n    with open({str(runs)!r}, 'a') as f:\n        assert f.write('x') + f.tell() != 3\n"
    calc.write({"test_flaky.py": flaky}).init("--check", PYTEST)
    status = calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 1)
    assert runs.read_text() == "xxxx"  # the baseline, twice at the task's gate, and the final gate


@pytest.mark.slow
@pytest.mark.parametrize(
    "check, files, said",
    [
        ("false", {}, "failed (exit 1)"),
        (PYTEST, {}, "ran no test"),
        ("python -m unittest", {}, "ran no test"),
        (PYTEST, {"test_a.py": "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n"}, "ran no test"),
        (
            "make test",
            {"Makefile": f"test:\n\t-{PYTEST}\n", "calc.py": BROKEN, "test_calc.py": TESTS},
            "holds failures",
        ),
    ],
    ids=["exit 1", "pytest finds none", "unittest finds none", "all skipped", "exit code ignored"],
)
def test_agents_who_all_approve_cannot_make_this_check_a_pass(project, check, files, said):
    project.write({"loop-engineer.yml": "", **files}).init("--check", check)
    status = project.drive()
    assert status["outcome"] == "partial"
    assert said in status["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code, said",
    [
        ("import unittest\n        raise unittest.SkipTest", "test_calc.py::T::test_1 is now skipped"),
        ("import os\n        os._exit(0)", "test_calc.py::T::test_0 no longer runs"),
    ],
    ids=["skip", "exit"],
)
def test_code_that_skips_or_ends_its_own_unittest_run_is_no_pass(project, code, said):
    tests = "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n" + "".join(
        f"    def test_{n}(self):\n        self.assertEqual(add({n}, 0), {n})\n" for n in (0, 1)
    )
    project.write({"calc.py": BROKEN, "test_calc.py": tests}).init("--check", "python -m unittest")
    status = project.drive(
        executor=project.edits({"calc.py": f"def add(a, b):\n    if a:\n        {code}\n    return 0\n"})
    )
    assert status["outcome"] == "partial"
    assert said in status["reason"]


@pytest.mark.processes
def test_a_timeout_is_no_pass_and_ends_even_a_detached_child_that_ignores_sigterm(project, tmp_path):
    pids = tmp_path / "pids"
    script = f"""import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
open({str(pids)!r}, "a").write(f"{{os.getpid()}} ")
time.sleep(120)
"""
    project.write({"hang.py": script}).init("--check", "python hang.py", "--check-timeout", "2")
    project.next()
    assert project.report()["checks"][0]["before"]["status"] == "timed out"
    left = [process for process in psutil.process_iter(["status"]) if str(process.pid) in pids.read_text().split()]
    assert len(pids.read_text().split()) == 2
    assert {process.info["status"] for process in left} <= {psutil.STATUS_ZOMBIE}


@pytest.mark.processes
def test_work_that_makes_a_check_hang_is_sent_back(project):
    project.write({"app.py": ""}).init("--check", "python app.py", "--check-timeout", "2")
    project.drive(executor=project.edits({"app.py": "import time\ntime.sleep(120)\n"}, {"app.py": ""}))
    assert "passed before and now timed out" in project.briefs("executor")[1]


@pytest.mark.slow
def test_a_flood_of_output_is_capped_and_the_retry_gets_its_tail(project):
    flood = "print('First line')\nprint('noise\\n' * 2_000_000 + '\\n' * 200_000)\nraise SystemExit('The real cause')\n"
    project.write({"app.py": ""}).init("--check", "python -u app.py")
    project.drive(executor=project.edits({"app.py": flood}, {"app.py": ""}))
    brief = project.briefs("executor")[1]
    assert "The real cause" in brief and len(brief) < 12_000
    log = max(project.root.glob("loop-stack/*/steps/*.log"), key=lambda path: path.stat().st_size).read_text()
    assert log.startswith("First line") and "[... output cut ...]" in log and len(log) < 270_000


def test_a_check_that_cannot_start_blocks_a_patch_before_any_model_call(calc):
    calc.init("--check", "python -m no_such_runner")
    status = calc.next()
    assert (status["outcome"], status["calls"]) == ("blocked", 0)
    assert "No module named no_such_runner" in status["reason"]


@pytest.mark.slow
def test_a_tasks_narrowed_check_must_pass_while_the_loops_may_stay_red(calc):
    calc.init("--check", PYTEST)
    plan = [task(checks=[f"{PYTEST} test_calc.py::test_add"])]
    status = calc.drive(plan, executor=calc.edits({"notes.txt": ""}, {"calc.py": FIXED}))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 2)
    assert "test_calc.py::test_add` failed" in calc.briefs("executor")[1]


@pytest.mark.parametrize("own", ["true x", "make test clean", "true -k zero", "true ../other", "true /tmp", "false"])
def test_a_tasks_check_may_only_narrow_one_of_the_loops(project, own):
    project.write({"Makefile": "test:\n\ttrue\n"}).init("--check", "true", "--check", "make test")
    status = project.drive([task(checks=[own])], until="executor")
    assert status["outcome"] == (None if own == "true x" else "blocked")
    assert own == "true x" or "test paths or ids" in status["reason"]


@pytest.mark.parametrize(
    "check, said",
    [
        *((f"true {operator} true", "without a shell") for operator in ("&&", "|", ";", ">", "$(x)")),
        ("A=1 true", "env A=1 true"),
        ("true 'open", "Close its quotes"),
        ("sudo true", "`sudo`"),
        ("/bin/rm nothing", "`rm`"),
        ("env A=1 rm nothing", "`rm`"),
        ("sh -e -c 'true; rm nothing'", "`rm`"),
        ("git -C . reset --hard", "`git reset`"),
        ("git clean -n", "`git clean`"),
    ],
)
def test_a_check_that_needs_a_shell_or_does_harm_is_refused(project, check, said):
    assert said in project.run("init", "--goal", "Fix it", "--check", check, code=2).stderr
    assert not list(project.root.iterdir())


def test_quoted_operators_and_git_that_only_reads_are_accepted(project):
    checks = ["pytest -k 'a or b|c'", "git diff --exit-code"]
    assert project.init("--check", checks[0], "--check", checks[1])["checks"] == checks


SCRIPTS = '{"scripts": {"test": "jest", "lint": "eslint .", "dev": "vite"}}'


@pytest.mark.parametrize(
    "files, checks",
    [
        ({"package.json": "\ufeff" + SCRIPTS}, ["npm test", "npm run lint"]),
        ({"package.json": SCRIPTS, "pnpm-lock.yaml": ""}, ["pnpm test", "pnpm run lint"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, []),
        ({"pyproject.toml": "", "tests/test_a.py": ""}, ["python3 -m pytest"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", ".venv/bin/python": ""}, [".venv/bin/python -m pytest"]),
        (
            {"tests/test_a.py": "import unittest", ".venv/bin/python": ""},
            [".venv/bin/python -m unittest discover -s tests"],
        ),
        ({"Cargo.toml": "", "Makefile": "test:\n"}, ["cargo test --workspace --no-fail-fast"]),
        ({"go.mod": ""}, ["go build ./...", "go test ./..."]),
        ({"pom.xml": ""}, ["mvn --batch-mode --fail-at-end test"]),
        ({"settings.gradle.kts": "", "gradlew": "not executable"}, ["gradle --continue test"]),
        ({"Makefile": "test := 1\r\nall check: a\r\n"}, ["make check"]),
    ],
)
def test_checks_are_found_in_the_projects_own_files(project, files, checks):
    assert project.write(files).init()["checks"] == checks


@pytest.mark.parametrize("text", ["{", "[]", '{"scripts": 5}', "[" * 100_000], ids=len)
def test_a_broken_package_json_is_named(project, text):
    assert "package.json" in project.write({"package.json": text}).run("init", "--goal", "Fix it", code=2).stderr


@pytest.mark.parametrize(
    "output, expected",
    [
        ("Ran 6 tests in 0.001s\n\nFAILED (failures=1, errors=1, skipped=1)\n", Counts(3, 2, 1)),
        ("Ran 1 test in 0.001s\n\nFAILED (failures=7)\n", Counts(0, 1, 0)),
        ("# tests 4\n# pass 2\n# fail 1\n# cancelled 0\n# skipped 1\n# todo 0\n", Counts(2, 1, 1)),
        ("Test Suites: 1 failed, 1 total\nTests:       1 failed, 2 skipped, 3 passed, 6 total\n", Counts(3, 1, 2)),
        ("      Tests  1 failed | 3 passed (4)\n", Counts(3, 1, 0)),
        ("test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured\n" * 2, Counts(4, 0, 2)),
        ("\n  3 passing (8ms)\n  2 pending\n  1 failing\n", Counts(3, 1, 2)),
        (
            "[ERROR] Tests run: 6, Failures: 1, Errors: 1, Skipped: 1, Time elapsed: 0.1 s <<< FAILURE! - in CalcTest\n"
            "[ERROR] Tests run: 6, Failures: 1, Errors: 1, Skipped: 1\n",
            Counts(3, 2, 1),
        ),
        ("All checks passed!\n", None),
    ],
)
def test_counts_are_read_from_a_runners_summary(output, expected):
    assert summaries.count(output) == expected
