"""Every block of a `.loop` file has its effect on a loop."""

import json
import subprocess
import sys

import pytest
import stand_in
from loop_files import loop_file
from scripted import FIXED, PYTEST, task, verdict


def begin(project, text, *flags):
    status = project.write({"Goal.loop": text}).json("init", "--goal-file", "Goal.loop", *flags)
    project.loop = status["loop"]
    return status


def view(project):
    return json.loads(project.read(".loop/state.json"))


def wrong(project):
    return project.edits(*({"calc.py": f"def add(a, b):\n    return a * {n}\n"} for n in range(10, 30)))


@pytest.mark.slow
@pytest.mark.parametrize("depth", ["full", "lean"])
def test_each_block_reaches_the_role_that_needs_it(calc, depth):
    begin(
        calc, loop_file(f"{PYTEST} passes", "make sure big sums work", planning="max_iterations: 4"), "--depth", depth
    )
    assert view(calc)["status"] == "pending"
    status = calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert (status["outcome"], status["checks"]) == ("done", [PYTEST])
    plan, work, final = calc.briefs("planner")[0], calc.briefs("executor")[0], calc.briefs("verifier")[-1]
    for brief in (plan, work, calc.view("MEMORY.md")):
        assert "owner: the billing team" in brief and "tags: sums, money" in brief and "strict: true" in brief
    assert "Make add return the sum" in work and "Change one line\n" in work and "at a time." in work
    assert "Handle negative numbers" in plan and "Read the failing test first" in plan and "allows: 4." in plan
    scouting = calc.briefs("researcher")[0] if depth == "full" else plan
    assert "calc.py, test_calc.py" in scouting and "Who calls add?" in scouting
    assert "make sure big sums work" in final and "Handle negative numbers" in final
    shown = view(calc)
    assert (shown["loop_file"], shown["status"], shown["outcome"]) == ("Goal.loop", "complete", "done")
    assert (shown["iteration"], shown["completed_steps"], shown["failed_checks"]) == (1, [0], [])
    assert "[iter 1] executor(T1) → Did the task." in shown["tool_history"]
    assert ".loop/state.json" not in calc.run("diff").stdout


def test_globs_skip_ignored_and_hidden_files_and_a_wide_one_stays_a_pattern(calc):
    names = ["src/a.ts", "src/x/b.tsx", "src/c.js", "src/.env", "src/built.ts", "src/node_modules/d.ts", "docs/e/f.md"]
    calc.write(dict.fromkeys([*names, *(f"data/{n}.csv" for n in range(40))], "") | {".gitignore": "built.ts\n"})
    begin(calc, loop_file(scan=["./src/**/*.{ts,tsx}", "src/*env", "docs", "data/*", "../*", "/*"]), "--depth", "lean")
    calc.next()
    assert "read: src/a.ts, src/x/b.tsx, docs/e/f.md, data/*\n" in calc.briefs("planner")[0]


@pytest.mark.slow
def test_max_iterations_bounds_turns(calc):
    begin(calc, loop_file(planning="max_iterations: 2"), "--depth", "lean")
    status = calc.drive([task(checks=[PYTEST])], executor=wrong(calc))
    assert (status["outcome"], status["turns"]) == ("exhausted", 2)
    assert (view(calc)["status"], view(calc)["failed_checks"]) == ("exhausted", [PYTEST])


@pytest.mark.slow
@pytest.mark.parametrize(("field", "attempts"), [("max_retries: 0", 1), ("max_retries: 1", 2), ("", 4)])
def test_max_retries_bounds_attempts(calc, field, attempts):
    begin(calc, loop_file(verification=field), "--depth", "lean")
    status = calc.drive([task(checks=[PYTEST])], executor=wrong(calc))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("partial", attempts)


@pytest.mark.slow
def test_on_fail_complete_stops_at_the_first_failure_and_is_never_done(calc):
    begin(calc, loop_file(verification="on_fail: complete"), "--depth", "lean")
    status = calc.drive(executor=wrong(calc))
    assert (status["outcome"], status["turns"], len(calc.briefs("planner"))) == ("partial", 1, 1)
    assert (view(calc)["status"], view(calc)["outcome"]) == ("exhausted", "partial")


def test_the_view_holds_failed_calls_and_the_gaps_of_the_final_review(project):
    begin(project, loop_file("It rhymes", verification="on_fail: complete"), "--depth", "full")
    answers = iter(["not JSON", verdict("pass"), verdict("fail", "It does not rhyme")])
    assert project.drive(verifier=lambda step: next(answers))["outcome"] == "partial"
    assert [one["tool"] for one in view(project)["failed_tools"]] == ["verifier"]
    assert "It does not rhyme" in project.run("file", "status").stdout


def test_flags_win_over_the_file_and_the_file_over_the_config(calc):
    calc.write({"loop-engineer.yml": "checks: [make ci]\nworkflow: {max_turns: 11}\n"})
    for text, flags, checks, turns in (
        (loop_file(planning="max_iterations: 7"), [], [PYTEST], 7),
        (loop_file(), ["--check", "true", "--max-turns", "9"], ["true"], 9),
        (loop_file(), ["--no-check"], [], 5),
        (loop_file(), ["--mode", "research"], [PYTEST], 5),
        (loop_file("It works"), [], ["make ci"], 5),
    ):
        assert (begin(calc, text, *flags)["checks"], view(calc)["max_iterations"]) == (checks, turns)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "tools", "granted"),
    [
        (["run"], "write_file(path: string) execute(cmd: string)", {"Write", "Bash"}),
        (["file", "run", "--session", "x"], "write_file(path: string) run_query(sql: string)", {"Write"}),
        (["file", "run"], "read_file(path: string)", set()),
    ],
)
def test_the_declared_tools_are_a_headless_executors_rights(calc, command, tools, granted):
    stand_in.install(calc)
    calc.write({"Goal.loop": loop_file(tools=tools)})
    assert calc.json(*command, "Goal.loop", "--provider", "Claude", "--depth", "lean")["outcome"] == "done"
    args = next(call["args"] for call in stand_in.calls(calc) if call["role"] == "executor")
    assert set(args[args.index("--tools") + 1].split(",")) & {"Write", "Bash"} == granted
    assert view(calc)["status"] == "complete"


@pytest.mark.slow
def test_file_run_exits_1_while_the_check_fails(calc):
    stand_in.install(calc, "def executor(call): return work()")
    calc.write({"Goal.loop": loop_file(verification="max_retries: 0")})
    assert (
        calc.json("file", "run", "--depth", "lean", "Goal.loop", "--provider", "claude", code=1)["outcome"] == "partial"
    )


def test_only_reading_a_file_imports_lark():
    code = "import sys, loop_engineer.api.loops, loop_engineer.core.prepare, loop_engineer.loopfile.state_json"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'lark' not in sys.modules"], check=True, timeout=60)
