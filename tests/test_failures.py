"""Work that fails, agents that fail, and every way in which a loop ends short of done."""

import itertools
import json
import os
import time

import pytest
from scripted import BROKEN, FIXED, PYTEST, task, verdict, work

CHECK = "grep -q a.+.b calc.py"  # passes once `add` is fixed


def states(status):
    return [one["state"] for one in status["tasks"]]


def restless(project):
    """An executor that changes something new each time."""
    numbers = itertools.count()
    return lambda step: project.edits({f"{step['task']}.txt": str(next(numbers))})(step)


@pytest.mark.slow
def test_agents_who_say_that_all_is_well_do_not_make_a_failing_check_pass(calc):
    calc.init("--check", PYTEST)
    ended = calc.drive()
    assert ended["outcome"] == "partial" and "checks still fail" in ended["reason"]
    assert len(calc.briefs("planner")) == 3 and "test_add" in calc.briefs("planner")[1]
    assert ended["dir"] == f"loop-stack/{calc.loop}" and "partial" in calc.view("REPORT.md")


@pytest.mark.slow
def test_a_retry_goes_on_from_the_failed_files_with_the_failure_and_no_reviewer_sees_a_failed_gate(calc):
    calc.init("--check", PYTEST)
    ended = calc.drive(executor=calc.edits({"calc.py": BROKEN.replace("0", "5")}, {"calc.py": FIXED}))
    assert (ended["outcome"], ended["tasks"][0]["attempts"]) == ("done", 2)
    assert [step["role"] for step in calc.seen] == ["planner", "executor", "researcher", "executor", "verifier"]
    assert "test_zero" in calc.briefs("executor")[1]


@pytest.mark.parametrize(
    "result",
    [
        "",
        '{"summary": "ok", "verdict": "pa',
        "You've hit your usage limit.",
        None,
        {"summary": "ok", "verdict": "pass"},
    ],
    ids=["empty", "broken", "limit", "echo", "no evidence"],
)
def test_an_unusable_result_is_no_verdict_and_after_three_offers_the_loop_is_blocked(calc, result):
    calc.init("--check", CHECK)
    ended = calc.drive(
        executor=calc.edits({"calc.py": FIXED}), verifier=lambda s: s["text"] if result is None else result
    )
    offers = [step for step in calc.seen if step["role"] == "verifier"]
    assert (ended["outcome"], ended["tasks"][0]["attempts"]) == ("blocked", 1)
    assert [bool(step["problem"]) for step in offers] == [False, True, True] and offers[1]["problem"] in offers[1][
        "text"
    ]
    assert calc.read("calc.py") == FIXED and calc.report()["unverified"] == ["calc.py"]
    calc.run("resume")
    assert calc.drive()["outcome"] == "done"


def test_a_plan_with_no_task_is_no_plan(project):
    project.init()
    ended = project.drive(planner={"summary": "Nothing to do.", "tasks": []})
    assert ended["outcome"] == "blocked" and "1 to 7 tasks" in ended["reason"]


def test_an_advisory_step_that_keeps_failing_is_dropped(project):
    project.init(depth="full")
    assert project.drive(resource_scout="", memory_keeper="")["outcome"] == "reviewed"
    assert len(project.briefs("resource-scout")) == 3 and len(project.report()["warnings"]) == 2
    assert project.view("REPORT.md").count("the result was empty") == 6


def test_a_skipped_task_blocks_only_the_tasks_that_need_it_and_resume_gives_fresh_attempts(project):
    project.init()
    tasks = [task("One"), task("Two", 2, needs=["T1"]), task("Three", 2), task("Four", 3, needs=["T2"])]
    ended = project.drive(
        tasks, executor=restless(project), verifier=lambda s: verdict("fail" if s["task"] == "T1" else "pass")
    )
    assert (ended["outcome"], states(ended)) == ("partial", ["skipped", "blocked", "verified", "blocked"])
    assert ended["tasks"][0]["attempts"] == 3 and not (project.root / "T1.txt").exists()
    project.run("resume")
    ended = project.drive()
    assert (ended["outcome"], [one["attempts"] for one in ended["tasks"]]) == ("reviewed", [1, 1, 1, 1])


