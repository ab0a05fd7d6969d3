"""A provider that fails, hangs or hits a limit; and a runner that is stopped or killed."""

import json
import signal
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import psutil
import pytest
import stand_in
from scripted import PROGRAM, PYTEST
from stand_in import wait_for

from loop_engineer.engine import limits
from loop_engineer.providers import PROVIDERS, calls, failures
from loop_engineer.providers.base import Call, Reply

RUN = ("run", "--goal", "Fix add", "--mode", "patch", "--depth", "lean", "--provider", "claude")
STUBBORN = """
import subprocess, sys
def leave_child(call):
    code = "trap '' TERM; echo $$; exec sleep 90"
    child = subprocess.Popen(["sh", "-c", code], stdout=subprocess.PIPE, start_new_session=True)
    with (call.home / "children").open("ab") as file:
        file.write(child.stdout.readline())
"""
HELD = (
    STUBBORN + "def executor(call):\n    if call.count == 1:\n        leave_child(call)\n        call.wait_for('go')\n"
)


def survivors(project):
    children = project.home / "children"
    pids = [call["pid"] for call in stand_in.calls(project)] + [*map(int, children.read_text().split())]
    return [pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def start(calc):
    """Starts a run, and returns once a step has left a child process."""
    started = []

    def begin(script, *args):
        stand_in.install(calc, script)
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen([PROGRAM, *RUN, *args, "--json"], cwd=calc.root, env=calc.env, **quiet))
        wait_for(lambda: (children := calc.home / "children").exists() and children.read_text())
        return started[0]

    yield begin
    for runner in started:
        runner.terminate()
        runner.communicate(timeout=30)


@pytest.mark.processes
def test_a_usage_limit_is_waited_out_and_costs_no_attempt_and_no_offer(calc):
    stand_in.install(calc, "def executor(call): call.count == 1 and call.fail('Rate limit. Try again in 1s', 429)")
    done = calc.run(*RUN, "--no-check", "--json")
    ended = json.loads(done.stdout)
    assert (ended["outcome"], ended["calls"], ended["tasks"][0]["attempts"]) == ("reviewed", 3, 1)
    assert "is at a usage limit" in done.stderr
    first, second = (call["brief"] for call in stand_in.calls(calc) if call["role"] == "executor")
    assert first == second


def test_a_limit_that_outlasts_the_run_ends_it_at_once(calc):
    stand_in.install(calc, "def planner(call): call.fail('Usage limit. Try again in 3 days 2 hours', 429)")
    assert calc.json(*RUN, "--no-check", code=1)["outcome"] == "exhausted"


def test_a_refused_login_exits_3_and_can_be_resumed(calc):
    stand_in.install(calc, "def planner(call): call.count == 1 and call.fail('Invalid API key', 401)")
    assert "claude auth login" in calc.json(*RUN, "--no-check", code=3)["reason"]
    assert calc.json("run", "--resume", "fix-add")["outcome"] == "reviewed"


@pytest.mark.processes
@pytest.mark.parametrize(
    ("limit", "ending"), [("call_timeout_minutes", "timed out"), ("idle_timeout_minutes", "went silent")]
)
def test_a_call_that_read_of_a_usage_limit_and_then_hangs_is_a_timeout(calc, limit, ending):
    script = """
def executor(call):
    if call.count == 1:
        leave_child(call)
        call.say({"type": "user", "message": "NOTES.md: usage limit reached, try again in 5 hours"})
        print("usage limit", file=sys.stderr, flush=True)
        time.sleep(90)
"""
    stand_in.install(calc, STUBBORN + script)
    done = calc.write({"loop-engineer.yml": f"workflow: {{{limit}: 0.06}}"}).run(*RUN, "--no-check")
    assert f"the call to claude {ending}" in done.stderr and "usage limit" not in done.stderr
    assert not survivors(calc)


@pytest.mark.processes
def test_a_result_is_taken_from_a_program_that_then_hangs(calc):
    hang = "def executor(call):\n    leave_child(call)\n    call.answer(work())\n    time.sleep(200)\n"
    stand_in.install(calc, STUBBORN + hang)
    ended = calc.json(*RUN, "--no-check")
    assert (ended["outcome"], ended["calls"]) == ("reviewed", 3) and not survivors(calc)


@pytest.mark.processes
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "cancel"])
def test_stopping_ends_the_whole_tree_and_leaves_a_report_and_a_resumable_loop(calc, start, how):
    runner = start(HELD, "--no-check")
    if how == "cancel":
        calc.run("cancel")
        assert not survivors(calc)
    else:
        runner.send_signal(getattr(signal, how))
    assert runner.wait(30) == 130 and not survivors(calc)
    assert "cancelled" in calc.read("loop-stack/fix-add/REPORT.md")
    assert calc.json("run", "--resume", "fix-add")["outcome"] == "reviewed"


