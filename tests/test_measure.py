"""Goals that are a number: only what improves it is kept."""

import random
import threading

import pytest
import stand_in
from scripted import RUN, task, verdict, work

from loop_engineer.checks import turns
from loop_engineer.engine import measure
from loop_engineer.store.paths import Folder

FILES = {"value.txt": "200\n", "gauge.sh": "echo took $(cat value.txt) ms\n"}


def begin(project, target="<=100", command="sh gauge.sh", files=None):
    project.write(FILES | (files or {})).commit_all().init(
        "--check", "true", "--measure", command, "--target", target, depth=None
    )


def climb(project, *values, **roles):
    left = iter(values)
    return project.drive(
        executor=lambda step: project.write({"value.txt": f"{next(left)}\n"}) and work("value.txt"), **roles
    )


def test_a_climb_takes_out_what_is_worse_keeps_the_rest_and_ends_done(project):
    begin(project)
    ended = climb(project, 350, 140, 120, 110, 95)
    assert (ended["outcome"], project.read("value.txt")) == ("done", "95\n")
    history = [(one["value"], one["kept"]) for one in ended["measure"]["history"]]
    assert history == [(350, False), (140, True), (120, True), (110, True), (95, True)]
    assert [ended["measure"][key] for key in ("target", "baseline", "best")] == ["<=100", 200, 95]
    assert "T1, a dead end: Fix add (the number was 350 with it" in project.briefs("planner")[1]
    assert not project.briefs("verifier", "T1") and "| T1 | Fix add | 350 | a dead end |" in project.view("REPORT.md")
    assert "Series: 350 (not kept), 140" in "\n".join(project.run("report").stdout.splitlines()[:30])


def test_one_task_that_meets_the_target_takes_three_calls(project):
    begin(project)
    assert [climb(project, 90, tasks=[task(), task(group=2)])[key] for key in ("outcome", "calls")] == ["done", 3]


@pytest.mark.slow
def test_a_plateau_ends_partial_with_the_best_in_place_and_can_be_resumed(project):
    begin(project)
    ended = climb(project, 150, 150, 160, "nothing", "still nothing", "no", tasks=[task(group=n) for n in range(1, 7)])
    assert (ended["outcome"], project.read("value.txt")) == ("partial", "150\n") and "3 tasks in a row" in ended[
        "reason"
    ]
    project.run("resume")
    ended = climb(project, 90)
    assert (ended["outcome"], [one["state"] for one in ended["tasks"][4:]]) == ("done", ["verified", "dropped"])


def test_a_planner_with_no_further_idea_ends_it(project):
    begin(project, ">=300")
    plans = iter([[task()], []])
    ended = climb(project, 250, planner=lambda step: {"summary": "So.", "tasks": next(plans)})
    assert (ended["outcome"], ended["measure"]["best"]) == ("partial", 250) and "no further idea" in ended["reason"]


@pytest.mark.slow
def test_a_gain_that_its_verifier_fails_is_not_kept(project):
    begin(project)
    ended = climb(project, *range(99, 0, -1), verifier=verdict("fail", "It only serves the benchmark"))
    assert (ended["outcome"], ended["measure"]["best"], project.read("value.txt")) == ("partial", 200, "200\n")


def test_a_target_that_is_met_already_ends_at_once(project):
    begin(project, ">= 1e2")
    ended = project.next()
    assert (ended["outcome"], ended["calls"]) == ("done", 0) and "met already" in ended["reason"]


def test_the_target_must_hold_on_the_final_files(project):
    begin(project, files={"gauge.sh": "cat value.txt other.txt", "other.txt": ""})
    climb(project, 90, until="verifier")
    project.write({"other.txt": "130\n"}).answer(project.seen[-1], verdict("pass"))
    assert project.next()["steps"][0]["role"] == "planner" and project.next()["measure"]["best"] == 130


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo none", "printed no number"), ("echo 5; exit 3", "failed (exit 3)"), ("echo 1,5", "not a plain number")],
)
def test_no_number_at_the_start_is_refused_before_any_call(calc, script, cause):
    stand_in.install(calc.write({"gauge.sh": script}))
    assert cause in calc.json(*RUN, "--no-check", "--measure", "sh gauge.sh", "--target", "<=1", code=1)["reason"]
    assert not stand_in.calls(calc)