def test_the_same_files_and_failure_twice_end_the_task(project):
    project.init()
    ended = project.drive(verifier=verdict("fail", "Still wrong"))
    assert (states(ended), ended["tasks"][0]["attempts"]) == (["skipped"], 2)


def test_a_writer_who_answers_blocked_is_believed(project):
    project.init()
    ended = project.drive(executor={"summary": "No database password.", "status": "blocked"})
    assert (
        ended["outcome"] == "partial" and "No database password" in ended["reason"] and not project.briefs("verifier")
    )


@pytest.mark.parametrize(("second", "state", "attempts"), [("clean", "verified", 1), ("block", "skipped", 1)])
def test_an_auditors_block_gets_one_fix(project, second, state, attempts):
    project.init(depth="full")
    words = iter(["block", second])
    finding = {"severity": "high", "title": "The key is logged"}
    ended = project.drive(auditor=lambda step: {"summary": "Read.", "verdict": next(words), "findings": [finding]})
    assert (states(ended), ended["tasks"][0]["attempts"], ended["turns"]) == ([state], attempts, 2)
    assert "The key is logged" in project.briefs("executor")[1]


def test_reviews_that_each_raise_a_new_complaint_end_at_the_cap(project):
    project.init(depth="full")
    numbers = itertools.count()

    def review(step):
        return verdict("pass", "Could use a logo") if step["task"] else verdict("fail", f"Complaint {next(numbers)}")

    ended = project.drive(executor=restless(project), verifier=review)
    assert (ended["outcome"], len(project.briefs("planner"))) == ("partial", 3)
    assert project.report()["follow_ups"] == ["Could use a logo"]


def test_a_loop_that_finishes_on_its_last_turn_is_not_exhausted(project):
    project.init("--max-turns", "2")
    assert project.drive([task("One"), task("Two", 2)])["outcome"] == "reviewed"


def test_an_exhausted_loop_resumes_only_with_a_higher_total(project):
    project.init("--max-turns", "1")
    ended = project.drive([task("One"), task("Two", 2)])
    assert (ended["outcome"], ended["turns"], states(ended)) == ("exhausted", 1, ["verified", "open"])
    assert "--max-turns" in project.run("resume", code=2).stderr
    project.run("resume", "--max-turns", "2")
    assert project.drive()["outcome"] == "reviewed"


def test_ticking_every_box_changes_nothing(project):
    project.init()
    waiting = project.drive(until="executor")
    plan = f"{waiting['dir']}/PLAN.md"
    before = project.read(plan)
    project.write({plan: before.replace("- [ ]", "- [x]")})
    assert "- [ ] [G1] Fix add" in before and states(project.next()) == ["running"] and project.read(plan) == before


def test_a_verdict_is_void_if_the_reviewer_edited_the_tasks_file(calc):
    calc.init("--check", CHECK)

    def meddle(step):
        if len(calc.briefs("verifier")) == 1:
            calc.write({"calc.py": FIXED + "# tidied\n"})
            return verdict("pass")
        return verdict("fail", "Seen with fresh eyes")

    ended = calc.drive(executor=calc.edits({"calc.py": FIXED}), verifier=meddle)
    assert [step["role"] for step in calc.seen[:4]] == ["planner", "executor", "verifier", "verifier"]
    assert ended["outcome"] == "partial"


def test_a_task_that_is_already_satisfied_passes_with_no_diff(calc):
    calc.write({"calc.py": FIXED}).init("--check", CHECK, "--git", "yes")
    assert calc.drive()["outcome"] == "done" and "No file changed" in calc.briefs("verifier")[0]


def test_a_check_that_cannot_start_blocks_a_patch_before_any_model_call(project):
    project.init("--check", "no-such-program")
    ended = project.next()
    assert (ended["outcome"], ended["calls"]) == ("blocked", 0) and "no-such-program" in ended["reason"]


