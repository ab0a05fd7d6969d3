"""Which checks a loop has, and what it makes of those that were failing before it."""

import json

import pytest
import stand_in
from scripted import task, work
from shop import BUGGY, CHECK, FILES, in_turn, run, worker

PASSES = "require('node:test')('a', () => {})\n"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.slow
@pytest.mark.parametrize("script", ["echo ok", "node --check a.js"])
def test_a_new_project_whose_test_script_runs_no_test_ends_reviewed(project, script):
    project.init(mode="build")
    status = project.drive(executor=worker(project, {**package(test=script), "a.js": "1\n"}))
    assert status["outcome"] == "reviewed" and "run a test" in status["reason"]
    assert "the loop wrote this check itself" in project.view("REPORT.md")


@pytest.mark.slow
def test_a_check_that_a_later_task_adds_is_taken_up(project):
    failing = {**package(build="true", test="node --test"), "a.test.js": PASSES.replace("{}", "{ throw 1 }")}
    project.init(mode="build")
    scripts = in_turn(worker(project, package(build="true")), worker(project, failing), lambda _: work())
    status = project.drive([task(), task("Two", 2)], executor=scripts)
    assert (status["outcome"], status["checks"]) == ("partial", ["npm run build", "npm test"])


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [True, False])
def test_a_red_linter_may_be_put_out_of_scope_but_a_test_may_not(project, at_once):
    project.write({**package(test="node --test", lint="exit 1"), "a.test.js": PASSES}).init()
    first = {"summary": "Planned.", "tasks": [task()]}
    plans = [{**first, "out_of_scope": ["npm test"]}, *([] if at_once else [first])]
    plans = iter([*plans, {**(first if at_once else {"summary": "No more."}), "out_of_scope": ["npm run lint"]}])
    status = project.drive(planner=lambda _: next(plans))
    assert (status["outcome"], len(status["tasks"])) == ("reviewed", 1) and "out of scope" in status["reason"]
    assert "`npm test` cannot be out of scope" in project.briefs("planner")[1]


@pytest.mark.slow
def test_old_failures_may_stay_on_the_users_word_and_a_loop_that_ends_on_them_says_so(project):
    status = run(project.write(FILES | BUGGY), {"notes.md": "x"})
    assert status["outcome"] == "partial" and "--allow-old-failures" in status["reason"]
    project.run(*project.report()["next"][-1].split()[1:])
    assert project.drive()["outcome"] == "done"
    fails_too = {"test_new.py": FILES["test_shop.py"]}
    assert run(project, fails_too, flags=["--allow-old-failures"], check=CHECK)["outcome"] == "partial"


def test_a_missing_program_is_warned_of_and_resume_replaces_the_check(project):
    stand_in.install(project)
    assert "pytset is not found" in project.json("run", "--goal", "A", "--check", "pytset", "--dry-run")["warnings"][0]
    assert "pytset is not found" in project.run("init", "--goal", "A", "--mode", "patch", "--check", "pytset").stderr
    project.loop = "a"
    assert "resume --check" in project.drive()["reason"]
    assert "without a shell" in project.run("resume", "--check", "a | b", code=2).stderr
    project.run("resume", "--check", "true")
    status = project.drive()
    assert (status["outcome"], status["checks"]) == ("done", ["true"])


def test_a_check_runs_in_its_folder_and_one_command_may_serve_two(project):
    config = "checks:\n  - {command: test -e ok, cwd: api}\n  - cd web && test -e ok\n"
    project.write({"loop-engineer.yml": config, "api/ok": "", "web/other": ""}).init()
    plan = [task(checks=["cd web && test -e ok"])]
    status = project.drive(plan, executor=in_turn(lambda _: work(), worker(project, {"web/ok": ""})))
    assert (status["outcome"], status["tasks"][0]["attempts"]) == ("done", 2)
    assert status["checks"] == ["cd api && test -e ok", "cd web && test -e ok"]


@pytest.mark.parametrize("flags", [("--check", "cd .. && true"), ("--may-change-tests", "../*.py")])
def test_a_folder_or_glob_that_leaves_the_project_is_refused(project, flags):
    assert "inside" in project.json("init", "--goal", "A", *flags, code=2)["error"]
    assert not (project.root / "loop-stack").exists()


@pytest.mark.parametrize("fails_first", [True, False])
def test_a_check_that_a_task_makes_fail_every_other_run_is_reported(project, fails_first):
    flip = '[ -e on ] || exit 0; if [ -e "$HOME/odd" ]; then rm "$HOME/odd"; exit 1; fi; touch "$HOME/odd"\n'
    if fails_first:
        (project.home / "odd").touch()
    assert run(project.write({"flip.sh": flip}), {"on": ""}, check="sh flip.sh")["outcome"] == "done"
    assert "passed only at its second run" in project.view("REPORT.md")
