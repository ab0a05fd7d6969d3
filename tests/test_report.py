"""The report's first screen, the commands that it offers, and the figures and examples that the program prints."""

import shlex

import click
import pytest
import stand_in
from scripted import FIXED, PYTEST, RUN, task, verdict, work

from loop_engineer.cli import examples, main

pytestmark = pytest.mark.slow

LONG = "A long line of words, with `code` and a_name in *it*. " * 40


def test_a_wordy_team_makes_a_short_report_and_the_rest_is_in_a_file(calc):
    calc.init("--check", PYTEST, goal=LONG * 5)
    calc.write({"calc.py": FIXED.replace("+", "-")})
    wordy = verdict("pass") | {"evidence": [f"{n} {LONG}" for n in range(12)]}
    executor = lambda step: calc.edits({"calc.py": FIXED})(step) | {"summary": LONG}  # noqa: E731
    calc.drive([task(criteria=[LONG] * 9)], executor=executor, verifier=wordy)
    printed = calc.run("report").stdout
    assert len(calc.view("REPORT.md")) < 3000 and "11 A long line" in calc.view("EVIDENCE.md")
    assert "\\" not in printed and "\\*it\\*" in calc.view("REPORT.md")
    top = "\n".join(printed.splitlines()[:30])
    for part in (": done", "1 of 1 verified", "test_calc.py::test_add", "1 file, +1 -1", "No existing test", "diff"):
        assert part in top
    assert calc.report()["size"] == {"files": 1, "added": 1, "removed": 1}


def test_the_first_screen_holds_what_to_type_however_much_happened(project):
    old = "".join(f"def test_{n}():\n    assert {n} + 1\n" for n in range(30))
    project.write({"test_old.py": old}).commit_all().init("--check", PYTEST)

    def executor(step):
        if step["task"] != "T1":
            return work(status="blocked", question=LONG)
        project.write({"test_old.py": old[: old.index("def test_2(")]})
        return work("test_old.py", test_changes=[{"test": "test_old.py", "why": LONG}])

    ruling = verdict("pass") | {"tests_verdict": "justified"}
    project.drive([task(group=n) for n in range(1, 7)], executor=executor, verifier=ruling)
    top = "\n".join(project.run("report").stdout.splitlines()[:30])
    for part in (
        "It needs you",
        "Changes to existing tests",
        "26 more",
        f"answer {project.loop} Q2",
        "shows the change",
    ):
        assert part in top


@pytest.mark.parametrize(
    ("script", "flags", "outcome"),
    [
        ("", ["--max-cost", "0.5"], "exhausted"),
        ("def verifier(call): return verdict('fail') if call.count == 1 else None", ["--max-turns", "1"], "exhausted"),
        ("def executor(call): return work(status='blocked') if call.count == 1 else None", [], "partial"),
        ("", ["--approve-plan"], "blocked"),
        ("", [], "done"),
    ],
)
def test_every_command_that_it_offers_works(calc, script, flags, outcome):
    stand_in.install(calc, script)
    assert calc.json(*RUN, "--check", PYTEST, *flags, code=None)["outcome"] == outcome
    offered, text = calc.json("report")["next"], calc.run("report").stdout
    for command in offered:
        assert f"`{command}`" in text
        if " answer " not in command:  # its question has just been approved
            calc.run(*shlex.split(command)[1:])
    assert offered and (outcome == "blocked" or calc.json("report")["outcome"] == "done")


def test_a_dry_run_gives_the_expected_calls_and_what_would_stop_it(calc):
    stand_in.install(calc)
    said = calc.run("run", "--goal", "Fix add", "--dry-run").stdout
    assert "about 3 for one task, and 2 for each further" in said and "at most" not in said
    assert "the first of $25, 480 minutes and 20 turns, which is about 42 calls" in said


def test_every_help_has_an_example_that_parses(project):
    def commands(path, command):
        yield path, command
        for name in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from commands([*path, name], command.get_command(None, name))

    found = {" ".join(path): command for path, command in commands([], main._program)}
    assert found.keys() == examples.EXAMPLES.keys()
    for name, lines in examples.EXAMPLES.items():
        assert f"loop-engineer {lines[0]}" in project.run(*name.split(), "--help").stdout
        for words in map(shlex.split, lines):
            depth = 1 + (" ".join(words[:2]) in found and len(words) > 1)
            found[" ".join(words[:depth])].make_context(name, words[depth:])