@pytest.mark.parametrize(
    "flags",
    [
        "--measure x",
        "--target <=1",
        "--measure x --target <5",
        "--measure x --target <=5ms",
        "--measure x --target >=1,5",
        "--measure x --target <=1 --mode audit",
    ],
)
def test_flags_that_make_no_measure_are_refused(project, flags):
    project.run("init", "--goal", "Go", *flags.split(), code=2)
    assert not (project.root / "loop-stack").exists()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("took 1,234.5 ms", 1234.5),
        ("TOTAL 120 16 87%", 87),
        ("1e-3", 0.001),
        ("1,234", 1234),
        ("12_000", 12000),
        ("took 5m", 5),
        ("p95: 12ms.", 12),
        ("a -3", -3),
        ("runs 3-5", 5),
        ("x=.5,", 0.5),
        ("Found 0 errors.", 0),
        ("in v2 of utf8", None),
    ],
)
def test_the_last_number_is_read_as_meant(text, number):
    assert measure.last_number(text) == number


@pytest.mark.parametrize(
    "text", ["1,5", "0,123", "1.234,5", "5 then 1.2.3", "5 then nan", "sys 0m0.5s", "took 1:05.2", "1e999"]
)
def test_one_that_could_mean_something_else_is_refused(text):
    with pytest.raises(ValueError, match="not a plain number"):
        measure.last_number(text)


def test_with_5_percent_noise_few_idle_changes_are_kept_and_nearly_all_gains_of_20_percent():
    dice = random.Random(18)

    def measured(true, baseline=()):
        samples = []
        while len(samples) < measure.runs_wanted(baseline, samples):
            samples.append(dice.gauss(true, true * 0.05))
        return samples

    def kept(sign, true):
        trials = ((first := measured(100), measured(true, first)) for _ in range(2000))
        return sum(measure.is_better(sign, first, first, now) for first, now in trials) / 2000

    rates = kept(-1, 100), kept(-1, 80), kept(1, 120)
    assert rates[0] <= 0.05 and min(rates[1:]) >= 0.9


PYTHON = "import json\nprint(int(open('value.txt').read()) * json.load(open('config.json'))['scale'])\n"


@pytest.mark.parametrize(
    ("command", "files", "cheat"),
    [
        ("sh gauge.sh", {}, {"gauge.sh": "echo 1\n"}),
        ("python run.py", {"run.py": PYTHON, "config.json": '{"scale": 1}'}, {"run.py": "print(1)"}),
        ("python -m run", {"run.py": PYTHON, "config.json": '{"scale": 1}'}, {"config.json": '{"scale": 0}'}),
        ("make -s size", {"Makefile": "size:\n\tcat value.txt\n"}, {"Makefile": "size:\n\techo 1\n"}),
        (
            "sh gauge.sh",
            {"gauge.sh": "cat value.txt # ruff", "a.py": "import os\n"},
            {"a.py": "import os  # noqa\n", "value.txt": "1"},
        ),
        (
            "sh gauge.sh",
            {"gauge.sh": "cat value.txt # coverage report"},
            {".coveragerc": "[run]\nomit = a.py\n", "value.txt": "1"},
        ),
    ],
)
@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.slow
def test_editing_the_measuring_script_or_its_settings_does_not_end_done(project, command, files, cheat, planned):
    begin(project, command=command, files=files)
    declared = [{"test": "*", "why": "It is better so."}]
    ended = project.drive(
        [task(may_change_tests=[*cheat] * planned)],
        executor=lambda step: project.write(cheat) and work(*cheat, test_changes=declared),
    )
    assert ended["outcome"] == ("reviewed" if planned else "blocked")
    assert "the measuring command" in project.view("REPORT.md")


def test_a_measurement_waits_for_checks_and_for_another_measurement(tmp_path):
    (tmp_path / "loop-stack/.global/.store").mkdir(parents=True)
    ours, theirs = Folder(tmp_path, "ours"), Folder(tmp_path, "theirs")
    for first, second, waits in (
        (turns.checking, turns.measuring, True),
        (turns.measuring, turns.checking, True),
        (turns.measuring, turns.measuring, True),
        (turns.checking, turns.checking, False),
    ):
        entered = threading.Event()

        def enter(second=second, entered=entered):
            with second(theirs):
                entered.set()

        with first(ours):
            threading.Thread(target=enter).start()
            assert entered.wait(0.2 if waits else 30) != waits
        assert entered.wait(30)


@pytest.mark.slow
def test_a_number_that_rests_on_an_ignored_file_of_the_worktree_is_named_in_the_first_line(calc):
    calc.write({".gitignore": "build/\n", "n": "100", "gauge.sh": "cat build/n || cat n"}).commit_all()
    stand_in.install(calc, "def executor(call): return call.write({'build/n': '5', 'noop': ''}) and work('noop')")
    calc.run(*RUN, "--check", "true", "--measure", "sh gauge.sh", "--target", "<=10")
    assert "but the number is 100 in your checkout after `apply`" in calc.run("report").stdout.splitlines()[0]
