"""A person sees the plan first, edits it at any moment, asks for a new one, and answers a worker."""

import shlex
import sys

import pytest
import stand_in
import yaml
from scripted import FIXED, PYTEST, RUN, task, verdict, work

PLAN = [task("One", 1), task("Two", 2, needs=["T1"]), task("Three", 3)]


def writer(project):
    return lambda step: project.write({f"{step['task']}.txt": "x"}) and work(f"{step['task']}.txt")


def tasks(project):
    return yaml.safe_load(project.run("plan", project.loop).stdout)["tasks"]


def edit(project, listed, code=0):
    (file := project.home / "plan.yml").write_text(listed if isinstance(listed, str) else yaml.dump({"tasks": listed}))
    return project.run("plan", project.loop, "--file", str(file), code=code)


def states(status):
    return " ".join(one["state"] for one in status["tasks"])


@pytest.fixture
def shown(project):
    """It waits for the approval of a plan of three tasks."""
    project.init("--approve-plan", "--check", "true", depth=None)
    project.status = project.drive(PLAN)
    return project


@pytest.fixture
def midway(project):
    """T1 is verified, and the worker of T2 has written its file."""
    project.init("--check", "true", depth=None)
    project.drive(PLAN, until="verifier", executor=writer(project))
    project.answer(project.seen[-1], verdict("pass"))
    project.drive(until="executor")
    project.write({"T2.txt": "begun"})
    return project


def test_no_work_starts_before_the_plan_is_approved(shown):
    (question,) = shown.status["questions"]
    assert (shown.status["outcome"], shown.status["calls"], question["kind"], question["task"]) == (
        "blocked",
        1,
        "plan",
        None,
    )
    shown.run("resume")
    assert shown.drive()["questions"] == [question] and "T3: Three." in shown.run("next").stdout
    shown.run("approve", shown.loop)
    assert shown.drive(executor=writer(shown))["outcome"] == "done" and "You approved" in shown.view("REPORT.md")


def test_a_task_added_during_the_final_review_is_covered_by_another(project):
    project.init("--check", "true", depth=None)
    late = [task("Late", 3)]

    def verifier(step):
        if not step["task"] and late:
            edit(project, [late.pop()])
        return verdict("pass")

    assert project.drive(PLAN[:2], executor=writer(project), verifier=verifier)["outcome"] == "done"
    assert [step["task"] for step in project.seen if step["role"] == "verifier"][-3:] == [None, "T3", None]


def test_an_answer_sends_the_plan_back_and_the_new_one_is_asked_about(shown):
    shown.run("answer", shown.loop, "Q1", "One task will do")
    status = shown.drive([task("All of it", id="T1")])
    assert "One task will do" in shown.briefs("planner")[1] and '"id":"T3"' in shown.briefs("planner")[1]
    assert (states(status), [one["id"] for one in status["questions"]]) == ("open dropped dropped", ["Q2"])
    shown.run("approve", shown.loop)
    ended = shown.drive(executor=writer(shown))
    assert (ended["outcome"], ended["calls"]) == ("done", 4) and "no longer wanted" not in shown.briefs("verifier")[0]


