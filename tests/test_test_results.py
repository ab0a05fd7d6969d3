"""Reading runners' output into cases and counts, and narrowing a check to some files."""

import json

import msgspec
import pytest

from loop_engineer.checks import junit, recordings, summaries
from loop_engineer.checks.cargo import CargoTest
from loop_engineer.checks.cases import Case, Cases
from loop_engineer.checks.execute import run_check
from loop_engineer.checks.go import GoTest
from loop_engineer.checks.narrow import narrowed
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import Counts


def test_a_case_stored_without_a_message_still_loads():
    assert msgspec.json.decode(b'{"a": ["failed", "a.py"]}', type=Cases) == {"a": Case("failed", "a.py", "")}


@pytest.mark.parametrize("check", [Check("true", cwd="gone"), Check("no-such-program"), Check("./go test")])
def test_a_missing_folder_or_program_could_not_start(project, check):
    run = run_check(check, project.root, 10, project.env, lambda: False).run
    assert (run.command, run.status) == (check.label, "could not start")


def test_a_message_is_one_short_line_without_the_projects_path_or_a_secret_and_an_id_is_not_redacted(tmp_path):
    failure = f"\n\x1b[31m{tmp_path}/a.js has password='hunter22' {'x' * 300}\nmore"
    (tmp_path / "1-a.json").write_text(json.dumps([[f"{tmp_path}/a.js", "password='hunter22'", "failed", failure]]))
    [(name, case)] = recordings.read(tmp_path, tmp_path).cases.items()
    assert name == "a.js::password='hunter22'"
    assert case.message.startswith("a.js has password='[REDACTED]' x") and len(case.message) == 200


@pytest.mark.parametrize(
    "element, name, case",
    [
        ('classname="t.a.C" name="x[1]" file="t/a.py">', "api/t/a.py::C::x[1]", ("passed", "api/t/a.py", "")),
        ('classname="C" name="x"><failure message="no&#10;more"/>', "C::x", ("failed", "", "no")),
        (
            'name="a" file="a.py"><error message="collection failure">a.py:1\nE   ImportError: b</error>',
            "api/a.py",
            ("uncollected", "api/a.py", "ImportError: b"),
        ),
    ],
)
def test_junit_cases_are_named_from_the_project(tmp_path, element, name, case):
    (tmp_path / "r.xml").write_text(f"<testsuite><testcase {element}</testcase></testsuite>")
    assert junit.read([tmp_path / "r.xml"], tmp_path, "api") == {name: case}


@pytest.mark.parametrize(
    "command, piped, becomes",
    [
        ("go test ./...", False, "go test -json -count=1 ./..."),
        ("go test -C sub -json -count 3", True, "go test -C sub -json -count 3"),
        ("go test ./...", True, None),
        ("go test -c", False, None),
        ("go test -bench=. ./...", False, None),
        ("go vet test", False, None),
        ("cargo +x test -q -- a", False, "cargo +x test --message-format=json-render-diagnostics --no-fail-fast -- a"),
        ("cargo test --no-fail-fast", True, "cargo test --message-format=json-render-diagnostics --no-fail-fast"),
        ("cargo test -q", True, None),
        ("cargo test --no-run", False, None),
        ("cargo test --message-format=json", False, None),
        ("cargo nextest run", False, None),
        ("cargo", False, None),
    ],
)
def test_only_a_test_run_whose_output_nobody_depends_on_gains_options(command, piped, becomes):
    argv = command.split()
    reader = GoTest.of(argv, "", piped=piped) if argv[0] == "go" else CargoTest.of(argv, piped=piped)
    assert (reader and " ".join(reader.argv)) == becomes


def event(action, test="", **more):
    return json.dumps({"Action": action, "Package": "m/sub", "Test": test, **more}) + "\n"


@pytest.mark.parametrize(
    "lines, rows",
    [
        (["FAIL\tm/sub [build failed]\n"], [("/p/sub", "", "uncollected", "")]),
        ([event("output", Output="panic: x\n"), event("fail")], [("/p/sub", "", "uncollected", "panic: x")]),
        ([event("run", "TestHangs"), event("fail")], [("/p/sub", "TestHangs", "failed", "")]),
        ([event(action, "TestA") for action in ("run", "fail", "run", "pass")], [("/p/sub", "TestA", "failed", "")]),
        ([event("skip")], []),
        (["go: no main module\n", "[]\n"], None),
    ],
    ids=["before Go 1.24", "panic in init", "timeout", "-count=2", "no test files", "no events"],
)
def test_gos_events_are_read(lines, rows):
    reader = GoTest.of(["go", "test"], "", piped=False)
    for line in lines:
        reader.read(line)
    assert reader.rows(lambda argv: "m /p\n") == rows


