# Each target sets up what it needs in .venv. Python 3.11 or later and git are all that `make test` asks for.
PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
LOWEST := .venv-lowest

.PHONY: test test-lowest test-slow test-hosts test-browser test-installers bench lint format plugin

test: .venv/ready
	$(BIN)/pytest -q -n auto

# The quick tests, on the lowest version that pyproject.toml allows of each direct dependency, and the slow ones
# that use the most libraries. Needs the package index.
test-lowest: $(LOWEST)/ready
	$(LOWEST)/$(SCRIPTS)/pytest -q -n auto
	$(LOWEST)/$(SCRIPTS)/pytest -q -n auto -m slow tests/test_contract.py tests/test_notify.py tests/test_run.py

# Kills, timeouts, real test runners, worktrees, commits and long loops.
# Needs Node.js, Go, Rust and bubblewrap; outside CI, a missing one is skipped.
test-slow: .venv/ready tests/runners/node_modules/ready
	$(BIN)/pytest -q -n auto -m slow

# Real hosts against a scripted model, and the real gh and glab against a mock.
# Needs Linux, Node.js, tmux, bubblewrap, Chromium, gh, glab and actionlint.
test-hosts: .venv/ready
	sh tests/hosts/run.sh

# The dashboard in Chromium, and the editor grammar. Needs Chromium and Node.js.
test-browser: .venv/ready
	$(BIN)/pytest -q -n auto -m browser

# The install scripts, for real, in scratch homes. Needs the package index, and pwsh on PATH or named by PWSH.
test-installers: .venv/ready
	$(BIN)/pytest -q -m installers

# Cost and speed against their targets; docs/performance.md has the method. Needs Chromium.
bench: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m bench

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# The Claude Code marketplace. Run it after a change to the skill, a role or the version: a test fails until then.
plugin: .venv/ready
	$(BIN)/python scripts/build_plugin.py

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# Made anew, since uv keeps an installed version that is allowed but not the lowest.
$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/$(SCRIPTS)/pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/$(SCRIPTS)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[dev]'
	touch $@

tests/runners/node_modules/ready: tests/runners/package.json
	if command -v npm >/dev/null; then \
		cd tests/runners && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error \
		&& touch node_modules/ready; \
	fi