def test_an_edit_drops_changes_and_adds_and_ids_never_move(shown):
    one, two, _ = tasks(shown)
    edit(shown, [{"title": "Four", "criteria": "It is there", "needs": "t2"}, two | {"title": "Zwei"}, one])
    (question,) = shown.next()["questions"]
    assert "T2: Zwei. T4: Four." in question["text"] and "Three" not in question["text"]
    shown.run("approve", shown.loop, "Q1")
    ended = shown.drive(executor=writer(shown))
    assert (ended["outcome"], states(ended)) == ("done", "verified verified dropped verified")
    assert ended["tasks"][2]["proof"] is None and "You dropped T3" in ended["reason"]
    assert "no longer wanted" in shown.briefs("verifier")[-1] and "3 of 3 verified; dropped: T3" in shown.view(
        "REPORT.md"
    )
    assert "--follow" in edit(shown, [task("Late")], code=2).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda two, three: [two | {"needs": ["T3"]}, three | {"needs": ["T2"]}], "cycle: T2 needs T3 needs T2"),
        (lambda two, three: [two, three | {"id": "T9"}], "there is no task T9"),
        (lambda two, three: [two, three | {"needs": ["T7"]}], "T3 needs T7, which is no task"),
        (lambda two, three: [three | {"needs": ["T2"]}], "T3 needs T2, which is left out"),
        (lambda two, three: [two, two], "T2 is listed twice"),
        (lambda two, three: [two | {"critera": ["x"]}], "critera is not a key. Did you mean criteria?"),
        (lambda two, three: [two | {"id": "T1", "needs": []}], "T1 is verified"),
        (lambda two, three: [two | {"paths": ["../x"]}], "inside the project"),
        (lambda two, three: [two | {"checks": ["rm -r ."]}], "one of the loop's checks"),
        (lambda two, three: [two | {"criteria": []}], "at least one criterion"),
        (lambda two, three: [{"title": "x", "criteria": ["y"]} for _ in range(51)], "more than 50 tasks"),
        (lambda two, three: "", "no list under `tasks:`"),
        (lambda two, three: "tasks:\n", "no list under `tasks:`"),
        (lambda two, three: "tasks:\n- title: a\n  title: b\n", "title is given twice"),
        (lambda two, three: "tasks:\n- title: a\n  criteria:\n  - prints: b\n", "Put that text in quotes"),
        (lambda two, three: "tasks:\n- title: [", "line 2"),
    ],
)
def test_an_invalid_edit_is_refused_with_its_cause_and_changes_nothing(project, change, cause):
    project.init("--no-check")
    project.drive(PLAN, until="verifier")
    project.answer(project.seen[-1], verdict("pass"))
    project.next()
    before = tasks(project)
    assert cause in edit(project, change(*before), code=2).stderr
    assert tasks(project) == before and (project.home / "plan.yml").exists()


def test_the_printed_plan_reads_back_as_it_was_however_it_is_saved(project):
    project.init("--approve-plan")
    project.drive([task("no", criteria=["1.10", "prints: a # b", "é\nand more"], audit=True, proof="tests")])
    text = project.run("plan").stdout
    for saved in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        f"```yaml\n{text}```\n",
        text.replace("title:", "Title:"),
    ):
        assert "is as it was" in edit(project, saved).stdout


def test_an_edit_in_the_editor_that_is_refused_is_kept(shown):
    script = "import sys; f = open(sys.argv[1], 'a'); f.write('- title: Mine\\n')"
    shown.env["EDITOR"] = shlex.join([sys.executable, "-c", script])
    said = shown.run("plan", "--edit", code=2).stderr
    again = said.partition("and run: loop-engineer ")[2].split()
    assert "at least one criterion" in said and len(tasks(shown)) == 3
    shown.write({again[-1]: shown.read(again[-1]) + "  criteria: [It is mine]\n"}).run(*again)
    assert tasks(shown)[-1] == {"id": "T4", "title": "Mine", "group": 4, "criteria": ["It is mine"]}


def test_a_task_that_is_dropped_while_it_runs_is_reverted_and_never_verified(midway):
    edit(midway, tasks(midway)[1:])
    midway.answer(midway.seen[-1], work("T2.txt"))
    ended = midway.drive(executor=writer(midway))
    assert (ended["outcome"], states(ended)) == ("done", "verified dropped verified") and not midway.briefs(
        "verifier", "T2"
    )
    assert not (midway.root / "T2.txt").exists() and "begun" in midway.read(midway.report()["tasks"][1]["patches"][0])


def test_a_task_that_is_changed_while_it_runs_goes_on_from_its_work(midway):
    two, three = tasks(midway)
    edit(midway, [two | {"criteria": ["It is blue"]}, three])
    midway.answer(midway.seen[-1], work("T2.txt"))
    midway.drive(until="executor")
    assert midway.read("T2.txt") == "begun" and "It is blue" in (brief := midway.briefs("executor", "T2")[1])
    assert "The earlier changes are in place" in brief
    midway.answer(midway.seen[-1], work("T2.txt"))
    assert (
        midway.drive(executor=writer(midway))["tasks"][1] | {"state": "verified", "attempts": 1}
        == midway.next()["tasks"][1]
    )


