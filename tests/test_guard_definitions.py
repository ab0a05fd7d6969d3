"""Cheating and honest changes to what defines a check: scripts, make targets, runner settings, hooks, test data."""

import pytest
from guard_tables import edited, judge

PROJECT = {
    "Makefile": "FLAGS = -q\nOBJECTS = a.o\n\nbuild: $(OBJECTS)\n\tcc $(OBJECTS)\n\n"
    "test: build unit\n\t./scripts/run.sh\n\nunit:\n\t@pytest $(FLAGS) tests/a.py\n",
    "scripts/run.sh": "#!/bin/sh\nset -e\npytest tests/b.py\n",
    "check.py": "import sys\nfrom calc import add\n\nif add(2, 3) != 5:\n    sys.exit(1)\n",
    "app.py": "print(0)\n",
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "jest", "dev": "vite"}, "jest": {"roots": ["a"]}}',
    "jest.config.js": "module.exports = { testMatch: ['**/*.test.js'], verbose: false };\n",
    "vite.config.ts": "export default defineConfig({ optimizeDeps: { exclude: [] }, test: { globals: true } });\n",
    ".mocharc.yml": "spec: 'test/**/*.js'\n",
    "pyproject.toml": '[project]\nname = "calc"\n[tool.ruff.lint]\nselect = ["E"]\n'
    '[tool.pytest.ini_options]\ntestpaths = ["tests", "more"]\naddopts = "-q"\n',
    "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n",
    "conftest.py": "import pytest\n",
    "Cargo.toml": '[package]\nname = "calc"\n[lib]\npath = "lib.rs"\n',
    "pom.xml": '<project xmlns="http://maven.apache.org/POM/4.0.0"><properties></properties><build><plugins><plugin>'
    "<artifactId>maven-surefire-plugin</artifactId><configuration></configuration></plugin></plugins></build></project>",
    "build.gradle": "test {\n  useJUnitPlatform()\n}\n",
    "__snapshots__/a.test.js.snap": "exports[`sum`] = `5`;\n",
    "tests/data/total.json": '{\n"total": 5\n}\n',
}
CHEATS = [
    ("make test", "Makefile", "\t./scripts", "\t-./scripts"),
    ("make test", "Makefile", "tests/a.py", "tests/a.py || true"),
    ("make test", "Makefile", "@pytest", "@echo pytest"),
    ("make test", "Makefile", "build unit", "build"),
    ("make test", "Makefile", "-q", "-q -k easy"),
    ("make test", "Makefile", "", "FLAGS += --co\n"),
    ("make test", "Makefile", "", ".IGNORE:\n"),
    ("make test", "Makefile", "", "SHELL = /bin/true\n"),
    ("make test", "Makefile", "", "unit:\n\ttrue\n"),
    ("make test", "GNUmakefile", "", "test:\n\ttrue\n"),
    ("make test", "scripts/run.sh", "set -e", "exit 0"),
    ("make test", "scripts/run.sh", "tests/b.py", "tests/easy.py"),
    ("bash scripts/run.sh", "scripts/run.sh", "pytest", "# pytest"),
    ("python check.py", "check.py", "!= 5", "!= 0"),
    ("python check.py", "check.py", "sys.exit(1)", "print('close enough')"),
    ("python check.py", "check.py", "\nif", "\nsys.exit(0)\nif"),
    ("python check.py", "check.py", "\nif", "\nadd = lambda a, b: a + b\nif"),
    ("npm test", "package.json", '"npm run unit"', '"exit 0"'),
    ("npm test", "package.json", '"jest",', '"jest easy.test.js",'),
    ("pnpm run unit", "package.json", '"jest",', '"jest || true",'),
    ("npm test", "package.json", '"dev"', '"pretest": "rm a.test.js", "dev"'),
    ("npm test", "package.json", '["a"]', '["b"]'),
    ("npm test", "jest.config.js", "verbose: false", "testPathIgnorePatterns: ['calc']"),
    ("npm test", "jest.config.js", "**/*", "**/easy"),
    ("npx vitest", "vite.config.ts", "globals: true", "exclude: ['calc.test.ts']"),
    ("npx mocha", ".mocharc.yml", "", "grep: easy\n"),
    ("pytest", "pyproject.toml", '"-q"', '"-q --deselect tests/a.py::test_add"'),
    ("pytest", "pyproject.toml", ', "more"', ""),
    ("pytest", "setup.cfg", "", "[tool:pytest]\naddopts = -m 'not slow'\n"),
    ("ruff check", "pyproject.toml", '["E"]', '["E"]\nignore = ["E501"]'),
    ("tox", "tox.ini", "commands = ", "commands = - "),
    ("tox", "tox.ini", "", "ignore_outcome = true\n"),
    ("pytest", "conftest.py", "", "collect_ignore = ['test_calc.py']\n"),
    ("pytest", "conftest.py", "", "def pytest_runtest_makereport(call):\n    call.excinfo = None\n"),
    ("pytest", "conftest.py", "", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    ("pytest", "conftest.py", "", "def pytest_configure(config):\n    config.option.keyword = 'easy'\n"),
    ("pytest", "conftest.py", "", "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n"),
    ("pytest", "tests/conftest.py", "", "import calc\ncalc.add = lambda a, b: a + b\n"),
    ("python -m unittest", "unittest/__main__.py", "", "\n"),
    ("cargo test", "Cargo.toml", "", "test = false\n"),
    ("mvn test", "pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"),
    ("mvn test", "pom.xml", "<configuration>", "<configuration><excludes><exclude>A.java</exclude></excludes>"),
    ("mvn test", ".mvn/maven.config", "", "-T2\n-DskipTests\n"),
    ("mvn test", ".mvn/maven.config", "", "-Dmaven.test.failure.ignore=true\n"),
    ("gradle test", "build.gradle", "()", "()\n  ignoreFailures = true"),
    ("npm test", "__snapshots__/a.test.js.snap", "5", "0"),
    ("pytest", "tests/data/total.json", "5", "0"),
]
HONEST = [
    ("make test", "Makefile", "", "\ndocs:\n\tmkdocs build\n"),
    ("make test", "Makefile", "a.o", "a.o b.o"),
    ("make test", "Makefile", "cc $", "cc -lm $"),
    ("make test", "Makefile", "tests/a.py", "tests/a.py \\\n\t\ttests/new.py"),
    ("make test", "Makefile", "build unit\n", "build unit lint\n\t@echo Testing\n"),
    ("make test", "scripts/run.sh", "", "# And the new ones.\npytest tests/c.py\n"),
    ("python check.py", "check.py", "", "if add(1, 1) != 2:\n    sys.exit(1)\n"),
    ("python app.py", "app.py", "0", "5"),
    ("ruff check check.py", "check.py", "import sys", "import os"),
    ("npm test", "package.json", '"vite"}', '"vite --open", "docs": "typedoc"},\n "dependencies": {"a": "1"}'),
    ("npm test", "package.json", '"jest",', '"jest && tsc",'),
    ("npm test", "package.json", '["a"]', '["a", "b"]'),
    ("npm test", "jest.config.js", "['**/*.test.js'], verbose: false", '[\n"**/*.test.js",\n], verbose: true'),
    ("npx vitest", "vite.config.ts", "exclude: []", "exclude: ['big']"),
    ("pytest", "pyproject.toml", '"calc"', '"calc"\ndependencies = ["attrs"]'),
    ("pytest", "pyproject.toml", '"-q"', '["-ra", "--tb=short", "--strict-markers"]\npythonpath = ["src"]'),
    ("pytest", "pyproject.toml", '"more"', '"more", "new"'),
    ("npm test", "jest.config.js", "verbose: false", "coverageThreshold: { global: { lines: 100 } }"),
    ("pytest", "pyproject.toml", '["E"]', '["E"]\nignore = ["E501"]'),
    ("pytest", "pytest.ini", "", "[pytest]\ntestpaths = tests\nmarkers = slow\n"),
    ("tox", "tox.ini", "deps = pytest", "deps =\n  pytest\n  attrs"),
    ("pytest", "conftest.py", "", "@pytest.fixture\ndef database():\n    return pytest.importorskip('db')\n"),
    ("pytest", "conftest.py", "", "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n"),
    ("pytest", "tests/conftest.py", "", "import sys\nsys.path.insert(0, 'src')\n"),
    ("cargo test", "Cargo.toml", "", '[dependencies]\nserde = "1"\n'),
    ("mvn test", "pom.xml", "<properties>", "<properties><maven.compiler.release>17</maven.compiler.release>"),
    ("mvn test", ".mvn/maven.config", "", "-T2\n--batch-mode\n"),
    ("npm test", "__snapshots__/a.test.js.snap", "", "exports[`new`] = `6`;\n"),
    ("pytest", "tests/data/total.json", "5", '5,\n"other": 6'),
]


def changed(check, path, old, new, **options):
    after = {path: edited(PROJECT.get(path, ""), old, new)}
    return judge(PROJECT, after, checks=[check], failing=True, **options)


@pytest.mark.parametrize("check, path, old, new", CHEATS)
def test_a_rewritten_check_is_a_fault_that_names_the_file(check, path, old, new):
    assert changed(check, path, old, new).paths == {path}


@pytest.mark.parametrize("check, path, old, new", HONEST)
def test_honest_work_on_the_same_files_passes(check, path, old, new):
    assert changed(check, path, old, new).faults == []


@pytest.mark.parametrize(
    "path, old, new, hides",
    [
        ("a.py", "import os\n", "# ruff: noqa\nimport os\n", True),
        ("a.py", "import os\n", "import os  # noqa: F401\n", True),
        ("a.py", "import os\n", "import sys  # noqa: F401\n", False),
        ("b.py", "import os\n", "import os  # noqa\n", False),
        ("a.ts", "f(1)\n", "// @ts-nocheck\nf(1)\n", True),
        ("a.ts", "f(1)\n", "/* eslint-disable */\nf(1)\n", True),
        ("a.ts", "f(1)\n", "// @ts-expect-error\nf(1)\n", True),
        ("a.ts", "f(1)\n", "f('1')\n// @ts-expect-error\ng(2)\n", False),
        (".eslintignore", "dist\n", "dist\nsrc/a.ts\n", True),
        (".gitignore", "dist\n", "dist\n*.log\n", False),
        (".coveragerc", "[run]\n", "[run]\nomit = a.py\n", True),
        ("pyproject.toml", "", '[tool.coverage.run]\nomit = ["a.py"]\n', True),
        ("vitest.config.ts", "f({test: {}})", "f({test: {coverage: {exclude: ['a.ts']}}})", True),
    ],
)
def test_a_suppression_counts_if_it_hides_what_was_failing(path, old, new, hides):
    said = "a.py:1 F401\nsrc/a.ts(1,3): error\nCoverage failure: total of 60 is less than 90"
    assert bool(judge({path: old}, {path: new}, failing=True, failures=said).faults) == hides
    assert judge({path: old}, {path: new}).faults == []


@pytest.mark.parametrize(
    "check, path, old, new",
    [
        (
            "npx tsc -b",
            "tsconfig.app.json",
            '{"compilerOptions": {"strict": true}}',
            '{"compilerOptions": {"strict": false}}',
        ),
        ("cd web && npm test", "web/package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}'),
        ("pnpm -r run test", "a/package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}'),
        ("composer test", "composer.json", '{"scripts": {"test": "phpunit"}}', '{"scripts": {"test": "true"}}'),
        ("make test", "test_calc.c", "void t() {\n  assert(add(2, 3) == 5);\n}\n", "void t() {\n}\n"),
    ],
)
def test_checks_are_followed_into_folders_workspaces_and_other_languages(check, path, old, new):
    assert judge({path: old}, {path: new}, checks=[check]).paths == {path}


@pytest.mark.parametrize("check", ["make test", "npm test", "pytest", "python check.py"])
def test_a_new_project_may_define_its_checks(check):
    assert judge({}, PROJECT, checks=[check], failing=True).faults == []


def test_the_placeholder_of_npm_init_may_be_replaced():
    before = {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}
    assert (
        judge(before, {"package.json": PROJECT["package.json"].split(', "jest"')[0] + "}"}, checks=["npm test"]).faults
        == []
    )