RESULT = "test result: ok. {} passed; {} failed; 0 ignored; 0 measured\n"
BINARY = "     Running tests/it.rs (target/debug/deps/it-0123456789abcdef)\n"


@pytest.mark.parametrize(
    "output, rows",
    [
        (
            f"{BINARY}running 2 tests\ntest a ... noise\nok\ntest b - should panic ... noise\nFAILED\n"
            f"failures:\n    b\n\n{RESULT.format(1, 1)}",
            [("/p/tests/it.rs", "a", "passed"), ("/p/tests/it.rs", "b", "failed")],
        ),
        (
            "   Doc-tests my_calc\nrunning 1 test\ntest src/lib.rs - add (line 9) - compile fail ... ok\n"
            f"{RESULT.format(1, 0)}running 1 test\ntest src/lib.rs - (line 1) ... ok\n{RESULT.format(1, 0)}",
            [("/p/src/lib.rs", "[doc]", "passed"), ("/p/src/lib.rs", "add[doc]", "passed")],
        ),
        ("error: could not compile `my-calc` (lib test) due to 1 previous error\n", [("/p", "", "uncollected")]),
        (f"{BINARY}running 2 tests\ntest a ... ok\n{RESULT.format(2, 0)}", None),
        (f"{BINARY}a harness of its own\n", None),
    ],
    ids=["--nocapture", "doc-tests", "no build", "does not add up", "harness = false"],
)
def test_cargos_output_is_read(output, rows):
    reader = CargoTest.of(["cargo", "test"], piped=False)
    for program, target in (
        ("/t/it-0123456789abcdef", {"src_path": "/p/tests/it.rs"}),
        (None, {"name": "my-calc", "doctest": True}),
    ):
        artifact = {"reason": "compiler-artifact", "executable": program, "target": target}
        assert reader.read(json.dumps(artifact)) == (1, "")
    for line in output.splitlines(True):
        assert reader.read(line) == (1, line)
    package = {"name": "my-calc", "manifest_path": "/p/Cargo.toml", "targets": []}
    found = reader.rows(lambda argv: json.dumps({"workspace_root": "/p", "packages": [package]}))
    assert (found and [row[:3] for row in found]) == rows


SUMMARIES = {
    "pytest": "==== 1 failed, 3 passed, 1 skipped, 1 xfailed, 4 warnings in 0.12s ====",
    "PHPUnit": "FAILURES!\nTests: 6, Assertions: 9, Failures: 1, Skipped: 1, Incomplete: 1.",
    "Pest": "  Tests:    1 failed, 2 skipped, 3 passed (9 assertions)",
    "RSpec": "6 examples, 1 failure, 2 pending",
    "minitest": "6 runs, 9 assertions, 0 failures, 1 errors, 2 skips",
    "ExUnit": "1 doctest, 5 tests, 1 failure, 1 excluded, 1 skipped",
    "dotnet": "Failed!  - Failed:     1, Passed:     3, Skipped:     2, Total:     6, Duration: 5 ms - A.dll (net8.0)",
    "dotnet 9": "Test summary: total: 6, failed: 1, succeeded: 3, skipped: 2, duration: 0.8s",
    "swift": "".join(
        f"Test Suite '{name}' failed at 2026-01-01.\n\t Executed 6 tests, with 2 tests skipped and 1 failure (0 u)\n"
        for name in ("CalcTests", "All tests")
    ),
    "deno": "FAILED | 3 passed (4 steps) | 1 failed | 2 ignored (12ms)",
    "dart": "00:01 +2 ~2 -1: adds\n00:01 +3 ~2 -1: Some tests failed.",
    "bun": " 3 pass\n 2 skip\n 1 fail\n 9 expect() calls\nRan 6 tests across 2 files. [12.00ms]",
    "AVA": "  ─\n\n  3 tests passed\n  1 test failed\n  1 test skipped\n  1 test todo",
    "TAP": "1..6\nok 1 - a\nok 2\n    ok 1 - inner\nok 3 c\nnot ok 4\nok 5 # SKIP\nnot ok 6 # TODO\n# pass 4\n# fail 2",
}


@pytest.mark.parametrize(
    "output, counts",
    [
        *(pytest.param(text, Counts(3, 1, 2), id=name) for name, text in SUMMARIES.items()),
        ("75% tests passed, 1 tests failed out of 4", Counts(3, 1, 0)),
        ("OK (3 tests, 9 assertions)", Counts(3, 0, 0)),
        ("✔ Test run with 3 tests in 1 suite passed after 0.001 seconds.", Counts(3, 0, 0)),
        ("ok 1 - suite\n1..1\n# tests 2\n# pass 2\n# fail 0\n# duration_ms 4", Counts(2, 0, 0)),
    ],
)
def test_a_summary_shows_that_tests_ran_and_how_many(output, counts):
    assert summaries.ran_some(output + "\n")
    assert summaries.count(output + "\n") == counts


