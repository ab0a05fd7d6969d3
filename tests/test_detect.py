"""Which checks are found in small made-up projects. A check in a subfolder is written `folder: command`."""

import json
import shutil
import subprocess

import pytest

from loop_engineer.checks import validate
from loop_engineer.checks.detect import MAX_CHECKS, detect

PYTEST = "python3 -m pytest"
CARGO = "cargo test --workspace --no-fail-fast"
CMAKE = ["cmake -S . -B build/checks", "cmake --build build/checks"]
DJANGO = {"manage.py": "import django", "shop/tests.py": ""}
SRC = {"pyproject.toml": "", "src/shop/__init__.py": "", "tests/test_a.py": ""}
BACKEND = {"backend/requirements.txt": "", "backend/tests/test_a.py": ""}


def package(scripts=None, **rest):
    return json.dumps({"scripts": scripts or {}, **rest}, indent=1)


JEST = package({"test": "jest"})
MEMBERS = {"packages/a/package.json": JEST, "packages/b/package.json": JEST}
EACH = ["packages/a: npm test", "packages/b: npm test"]


def workspace(scripts=None):
    return {"package.json": package(scripts, workspaces=["packages/*"]), **MEMBERS}


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None if path else f"/bin/{name}")

    def look(files, saved=str):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else saved(text).encode())
        return [f"{check.cwd}: " * bool(check.cwd) + validate.vetted(check.command) for check in detect(tmp_path)]

    return look


TOOLCHAINS = [
    ({}, []),
    ({**DJANGO, "package.json": package({"lint": "eslint"})}, ["npm run lint", "python3 manage.py test --noinput"]),
    ({**DJANGO, "requirements-dev.txt": "pytest-django"}, [PYTEST]),
    (SRC, [f"env PYTHONPATH=src {PYTEST}"]),
    ({**SRC, "uv.lock": ""}, ["uv run pytest"]),
    ({**SRC, "src/types.py": ""}, [PYTEST]),
    ({**SRC, "src/__init__.py": ""}, [PYTEST]),
    ({**SRC, "pytest.ini": "[pytest]\npythonpath = src"}, [PYTEST]),
    ({"requirements.txt": "flask".encode("utf-16"), "test_a.py": ""}, [PYTEST]),
    ({"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": ""}, [CARGO]),
    ({"pom.xml": "", "core/pom.xml": ""}, ["mvn --batch-mode --fail-at-end test"]),
    ({"mix.exs": "", "apps/a/mix.exs": ""}, ["mix test"]),
    ({"Package.swift": ".testTarget("}, ["swift test"]),
    ({"pubspec.yaml": "", "test/a_test.dart": ""}, ["dart test"]),
    ({"pubspec.yaml": "sdk: flutter", "test/a_test.dart": "", "android/settings.gradle": ""}, ["flutter test"]),
    ({"Gemfile": "gem 'rspec'", "spec/a_spec.rb": ""}, ["bundle exec rspec"]),
    ({"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""}, ["bundle exec rails test"]),
    ({"Gemfile": "", "Rakefile": "Rake::TestTask.new"}, ["bundle exec rake test"]),
    ({"Gemfile": "gem 'jekyll'"}, []),
    (
        {"artisan": "", "phpunit.xml": "", "composer.json": "{}", "package.json": package({"build": "vite build"})},
        ["npm run build", "php artisan test"],
    ),
    ({"composer.json": package({"test": ["phpunit"]})}, ["composer test"]),
    (
        {"composer.json": package({"test": ["@cs", "phpunit"], "cs": "php-cs-fixer fix"}), "phpunit.xml": ""},
        ["vendor/bin/phpunit"],
    ),
    ({"A.sln": "", "tests/A/A.csproj": "xunit"}, ["dotnet test"]),
    ({"My App.sln": "", "A.csproj": ""}, ["dotnet test 'My App.sln'"]),
    ({"src/A/A.csproj": "", "tests/A/A.csproj": "xunit"}, ["tests/A: dotnet test"]),
    ({"deno.jsonc": '{"tasks": {"test": "deno test", // all\n}, "a": "https://a"}'}, ["deno task test"]),
    ({"deno.json": "{}", "a_test.ts": ""}, ["deno test --allow-all"]),
    ({"CMakeLists.txt": "project(a)", "test/gtest/a_test.py": ""}, CMAKE),
    ({"CMakeLists.txt": "project(a)\noption(A_BUILD_TESTS OFF)"}, [f"{CMAKE[0]} -DA_BUILD_TESTS=ON", CMAKE[1]]),
    ({"CMakeLists.txt": "project(a)\n# enable_testing()"}, CMAKE),
    (
        {"CMakeLists.txt": "project(a)\ninclude(CTest)", "Makefile": "# CMAKE generated file\ntest:\n"},
        [*CMAKE, "ctest --test-dir build/checks -C Debug --output-on-failure"],
    ),
    ({"Makefile": "test:\n", "package.json": package({"lint": "eslint"})}, ["npm run lint", "make test"]),
    ({"Makefile": "test: up\n\t./t\n\nup:\n\tdocker compose up\ntest-unit:\n\t./u\n"}, ["make test-unit"]),
    ({"Makefile": "test:\n\t./t\n\nup:\n\tdocker compose up\n"}, ["make test"]),
    ({"package.json": package({"test": "jest"}, packageManager="yarn@4.1.0")}, ["yarn test"]),
]

SUBFOLDERS = [
    (
        {**BACKEND, "frontend/package.json": package({"test": "vitest", "build": "vite build"})},
        ["frontend: npm run build", f"backend: {PYTEST}", "frontend: npm test"],
    ),
    ({**BACKEND, ".venv/bin/python": "", ".venv/bin/pytest": ""}, ["backend: ../.venv/bin/python -m pytest"]),
    ({**BACKEND, "pytest.ini": ""}, [PYTEST]),
    ({**BACKEND, "pytest.ini": "[pytest]\ntestpaths = tests"}, [PYTEST, f"backend: {PYTEST}"]),
    ({"backend/tests/test_a.py": ""}, [PYTEST]),
    (
        {**BACKEND, "Makefile": "test:\n\tcd backend && pytest\n", "ui/package.json": JEST},
        ["make test", "ui: npm test"],
    ),
    ({**BACKEND, "package.json": package({"test": "cd backend && pytest"})}, ["npm test"]),
    ({"package.json": JEST, "client/package.json": JEST}, ["npm test", "client: npm test"]),
    ({"package.json": package({"test": "npm test --prefix client"}), "client/package.json": JEST}, ["npm test"]),
    ({"go.work": "", "a/go.mod": ""}, ["a: go build ./...", "a: go test ./..."]),
    ({"support/build.gradle": "", "logo/package.json": package({"build": "svgo"})}, []),
    (workspace({"test": "turbo run test"}), ["npm test"]),
    (workspace({"test": "npm test -w packages/a"}), ["npm test", EACH[1]]),
    (workspace(), ["npm run test --workspaces --if-present"]),
    ({**workspace(), "packages/e2e/package.json": JEST}, EACH),
    ({**workspace({"test": "turbo test"}), "packages/c/package.json": package({"test": "playwright test"})}, EACH),
    ({**workspace(), "yarn.lock": ""}, ["packages/a: yarn test", "packages/b: yarn test"]),
    ({"pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n", **MEMBERS}, ["pnpm --recursive --no-bail run test"]),
    ({"ui/package.json": package({"test": "vitest"}, devDependencies={"puppeteer": "1"})}, []),
    *(
        ({f"{name}/package.json": JEST}, [])
        for name in ("examples/a", "tests/a", "vendor/a", "node_modules/a", ".cache", "src/__fixtures__", "docs")
    ),
    ({"lib/package.json": JEST, "lib/.git": "gitdir: elsewhere"}, []),
    *(
        ({**BACKEND, "frontend/package.json": text}, [f"backend: {PYTEST}"])
        for text in ('{"scr', "[]", '{"scripts": 5, "workspaces": 5}', b"\xff\0", "[" * 100_000)
    ),
]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "bom-crlf"])
@pytest.mark.parametrize("files, checks", TOOLCHAINS + SUBFOLDERS)
def test_checks_are_found_once_and_where_they_run(found, files, checks, saved):
    assert found(files, saved) == checks


