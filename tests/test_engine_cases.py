"""What the loop acts on stays as written, the user's deletions hold, and every view tells the same story."""

import json
import subprocess
import time

import pytest
import stand_in
from dashboard import serving
from scripted import FIXED, PROGRAM, task, work

from loop_engineer import api

RUN = ("run", "--goal", "Fix add", "--mode", "patch", "--depth", "lean", "--no-check")


def test_what_looks_like_a_secret_changes_no_criterion_path_or_diff(calc):
    path, criterion = "docs/sk-learn-v2-migration.md", 'Logging in with password="letmein" works'
    calc.init("--git", "yes", "--check", "true")
    plan = [{**task(), "criteria": [criterion]}]
    calc.drive(plan, "verifier", executor=calc.edits({path: "Notes\n", "lexer.py": 'token = "NUMBER"\n'}))
    assert criterion in calc.briefs("executor")[0] and criterion in calc.briefs("verifier")[0]
    assert 'token = "NUMBER"' in calc.read(calc.seen[-1]["brief"].replace(".md", ".diff"))
    calc.run("resume")
    assert calc.drive()["outcome"] == "done"
    assert path in calc.git("show", "--name-only")


def test_a_secret_in_a_reviewers_gap_reaches_the_worker_and_not_the_report(calc):
    secret = "ghp_" + "a1" * 18
    calc.init("--check", "true")
    calc.drive(verifier={"summary": "No.", "verdict": "fail", "gaps": [f"calc.py holds {secret}"]})
    assert secret in calc.briefs("executor")[1]
    assert secret not in calc.view("REPORT.md") + calc.view("report.json")


def test_a_line_that_the_user_deletes_from_memory_stays_deleted(calc):
    memory = "loop-stack/.global/MEMORY.md"

    def executor(step):
        if step["task"] == "T2":
            calc.write({memory: "".join(row for row in calc.read(memory).splitlines(True) if "wrong" not in row)})
        return work(learnings=["A wrong idea", f"{step['task']} taught this"])

    calc.init("--check", "true")
    assert calc.drive([task(), task("Two", 2), task("Three", 3)], executor=executor)["outcome"] == "done"
    assert "T3 taught" in calc.read(memory) and "wrong" not in calc.read(memory)
    assert "A wrong idea" in calc.briefs("executor")[1] and "A wrong idea" not in calc.briefs("executor")[2]


def test_a_resume_keeps_the_provider_that_was_picked(calc):
    stand_in.install(calc, "def planner(call): return 'Nothing' if call.count < 4 else None", program="codex")
    stand_in.install(calc, logged_in=False)
    assert calc.json(*RUN, code=1)["outcome"] == "blocked"
    stand_in.install(calc)
    assert calc.json("run", "--resume", "fix-add")["outcome"] == "reviewed"
    assert {call["program"] for call in stand_in.calls(calc)} == {"codex"}


@pytest.mark.processes
def test_every_view_agrees_on_a_long_call_and_on_a_killed_runner(calc):
    def views():
        status, detail = calc.json("status", "fix-add"), dashboard.ask("loops/fix-add")
        loop = {
            status["state"],
            calc.json("report")["state"],
            detail["state"],
            dashboard.ask("loops")["loops"][0]["state"],
        }
        return loop, status["steps"][0]["state"], detail["timeline"][-1]["verdict"]

    stand_in.install(calc, "def planner(call): call.wait_for('go')")
    with subprocess.Popen([PROGRAM, *RUN], cwd=calc.root, env=calc.env, stderr=subprocess.DEVNULL) as runner:
        stand_in.wait_for(lambda: stand_in.calls(calc))
        journal = calc.root / "loop-stack/fix-add/journal.jsonl"
        lines = [json.loads(row) for row in journal.read_text().splitlines()]
        journal.write_text("".join(json.dumps({**row, "at": row["at"] - 31 * 60}) + "\n" for row in lines))
        with serving(calc) as dashboard:
            assert views() == ({"running"}, "running", "running")
            runner.kill()
            runner.wait()
            assert views() == ({"interrupted"}, "stuck", "interrupted")  # a status has only the released words
    assert "interrupted" in calc.run("report").stdout and "interrupted" in calc.run("status").stdout
    assert calc.json("report")["next"] == ["loop-engineer run --resume fix-add"]
    calc.run("cancel")


@pytest.mark.slow
def test_a_late_apply_is_not_the_loops_time(calc, monkeypatch):
    stand_in.install(calc)
    calc.run(*RUN)
    before, now = calc.json("report")["seconds"], time.time
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    calc.run("apply")
    assert calc.read("calc.py") == FIXED and calc.json("report")["seconds"] == before


def test_a_goal_with_terminal_escapes_is_plain_text(project):
    project.init("--no-check", goal="Make it \x1b[31mred\x1b[0m\x1b]0;title\x07 now")
    project.run("cancel")
    assert project.report()["goal"] == "Make it red now" and "\x1b" not in project.view("REPORT.md")


def test_goals_in_another_script_get_ids_that_tell_them_apart(project):
    goals = ("日付の解析を修正する", "請求書を追加する", "CSVを追加する", "CSVを削除する")
    ids = [project.init("--no-check", goal=goal)["loop"] for goal in goals]
    assert [id.split("-")[0] for id in ids] == ["loop", "loop", "csv", "csv"]
    assert all(len(id.split("-")[1]) == 6 for id in ids) and len(set(ids)) == 4


def test_a_role_and_a_blocking_severity_can_be_given_as_flags(calc):
    stand_in.install(calc)
    assert calc.json(*RUN, "--role", "Planner=claude:opus", "--dry-run")["providers"]["planner"] == "claude:opus"
    assert "ROLE=SPEC" in calc.json(*RUN, "--role", "planner", code=2)["error"]
    calc.init("--no-check", "--block-severity", "low", depth="full")
    calc.drive(until="auditor")
    assert "severities blocks: low" in calc.briefs("auditor")[0]


def test_the_dashboards_form_offers_every_option():
    from test_dashboard import STATIC

    form = (STATIC / "form.js").read_text() + (STATIC / "parts.js").read_text()
    assert [name for name, _, _ in api.options() if name not in form] == []