def test_dropping_a_skipped_task_lets_a_partial_loop_end_done(project):
    project.init("--check", "true")
    gives_up = lambda step: work(status="blocked") if step["task"] == "T3" else writer(project)(step)  # noqa: E731
    assert project.drive(PLAN, executor=gives_up)["outcome"] == "partial"
    edit(project, [])
    project.run("resume")
    assert project.drive()["outcome"] == "done"


def test_replan_judges_finished_work_and_then_revises_before_more_starts(midway):
    midway.run("steer", midway.loop, "Four, not three", "--replan")
    midway.answer(midway.seen[-1], work("T2.txt"))
    ended = midway.drive([task("Four")], executor=writer(midway))
    assert [(one["role"], one["task"]) for one in midway.seen[4:7]] == [
        ("verifier", "T2"),
        ("planner", None),
        ("executor", "T4"),
    ]
    assert (ended["outcome"], states(ended)) == ("done", "verified verified dropped verified")
    assert "For a new plan: Four, not three" in midway.view("REPORT.md")


def test_while_the_planner_works_an_edit_is_refused_and_a_replan_waits_its_turn(project):
    project.init()
    project.drive(until="planner")
    assert "planner is at work" in edit(project, [task()], code=2).stderr
    project.run("steer", project.loop, "--replan", "Smaller")
    project.answer(project.seen[-1], {"summary": "Planned.", "tasks": PLAN})
    assert project.next()["steps"][0]["role"] == "planner" and "Smaller" in project.briefs("planner")[1]


def test_a_workers_question_keeps_its_work_and_costs_no_attempt(project):
    project.init("--check", "true")

    def asks(step):
        result = writer(project)(step)
        return result | {"status": "blocked", "question": "Which port?"} if step["task"] == "T1" else result

    status = project.drive(PLAN, executor=asks)
    assert (status["outcome"], states(status)) == ("blocked", "blocked blocked verified")
    assert status["questions"] == [{"id": "Q1", "kind": "question", "task": "T1", "text": "Which port?"}]
    assert not (project.root / "T1.txt").exists()
    project.run("answer", project.loop, "Q1", "8080")
    project.drive(until="executor")
    assert project.read("T1.txt") == "x" and "Answer: 8080" in project.briefs("executor", "T1")[1]
    project.answer(project.seen[-1], work("T1.txt"))
    ended = project.drive(executor=writer(project))
    assert (ended["outcome"], [one["attempts"] for one in ended["tasks"]]) == ("done", [1, 1, 1])
    assert "Answer: 8080" in project.briefs("verifier")[-1] and "You answered: 8080" in project.view("REPORT.md")


@pytest.mark.slow
def test_an_unattended_run_goes_through_approval_and_a_question(calc):
    script = """
    def executor(call):
        if call.count == 1:
            return call.write({"calc.py": FIXED}) | {"status": "blocked", "question": "Floats too?"}
        return work("calc.py")
    """
    stand_in.install(calc, script)
    assert calc.json(*RUN, "--check", PYTEST, "--approve-plan", code=1)["questions"][0]["kind"] == "plan"
    assert "run --resume" in calc.run("approve", "fix-add").stdout
    assert calc.json("run", "--resume", "fix-add", code=1)["questions"][0]["text"] == "Floats too?"
    calc.run("answer", "fix-add", "Q2", "No")
    assert calc.json("run", "--resume", "fix-add")["outcome"] == "done"
    calc.run("apply")
    assert calc.read("calc.py") == FIXED


@pytest.mark.parametrize("command", ["plan LOOP --file plan.yml", "plan LOOP --edit", "steer LOOP Less --replan"])
def test_a_headless_worker_cannot_speak_for_the_user(shown, command):
    shown.write({"plan.yml": "tasks: [{title: a, criteria: b}]"}).env["LOOP_ENGINEER_WORKER"] = shown.loop
    assert "a step of a running loop" in shown.run(*command.replace("LOOP", shown.loop).split(), code=2).stderr
