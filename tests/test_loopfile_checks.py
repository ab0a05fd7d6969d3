"""Checks are sentences: which are commands, and which are for the final review."""

import pytest

from loop_engineer.loopfile.prose_checks import read


@pytest.mark.parametrize(
    "ending",
    [
        *("", ".", " passes", " passes.", " PASSES", " should pass", " must succeed", " is green", " exits 0"),
        *(" passes with exit code 0", " exits with code 0", " succeeds with no errors", " passes with all tests green"),
        *(" returns exit status 0", " runs without errors", " completes successfully", " should run cleanly"),
        *(" reports no errors", " passes and exits 0", "\n        passes", "\u00a0exits  with\tcode 0"),
    ],
)
@pytest.mark.parametrize("command", ["npm test", "cargo build", "cargo test auth", "make check"])
def test_an_ending_that_means_success_is_no_part_of_the_command(command, ending):
    assert read(command + ending)[1:] == ((command,), False)


@pytest.mark.parametrize(
    ("sentence", "commands"),
    [
        ("pytest passes", ["pytest"]),
        ("Pytest passes", ["pytest"]),
        ("Make sure npm test passes", ["npm test"]),
        ("Run pytest -q", ["pytest -q"]),
        ("go test ./...", ["go test ./..."]),
        ("ruff check .", ["ruff check ."]),
        ("make lint test", ["make lint test"]),
        ("test -f dist/app.js", ["test -f dist/app.js"]),
        ("./smoke.sh succeeds", ["./smoke.sh"]),
        ("python3 check.py exits with code 0", ["python3 check.py"]),
        ('pytest -k "the  sum passes" passes', ['pytest -k "the  sum passes"']),
        ("grep -q 'uses `add`' README.md", ["grep -q 'uses `add`' README.md"]),
        ("npm test and npm run lint pass", ["npm test", "npm run lint"]),
        ("`just ci`", ["just ci"]),
        ("`bin/check --all` passes", ["bin/check --all"]),
        ("The command `mix test` exits with code 0.", ["mix test"]),
        ("`tsc`, `biome ci` and `knip` pass", ["tsc", "biome ci", "knip"]),
        ("`python -m pytest tests` and `mypy` both pass", ["python -m pytest tests", "mypy"]),
    ],
)
def test_commands(sentence, commands):
    assert read(sentence)[1:] == (tuple(commands), False)


@pytest.mark.parametrize(
    ("sentence", "command"),
    [
        ("npm test passes and coverage is above 80%", "npm test"),
        ("cargo build succeeds with no warnings", "cargo build"),
        ("pytest passes in under a minute", "pytest"),
        ("`./report.sh` prints three rows", "./report.sh"),
        ("`./report.sh` prints three rows and does not warn", "./report.sh"),
        ("All tests pass with `npm test`", "npm test"),
    ],
)
def test_what_an_exit_code_cannot_show_goes_to_the_review_as_well(sentence, command):
    assert read(sentence)[1:] == ((command,), True)


@pytest.mark.parametrize(
    "sentence",
    [
        *("make sure it works", "make errors readable", "make tests pass", "Make the page load", "go to /login"),
        *("test suite passes", "test coverage above 80%", "find no dead links", "python tests pass", "All tests pass"),
        *("docker image builds successfully", "node server starts", "python 3.12 compatible", "./docs has a guide"),
        *("curl localhost/health returns 200", "python app.py prints hello", "GET /items returns 401"),
        *("npm test fails", "npm test exits with code 1", "npm test does not pass", "npm test no longer passes"),
        *(
            "`./check.sh bad.txt` exits with code 2",
            "`grep -r TODO src` finds nothing",
            "`npm test` should fail",
            "`grep -r TODO .` finds no markers",
        ),
        *("The function `add` returns 0", "The README explains `terraform destroy`", "npm's lock file is current"),
    ],
)
def test_prose(sentence):
    assert read(sentence) == (sentence, (), True)
