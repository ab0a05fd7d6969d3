"""When only the user can decide, the task's work is kept aside, the others go on, and a reply brings it back."""

import pytest
import stand_in
from scripted import task
from shop import worker

pytestmark = pytest.mark.slow

CHECK = "sh check.sh"
FILES = {"check.sh": "grep -q new value.txt\n", "value.txt": "old\n", "notes.txt": "one\n\n\n\n\ntwo\n"}
BENT = {"check.sh": "grep -q old value.txt\n", "notes.txt": "ONE\n\n\n\n\ntwo\n"}
PLAN = [task(), task("Needs it", 2, needs=["T1"]), task("Apart", 3)]


def team(project):
    scripts = {"T1": worker(project, BENT, "check.sh")}
    return {"executor": lambda step: scripts.get(step["task"], worker(project, {f"{step['task']}.txt": "x"}))(step)}


@pytest.fixture
def asked(project):
    project.write(FILES).commit_all().init("--check", CHECK, "--git", "yes")
    project.status = project.drive(PLAN, **team(project))
    return project


def test_the_work_is_kept_aside_others_go_on_and_the_loop_ends_blocked(asked):
    status, (question,) = asked.status, asked.status["questions"]
    assert (status["outcome"], [one["state"] for one in status["tasks"]]) == (
        "blocked",
        ["blocked", "blocked", "verified"],
    )
    assert (question["id"], question["kind"], question["task"]) == ("Q1", "tests", "T1")
    assert "check.sh defines a check" in question["text"] and "The goal says so." in question["text"]
    assert asked.read("check.sh") == FILES["check.sh"] and asked.report()["questions"] == [question]
    assert f"loop-engineer approve {asked.loop} Q1" in asked.report()["next"]
    assert "never reply for them" in asked.run("next").stdout


def test_approval_brings_the_work_back_beside_the_users_own_edit_and_ends_done(asked):
    asked.write({"value.txt": "old, and mine\n"}).run("approve", asked.loop)
    status = asked.drive(**team(asked))
    assert (status["outcome"], status["questions"]) == ("done", [])
    assert [one["attempts"] for one in status["tasks"]] == [1, 1, 1] and len(asked.briefs("executor", "T1")) == 1
    assert asked.git("show", "HEAD:check.sh") == BENT["check.sh"] and asked.read("value.txt") == "old, and mine\n"
    assert asked.report()["test_changes"][0]["allowed_by"] == "user"


def test_an_answer_goes_to_the_worker_with_its_work_and_approves_nothing(asked):
    asked.run("answer", asked.loop, "q1", "No,", "fix", "the", "value")
    asked.drive(until="executor")
    assert (
        "Answer: No, fix the value" in asked.briefs("executor", "T1")[1] and asked.read("check.sh") == BENT["check.sh"]
    )
    asked.answer(asked.seen[-1], worker(asked, {"check.sh": FILES["check.sh"], "value.txt": "new\n"})(None))
    status = asked.drive(**team(asked))
    assert (status["outcome"], status["tasks"][0]["attempts"], asked.report()["test_changes"]) == ("done", 1, [])


def test_work_that_no_longer_fits_is_redone_and_the_users_edit_stays(asked):
    asked.write({"notes.txt": "mine\n\n\n\n\ntwo\n"}).run("approve", asked.loop, "Q1")
    asked.drive(until="executor")
    assert "no longer fits the files" in asked.briefs("executor", "T1")[1]
    assert (asked.read("notes.txt")[:4], asked.read("check.sh")) == ("mine", FILES["check.sh"])


def test_a_question_may_be_answered_while_the_loop_is_live(project):
    project.write(FILES).init("--check", CHECK)
    usual = team(project)["executor"]

    def executor(step):
        if step["task"] == "T3":
            project.run("approve", project.loop, project.json("status", project.loop)["questions"][0]["id"])
        return usual(step)

    assert project.drive(PLAN, executor=executor)["outcome"] == "done"


def test_resume_answers_no_question(asked):
    asked.run("resume")
    status = asked.drive()
    assert (status["outcome"], len(status["questions"]), status["calls"]) == ("blocked", 1, asked.status["calls"])


def test_an_unknown_question_or_an_empty_answer_is_refused_and_changes_nothing(asked):
    assert "no open question Q7. Name one of: Q1" in asked.run("approve", asked.loop, "Q7", code=2).stderr
    assert "Answer with a text" in asked.run("answer", asked.loop, "Q1", " ", code=2).stderr
    assert asked.json("status", asked.loop)["questions"] == asked.status["questions"]


@pytest.mark.parametrize("command", [("approve",), ("answer", "Q1", "Yes"), ("resume",)])
def test_a_headless_worker_cannot_give_the_users_word(asked, command):
    asked.env["LOOP_ENGINEER_WORKER"] = asked.loop
    assert "a step of a running loop" in asked.run(command[0], asked.loop, *command[1:], code=2).stderr


def test_a_run_in_a_worktree_ends_blocked_and_goes_on_once_approved(project):
    script = f"""
import subprocess
def executor(call):
    result = call.write({BENT!r})
    asked = subprocess.run(["loop-engineer", "gate", "ask", "2"], capture_output=True, text=True)
    return {{**result, "test_changes": [{{"test": "check.sh", "why": asked.stdout}}]}}
"""
    stand_in.install(project.write(FILES).commit_all(), script)
    run = ("run", "--goal", "Ask", "--mode", "patch", "--depth", "lean", "--check", CHECK)
    assert "the user will be asked" in project.json(*run, code=1)["questions"][0]["text"]
    assert "run --resume ask" in project.run("approve", "ask").stdout
    assert project.json("run", "--resume", "ask")["outcome"] == "done"
    project.run("apply")
    assert project.read("check.sh") == BENT["check.sh"]