@pytest.mark.parametrize(
    "scripts, checks",
    [
        ({"lint": "eslint --fix ."}, []),
        ({"lint": "prettier -w ."}, []),
        ({"lint": "vue-cli-service lint"}, []),
        ({"lint": "eslint --fix-dry-run . && grep -w a b"}, ["npm run lint"]),
        ({"lint": "biome lint --write", "lint:check": "biome lint"}, ["npm run lint:check"]),
        ({"lint": "run-s lint:*", "lint:js": "eslint --fix"}, []),
        ({"build": "tsc", "postbuild": "prettier --write ."}, []),
        ({"build": "tsc -w"}, []),
        ({"test": "jest --watchAll", "test:ci": "jest"}, ["npm run test:ci"]),
        ({"test": "jest --watchAll=false"}, ["npm test"]),
        ({"test": "jest -u"}, []),
        ({"test": "npm run unit && npm run e2e", "unit": "jest", "e2e": "cypress run"}, ["npm run unit"]),
        ({"test": "jest", "pretest": "docker compose up -d", "test:unit": "jest a"}, ["npm run test:unit"]),
        ({"test": "npm run a", "a": "npm test"}, ["npm test"]),
    ],
)
def test_a_script_that_rewrites_watches_or_needs_a_service_is_left_out(found, scripts, checks):
    assert found({"package.json": package(scripts)}) == checks


@pytest.mark.parametrize("rule, checks", [("old/", ["new: npm test"]), ("*", ["new: npm test", "old: npm test"])])
def test_an_ignored_folder_is_left_out_unless_everything_is_ignored(found, tmp_path, rule, checks):
    subprocess.run(["git", "init", "-q", tmp_path], check=True, timeout=30)
    assert found({".gitignore": rule, "old/package.json": JEST, "new/package.json": JEST}) == checks


def test_a_link_to_a_folder_is_not_followed(found, tmp_path):
    (tmp_path / "app").symlink_to(tmp_path)
    assert found({"package.json": JEST}) == ["npm test"]


def test_beyond_the_limit_the_top_and_the_tests_are_kept(found):
    many = {f"p{n:02}/package.json": package({"test": "jest", "lint": "eslint"}) for n in range(40)}
    checks = found({**many, "package.json": package({"lint": "eslint"})})
    assert checks == ["npm run lint", *(f"p{n:02}: npm test" for n in range(MAX_CHECKS - 1))]