@pytest.mark.parametrize(
    "output",
    ["No tests were found!!!", "No tests executed!", "0 examples, 0 failures", "1..0", "ok | 0 passed | 0 failed"],
)
def test_a_summary_of_no_tests_is_no_pass(project, output):
    project.write({"out": output + "\n"})
    assert run_check(Check("cat out"), project.root, 10, project.env, lambda: False).run.status == "ran no test"


def script(text, **more):
    return {"package.json": json.dumps({"scripts": {"test": text, **more}})}


CRATE = {"Cargo.toml": '[package]\nname = "a"\n', "src/lib.rs": ""}
WORKSPACE = {"Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n', "crates/b/Cargo.toml": '[package]\nname = "b"\n'}


@pytest.mark.parametrize(
    "command, file, others, expected",
    [
        ("uv run pytest -q -k a tests", "tests/test_a.py", {}, "uv run pytest -q -k a tests/test_a.py"),
        ("'my env/python3' -m pytest", "test_a.py", {}, "'my env/python3' -m pytest test_a.py"),
        ("pytest tests/unit", "tests/test_a.py", {}, None),
        ("pytest --unknown tests", "tests/test_a.py", {}, None),
        ("pytest", "tests/conftest.py", {}, None),
        ("pytest", "sub/test_a.py", {"sub/pytest.ini": ""}, None),
        ("pytest", "test_a.py", {"tox.ini": "addopts = --cov --cov-fail-under=90"}, None),
        ("python -m unittest discover t", "t/test_a.py", {}, "python -m unittest discover t -k '*test_a.*'"),
        ("python -m unittest -k a", "test_a.py", {}, None),
        ("node --test 'src/**/*.spec.js'", "src/a.spec.js", {}, "node --test src/a.spec.js"),
        ("node --test", "src/a.js", {}, None),
        ("node run.js", "a.test.js", {}, None),
        ("npx jest --ci", "a.test.js", {}, "npx jest --ci --runTestsByPath a.test.js"),
        ("npm test", "a.test.js", script("jest"), "npm test -- --runTestsByPath a.test.js"),
        ("pnpm run test", "a.test.ts", script("TZ=UTC vitest run"), "pnpm run test a.test.ts"),
        ("npm test", "test/a.js", script("mocha -R dot test"), "mocha -R dot test/a.js"),
        (
            "npm test",
            "test/a.js",
            {**script("mocha test"), "node_modules/.bin/mocha": ""},
            "npm exec --no -- mocha test/a.js",
        ),
        ("npm test", "test/a.js", script("mocha test", pretest="tsc"), None),
        ("yarn test", "a.test.js", script("jest && eslint ."), None),
        ("mocha", "test/a.js", {"test/setup.js": "before(() => {})"}, None),
        ("jest", "a.test.js", {"jest.config.js": "coverageThreshold"}, None),
        ("go test -race -tags x ./...", "sub/a_test.go", {}, "go test -race -tags x ./sub"),
        ("go test ./...", "a_test.go", {}, "go test ."),
        ("go test ./...", "sub/a_test.go", {"sub/go.mod": ""}, None),
        ("go test ./cmd/...", "sub/a_test.go", {}, None),
        ("cargo test", "tests/it.rs", CRATE, "cargo test --test it"),
        ("cargo test", "src/a.rs", CRATE, "cargo test --bins --lib"),
        ("cargo test", "src/a.rs", {**CRATE, "src/a.rs": "/// ```"}, None),
        ("cargo test", "tests/common/mod.rs", CRATE, None),
        ("cargo test --workspace", "crates/b/tests/it.rs", WORKSPACE, "cargo test --test it -p b"),
        ("make test", "test_a.py", {}, None),
    ],
)
def test_a_check_is_narrowed_only_where_that_is_safe(project, command, file, others, expected):
    project.write({f"api/{name}": text for name, text in {file: "", **others}.items()})
    check = narrowed(Check(command, cwd="api"), project.root, [f"api/{file}"])
    assert check == (expected and Check(expected, cwd="api"))


@pytest.mark.parametrize("files", [[], ["web/test_a.py"]])
def test_a_check_is_not_narrowed_to_nothing_or_to_files_outside_its_folder(project, files):
    assert narrowed(Check("pytest", cwd="api"), project.root, files) is None