def age(project, seconds):
    """Move the whole journal into the past."""
    path = f"loop-stack/{project.loop}/journal.jsonl"
    rows = [json.loads(row) for row in project.read(path).splitlines()]
    project.write({path: "".join(json.dumps({**row, "at": row["at"] - seconds}) + "\n" for row in rows)})


def test_a_silent_reading_step_is_offered_again_and_its_late_result_is_ignored(project):
    project.init()
    (first,) = project.next()["steps"]
    age(project, 1700)
    project.run("note", project.loop, "1", "Still reading")
    age(project, 1700)
    assert project.next()["steps"][0]["state"] == "running" and "Still reading" in project.view("STATUS.md")
    age(project, 200)
    (second,) = project.next()["steps"]
    assert (second["id"], second["state"]) == (2, "new") and "stuck" in second["problem"]
    project.answer(first, {"summary": "Late.", "tasks": [task()]})
    assert project.next()["tasks"] == []


def test_a_silent_writing_step_is_replaced_only_on_retry_and_a_late_result_is_taken(project):
    project.init()
    project.drive(until="executor")
    age(project, 2000)
    assert project.next()["steps"][0]["state"] == "stuck" and "stuck" in project.view("STATUS.md").lower()
    assert "--retry 2" in project.run("next").stdout
    (again,) = project.next("--retry", "2")["steps"]
    age(project, 9000)
    project.answer(again, work())
    assert project.drive()["tasks"][0] | {"state": "verified", "attempts": 1} == project.next()["tasks"][0]


def test_a_writer_whose_files_keep_changing_is_not_stuck(project):
    project.init()
    project.drive(until="executor")
    age(project, 2700)
    assert project.write({"new.py": "x"}).next()["steps"][0]["state"] == "running"
    os.utime(project.root / "new.py", (time.time() - 1900,) * 2)
    assert project.next()["steps"][0]["state"] == "stuck"


def test_a_cancelled_loop_lists_what_its_open_step_left_and_can_be_resumed(calc):
    calc.init("--check", CHECK)
    calc.drive(until="executor")
    calc.write({"calc.py": FIXED}).run("cancel")
    assert (calc.next()["outcome"], calc.report()["unverified"]) == ("cancelled", ["calc.py"])
    calc.run("resume")
    ended = calc.drive(executor=work("calc.py"))
    assert (ended["outcome"], ended["turns"], calc.report()["tasks"][0]["files"]) == ("done", 1, ["calc.py"])
    assert "nothing to resume" in calc.run("resume", code=2).stderr


def test_resuming_a_live_loop_gives_no_fresh_attempts(project):
    project.init()
    project.drive(
        [task("One"), task("Two", 2)],
        until="verifier",
        executor=lambda s: work(status="blocked" if s["task"] == "T1" else "done"),
    )
    project.run("resume")
    assert states(project.drive()) == ["skipped", "verified"]


def test_steering_reaches_every_later_brief(project):
    project.init()
    project.drive(until="executor")
    project.run("steer", project.loop, "Use {{ tabs }} only")
    project.answer(project.seen[-1], work())
    project.drive()
    assert ["Use {{ tabs }} only" in step["text"] for step in project.seen] == [False, False, True]


def test_a_second_loop_waits_for_the_first(project):
    first = project.init()["loop"]
    project.next()
    project.init(goal="Another thing")
    assert (project.next()["waiting"], project.next()["steps"]) == (f"loop {first}", [])
    project.run("cancel", first)
    assert project.drive()["outcome"] == "reviewed"


def test_tasks_run_together_only_if_their_paths_differ_and_at_most_four_at_once(project):
    project.init()
    paths = [["src"], ["src/a.py"], ["b"], ["c"], ["d"], ["e"], []]
    waiting = project.drive([task(f"Task {n}", paths=some) for n, some in enumerate(paths)], until="executor")
    assert [step["task"] for step in waiting["steps"]] == ["T1", "T3", "T4", "T5"]
    assert len({project.next()["then"] for _ in range(3)}) == 3
