"""Per-test results from the real runners, with no set-up in the project."""

import json
import shlex
from typing import NamedTuple

import pytest
from real_runners import equip
from scripted import PYTEST, Project

from loop_engineer.checks.execute import run_check
from loop_engineer.checks.narrow import narrowed
from loop_engineer.engine.settings import Check
from loop_engineer.engine.types import Counts

pytestmark = pytest.mark.slow


class Sample(NamedTuple):
    """In each, one test starts a runner whose test fails."""

    program: str
    command: str
    files: dict
    expected: dict  # the message of the failure holds "boom"
    other: str  # a file whose one test passes
    broken: tuple  # what to write in its place, and what is then uncollected


INNER = {"inner/check.py": "def test_inner():\n    assert False\n"}
START_INNER = [*shlex.split(PYTEST), "inner/check.py"]
PYTHON_INNER = f"subprocess.run({START_INNER}).returncode == 1"
NODE_INNER = f"assert.equal(child.spawnSync('python', {START_INNER[1:]}, {{ env: process.env }}).status, 1)"
REQUIRES = "const assert = require('assert'), child = require('child_process')\n"
JS_TESTS = f"""describe('sums', () => {{
  it('good', () => {{}})
  it('good', () => {{}})
  it('bad', () => {{ throw new Error('boom') }})
  it.skip('later', () => {{}})
}})
it('nests', function () {{ this?.timeout?.(60000); {NODE_INNER} }})
"""
JS_EXPECTED = {
    "test/a.test.js::sums::good": "passed",
    "test/a.test.js::sums::good[2]": "passed",
    "test/a.test.js::sums::bad": "failed",
    "test/a.test.js::sums::later": "skipped",
    "test/a.test.js::nests": "passed",
    "test/b.test.js::other": "passed",
}


def javascript(program, command, head="", more="", expected=None):
    files = {"test/a.test.js": REQUIRES + head + JS_TESTS + more, "test/b.test.js": head + "it('other', () => {})\n"}
    broken = head + "require('./missing')\n", "test/b.test.js"
    return Sample(program, command, files, JS_EXPECTED | (expected or {}), "test/b.test.js", broken)