@pytest.mark.processes
def test_the_time_limit_interrupts_a_call(calc):
    stand_in.install(calc, "def planner(call): time.sleep(100)")
    ended = calc.json(*RUN, "--no-check", "--max-minutes", "0.03", code=1)
    assert ended["outcome"] == "exhausted" and "--max-minutes" in ended["reason"]


@pytest.mark.processes
@pytest.mark.parametrize("place", [(), ("--in-place",)])
def test_after_kill_9_a_resume_ends_done_with_spend_and_attempts_carried_over(calc, start, place):
    script = """
def executor(call):
    if call.count == 1:
        return call.write({"calc.py": "def add(a, b):\\n    return 5\\n"})
    if call.count == 2:
        leave_child(call)
        call.wait_for("go")
"""
    runner = start(STUBBORN + script, "--check", PYTEST, *place)
    runner.kill()
    runner.wait()
    ended = calc.json("run", "--resume", "fix-add")
    assert (ended["outcome"], ended["tasks"][0]["attempts"], ended["turns"]) == ("done", 2, 2)
    assert sum(one["cost"] for one in calc.json("report")["spend"]) == 0.25 * (len(stand_in.calls(calc)) - 1)
    assert not survivors(calc)


@pytest.mark.processes
def test_while_a_run_drives_a_loop_nothing_else_does(calc, start):
    runner = start(HELD, "--no-check", "--in-place")
    answer = calc.json("next")
    assert (answer["waiting"], answer["steps"]) == ("run", [])
    for args in (("resume",), ("run", "--resume", "fix-add"), (*RUN, "--no-check", "--in-place")):
        assert "fix-add" in calc.run(*args, code=2).stderr
    (calc.home / "go").touch()
    assert runner.wait(60) == 0


@pytest.mark.processes
def test_a_detached_run_outlives_its_starter(calc, start):
    runner = start(HELD, "--no-check", "--detach")
    assert runner.wait(30) == 0 and json.loads(runner.stdout.read())["outcome"] is None
    (calc.home / "go").touch()
    assert wait_for(lambda: calc.json("status", "fix-add")["outcome"]) == "reviewed"


@pytest.mark.parametrize("provider", ["claude", "cursor"])
def test_a_300_kb_prompt_arrives_whole(project, provider):
    stand_in.install(project, program=PROVIDERS[provider].program)
    text = "# Step 1: planner\n" + 'a line 🙂 "$HOME" `x`\n' * 13_000
    brief = project.write({"brief.md": text}).root / "brief.md"
    request = Call(brief, project.root, project.root, project.home, None, None, False, False, False, 60, project.root)
    called = calls.call(
        PROVIDERS[provider],
        request,
        project.env,
        calls.Supervision(60, bool, project.home / "log", project.home / "action"),
    )
    assert called.reply.text and stand_in.calls(project)[0]["brief"] == text


@pytest.mark.parametrize(
    ("error", "status", "kind"),
    [
        ("You've hit your session limit · resets 3pm", None, "limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", None, "limit"),
        ("Overloaded", 529, "outage"),
        ("Credit balance is too low", 400, "billing"),
        ("unexpected status 401 Unauthorized", None, "login"),
        ("Not logged in · Please run /login", None, "login"),
        ("Prompt is too long", 400, "other"),
    ],
)
def test_a_failure_is_classed_by_the_hosts_own_words(error, status, kind):
    assert failures.kind(Reply(None, error, status)) == kind


@pytest.mark.parametrize(
    ("error", "hours"),
    [
        ("Try again in 2 hours 30 minutes.", 2.5),
        ("Please retry in 1800.0s", 0.5),
        ("limit · resets 3pm (Europe/Berlin)", 3),
        ("limit · resets 9:30am (Europe/Berlin)", 21.5),
        ("limit · resets Jan 1 at 12pm (Europe/Berlin)", 48),
        ("limit · resets 3pm (Nowhere/Land)", None),
        ("Try again in 5 fortnights", None),
        ("Try again later", None),
    ],
)
def test_the_end_of_a_limit_is_read(error, hours):
    now = datetime(2026, 12, 30, 12, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    assert failures.reset_time(Reply(error=error), now) == (hours and now + hours * 3600)


def test_a_limit_with_no_time_backs_off_a_bounded_number_of_times(calc, monkeypatch):
    stand_in.install(calc, "def planner(call): call.fail('Too many requests', 429)")
    monkeypatch.setattr(limits, "BACK_OFF", (0.01, 0.02))
    calc.run(*RUN, "--no-check", code=1)
    assert "still at a usage limit after 2 waits" in calc.json("report")["reason"]
    assert len(stand_in.calls(calc)) == 3


@pytest.mark.processes
def test_a_silent_call_that_keeps_changing_files_is_left_to_work(calc):
    script = """
    def executor(call):
        for n in range(24):
            call.write({"calc.py": f"# {n}"})
            time.sleep(0.25)
    """
    stand_in.install(calc.write({"loop-engineer.yml": "workflow: {idle_timeout_minutes: 0.05}"}), script)
    assert calc.json(*RUN, "--no-check")["calls"] == 3