NODE_TEST = "const { describe, it, test, before } = require('node:test')\n"
GO_TEST = 'package {}\nimport "testing"\nfunc Test{}(t *testing.T) {{ {} }}\n'
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
SAMPLES = {
    "pytest": Sample(
        "pytest",
        PYTEST,
        {
            "test_a.py": f"""import subprocess, pytest
class TestSums:
    @pytest.mark.parametrize("n", [1, 2])
    def test_n(self, n):
        assert n == 1, "boom"
@pytest.mark.skip
def test_later(): pass
def test_parts(subtests):
    with subtests.test("one"):
        pytest.skip()
def test_nests():
    assert {PYTHON_INNER}
""",
            "sub/test_b.py": "def test_other(): pass\n",
        },
        {
            "test_a.py::TestSums::test_n[1]": "passed",
            "test_a.py::TestSums::test_n[2]": "failed",
            "test_a.py::test_later": "skipped",
            "test_a.py::test_parts": "passed",
            "test_a.py::test_nests": "passed",
            "sub/test_b.py::test_other": "passed",
        },
        "sub/test_b.py",
        ("import missing\n", "sub/test_b.py"),
    ),
    "unittest": Sample(
        "python",
        "python -m unittest discover -s tests",
        {
            "tests/test_a.py": f"""import subprocess, unittest
class Sums(unittest.TestCase):
    def test_parts(self):
        with self.subTest(n=1):
            self.skipTest("later")
    def test_nests(self):
        assert {PYTHON_INNER}
        unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))
class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("boom")
    def test_bad(self): pass
""",
            "tests/test_b.py": "import unittest\nclass T(unittest.TestCase):\n    def test_other(self): pass\n",
        },
        {
            "tests/test_a.py::Sums::test_parts": "passed",
            "tests/test_a.py::Sums::test_parts[n=1]": "skipped",
            "tests/test_a.py::Sums::test_nests": "passed",
            "tests/test_a.py::Unready::test_bad": "failed",
            "tests/test_b.py::T::test_other": "passed",
        },
        "tests/test_b.py",
        (")(\n", "tests/test_b.py"),
    ),
    "node": javascript(
        "node",
        "node --test --test-reporter=dot",
        NODE_TEST,
        "test('parts', t => t.test('one', { skip: true }))\n",
        {"test/a.test.js::parts": "passed", "test/a.test.js::parts[one]": "skipped"},
    ),
    "jest": javascript("jest", "jest -i --json"),
    "vitest": javascript("vitest", "vitest run --globals --no-cache --testTimeout=60000 --reporter=dot"),
    "mocha": javascript("mocha", "mocha -R dot test/*.js"),
    "go": Sample(
        "go",
        "go test -vet=off ./...",
        {
            "go.mod": "module example.invalid/calc\ngo 1.20\n",
            "a_test.go": f"""package calc
import ("os/exec"; "testing")
func TestBad(t *testing.T) {{ t.Fatal("boom") }}
func TestParts(t *testing.T) {{ t.Run("token=abc123def", func(t *testing.T) {{ t.Skip() }}) }}
func TestNests(t *testing.T) {{
    if exec.Command({json.dumps(START_INNER)[1:-1]}).Run() == nil {{ t.Fail() }}
    for i := 0; i < 3000; i++ {{ t.Logf("%100d", i) }}
}}
""",
            "sub/b_test.go": GO_TEST.format("sub", "Other", ""),
        },
        {
            "a_test.go::TestBad": "failed",
            "a_test.go::TestParts": "passed",
            "a_test.go::TestParts[token=abc123def]": "skipped",
            "a_test.go::TestNests": "passed",
            "sub/b_test.go::TestOther": "passed",
        },
        "sub/b_test.go",
        (GO_TEST.format("sub", "Other", "missing()"), "sub"),
    ),
    "cargo": Sample(
        "cargo",
        "cargo test -q",
        {
            "Cargo.toml": CRATE.format("calc"),
            "src/lib.rs": "/// ```\n/// calc::add();\n/// ```\npub fn add() {}\nmod sums;\n",
            "src/sums.rs": """#[cfg(test)] mod tests {
    #[test] fn bad() { panic!("boom") }
    #[test] #[ignore] fn later() {}
    #[test] fn nests() {
        let inner = "echo; echo running 1 test; echo test inner ... FAILED; \\
            echo 'test result: FAILED. 0 passed; 1 failed; 0 ignored'";
        std::process::Command::new("sh").args(["-c", inner]).status().unwrap();
    }
}
""",
            "tests/b.rs": "#[test] fn other() {}\n",
        },
        {
            "src/sums.rs::tests::bad": "failed",
            "src/sums.rs::tests::later": "skipped",
            "src/sums.rs::tests::nests": "passed",
            "src/lib.rs::add[doc]": "passed",
            "tests/b.rs::other": "passed",
        },
        "tests/b.rs",
        ("#[test] fn other() { missing() }\n", "tests/b.rs"),
    ),
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve() / "my project", tmp_path.resolve() / "home")
    (tmp_path / "temporary files").mkdir()
    project.env["TMPDIR"] = str(tmp_path / "temporary files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", project.env["TMPDIR"])
        yield project


def run(project, check):
    return run_check(Check(check) if isinstance(check, str) else check, project.root, 120, project.env, lambda: False)


def statuses(result):
    assert result.cases is not None, result.output
    return {name: case.status for name, case in result.cases.items()}


def scripts(command):
    return {
        "package.json": json.dumps({"scripts": {"test": command}}),
        "Makefile": f".PHONY: test\ntest:\n\t{command}\n",
    }


def listing(project):
    return {path for path in project.root.rglob("*") if not {"target", "Cargo.lock"} & set(path.parts)}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_runner_gives_the_same_results_directly_under_a_script_under_make_and_narrowed(project, name):
    sample = SAMPLES[name]
    manager = {"mocha": "pnpm", "node": "yarn"}.get(name, "npm")
    equip(project, sample.program, manager, "make").write({**INNER, **sample.files, **scripts(sample.command)})
    before = listing(project)
    for command in (sample.command, f"{manager} test", "make test"):
        result = run(project, command)
        assert (statuses(result), result.run.status) == (sample.expected, "failed"), result.output
        for test, case in result.cases.items():
            assert case.file == test.split("::")[0]
            assert ("boom" in case.message) == (case.status == "failed")
    assert listing(project) == before

    check = narrowed(Check(f"{manager} test" if "js" in sample.other else sample.command), project.root, [sample.other])
    result = run(project, check)
    assert statuses(result) == {test: "passed" for test in sample.expected if test.startswith(sample.other)}
    assert result.run.status == "passed"

    text, file = sample.broken
    result = run(project.write({sample.other: text}), check)
    assert (statuses(result), result.run.status) == ({file: "uncollected"}, "failed"), result.output
    assert result.cases[file].file == file
    assert result.cases[file].message and str(project.root) not in result.cases[file].message


GREEN = {"test_a.py": "def test_a(): pass\n"}
NESTING = {
    **INNER,
    "test_a.py": f"import subprocess, time\ndef test_a():\n    assert {PYTHON_INNER}\n    time.sleep(0.2)\n",
}


@pytest.mark.parametrize(
    "recipe, files",
    [
        (f"{PYTEST} --junitxml=out.xml && grep -q testcase out.xml", GREEN),
        (f"{PYTEST} && test -f out.xml", {**GREEN, "pytest.ini": "[pytest]\naddopts = --junitxml=out.xml\n"}),
        (f"{PYTEST} -p no:junitxml", GREEN),
        (f"{PYTEST} -p xdist -n 1", NESTING),
        (f"PYTHONPATH=src {PYTEST}", NESTING),
        (f"PYTHONPATH=src {PYTEST} -p no:junitxml && {PYTEST}", GREEN),
        (f"{PYTEST} --no-such-option || {PYTEST} --version && {PYTEST}", GREEN),
        (f"{PYTEST}\nexport PYTHONPATH ?= src", {"src/calc.py": "", "test_a.py": "def test_a(): import calc\n"}),
        ("PYTHONPATH=src:$$PYTHONPATH pytest", {"calc.py": "", "t/x": "", **GREEN, "t/conftest.py": "import calc"}),
    ],
)
def test_pytest_is_read_whatever_its_own_options(project, recipe, files):
    result = run(project.write({**files, **scripts(recipe)}), "make test")
    assert (result.run.status, statuses(result)) == ("passed", {"test_a.py::test_a": "passed"}), result.output


def test_the_projects_own_variables_and_sitecustomize_hold_and_a_test_sees_none_of_ours(project):
    own = {"PYTHONPATH": str(project.root / "site"), "NODE_OPTIONS": "--require ./own.js", "PATH": project.env["PATH"]}
    equip(project, "node").env.update(own)
    files = {
        "site/sitecustomize.py": "OWN = True\n",
        "own.js": "global.own = true\n",
        "test_a.py": f"import os, sitecustomize\ndef test_a():\n    assert sitecustomize.OWN\n"
        f"    assert {own}.items() <= os.environ.items() and 'PYTEST_ADDOPTS' not in os.environ\n",
        "a.test.js": NODE_TEST + "it('a', () => require('assert').ok(own))\n",
        "b.test.js": NODE_TEST + "it('b', () => {})\n",
    }
    result = run(project.write(files | scripts(f"{PYTEST} && node --test a.test.js && node --test b.test.js")), "make")
    assert (result.run.status, result.run.counts) == ("passed", Counts(3, 0, 0)), result.output


@pytest.mark.parametrize("files", [{}, {"pytest.ini": ""}], ids=["own root", "root above"])
@pytest.mark.parametrize("command", [PYTEST, PYTEST.replace("-m", "-I -m")], ids=["hook", "JUnit"])
def test_a_check_in_a_subfolder_names_its_tests_from_the_project(project, files, command):
    result = run(project.write({"my api/test_a.py": GREEN["test_a.py"], **files}), Check(command, cwd="my api"))
    assert result.run.command == f"cd 'my api' && {command}"
    assert result.cases == {"my api/test_a.py::test_a": ("passed", "my api/test_a.py", "")}


EXITS = "it('first', () => {})\nit('exits', () => process.exit(0))\n"


@pytest.mark.parametrize(
    "command, files",
    [
        (PYTEST, {"conftest.py": "import os\nos._exit(0)\n", **GREEN}),
        (PYTEST, {"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\n"}),
        ("python -m unittest", {"test_a.py": "import os\nos._exit(0)\n"}),
        ("node --test", {"a.test.js": NODE_TEST + EXITS, "b.test.js": NODE_TEST + "it('b', () => {})\n"}),
        ("node --test", {"a.test.js": "process.exit(0)\n" + NODE_TEST}),
        ("jest -i", {"a.test.js": EXITS}),
        ("mocha", {"test/a.js": "process.exit(0)\n"}),
        ("go test", {"go.mod": "module calc\n", "a_test.go": GO_TEST.format("calc", "A", "t.Skip()")}),
        (
            "cargo test --lib",
            {"Cargo.toml": CRATE.format("a"), "src/lib.rs": "#[test] fn a() { std::process::exit(0) }"},
        ),
    ],
)
def test_a_runner_that_ends_early_or_skips_everything_ran_no_test(project, command, files):
    result = run(equip(project, command.split()[0]).write(files | scripts(command)), "make test")
    assert result.run.status == "ran no test", result.output


@pytest.mark.parametrize(
    "command, files",
    [
        (PYTEST, {**GREEN, "conftest.py": "import os\ndef pytest_unconfigure(): os._exit(0)\n"}),
        (
            "jest --globalTeardown ./end.js",
            {"a.test.js": "it('a', () => {})\n", "end.js": "module.exports = () => process.exit(0)\n"},
        ),
        ("mocha", {"test/a.js": "it('a', () => {})\nafter(() => process.exit(0))\n"}),
    ],
)
def test_a_runner_that_is_ended_after_its_last_test_passed(project, command, files):
    result = run(equip(project, command.split()[0]).write(files | scripts(command)), command)
    assert (result.run.status, result.run.counts) == ("passed", Counts(1, 0, 0)), result.output


def test_gos_other_commands_its_flags_and_what_a_script_reads_from_it_are_unchanged(project):
    equip(project, "go").env["GOFLAGS"] = "-tags=extra"
    recipe = 'go build ./... && test "$$(go list ./...)" = calc && go test -vet=off | grep -qx PASS && go test ./...'
    files = {"a.go": "package calc\n", "a_test.go": "//go:build extra\n\n" + GO_TEST.format("calc", "A", 't.Log("x")')}
    result = run(project.write({"go.mod": "module calc\n", **files, **scripts(f"@{recipe}")}), "make test")
    assert (result.run.status, statuses(result)) == ("passed", {"a_test.go::TestA": "passed"})
    assert result.output.startswith("ok  \tcalc\t") and result.output.count("\n") == 1


def test_a_reporter_in_vitests_configuration_still_writes_its_file(project):
    config = "export default { test: { globals: true, reporters: [['junit', { outputFile: 'out.xml' }]] } }\n"
    files = {"vitest.config.mjs": config, "a.test.js": "it('a', () => {})\n"}
    result = run(equip(project, "vitest").write(files), "vitest")
    assert statuses(result) == {"a.test.js::a": "passed"}
    assert "<testcase" in project.read("out.xml")


@pytest.mark.slow
def test_an_edit_in_a_file_that_no_check_runs_is_not_said_to_pass_and_shows_where_it_differs(project):
    filler = ", ".join(f"option{n}: 0" for n in range(15))
    typed = "expect(f({{ " + filler + " }})).type.toBe<{}>()\n"
    project.write({"test/f.test.js": "require('node:test')('f', () => {})\n", "test/f.tst.ts": typed.format("string")})
    project.commit_all().init("--check", "node --test test/f.test.js")
    edits = {"test/f.tst.ts": typed.format("any"), "f.js": ""}
    declared = {"summary": "So.", "status": "done", "files": [*edits], "test_changes": [{"test": "test", "why": "So."}]}
    ruling = {"summary": "So.", "verdict": "pass", "evidence": ["Saw it."], "tests_verdict": "justified"}
    assert (
        project.drive(executor=lambda step: project.write(edits) and declared, verifier=ruling)["outcome"] == "reviewed"
    )
    (change,) = project.report()["test_changes"]
    assert change["old_form"] is None and "toBe<string>" in change["what"] and "toBe<any>" in change["what"]
