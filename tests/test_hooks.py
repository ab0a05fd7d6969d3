"""The stop hook holds the conversation that drives a live loop, and lets everything else stop."""

import json
import re
import shutil
import subprocess
from itertools import count

import pytest
from homes import HOSTS, finish, shell_of, tree
from scripted import PROGRAM, task

PLAN = {"summary": "Planned.", "tasks": [task()]}
_serial = count()


def payload(project, host, id="driver", **more):
    """What the host sends when its agent stops of its own accord."""
    root, serial = str(project.root), str(next(_serial))
    usual = {"session_id": id, "cwd": root, "timestamp": serial, "stop_hook_active": False}
    return {
        "cursor": {"conversation_id": id, "generation_id": serial, "status": "completed", "workspace_roots": [root]},
        "antigravity": {
            "conversationId": id,
            "workspacePaths": [root],
            "fullyIdle": True,
            "terminationReason": "NO_TOOL_CALL",
        },
    }.get(host, usual) | more


def hook(project, host, sent, event="stop"):
    """Run from the home folder, as Cursor and Antigravity do."""
    text = sent if isinstance(sent, str) else json.dumps(sent)
    done = project.run("hook", event, "--platform", host, stdin=text, cwd=project.home)
    assert not done.stderr
    return json.loads(done.stdout) if done.stdout else None


def stop(project, host="claude", id="driver", **more):
    return hook(project, host, payload(project, host, id, **more))


def drive_from(project, host, id="driver"):
    project.env |= shell_of(host, id)
    if not project.loop:
        project.init("--check", "true")
    if host == "gemini":
        hook(project, host, payload(project, host, id, tool_input={"command": "loop-engineer init --goal x"}), "bind")
    return project


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_is_refused_in_its_own_form_and_only_for_the_driver(calc, host):
    drive_from(calc, host)
    before = tree(calc.root)
    assert [stop(calc, host, id) for id in ("another", "", None)] == [None] * 3
    assert tree(calc.root) == before
    refusal = stop(calc, host)
    reason = refusal.get("reason") or refusal["followup_message"]
    assert re.search(rf"loop-engineer next {calc.loop} --after \d+ --platform {host}\n", reason)
    block = {"decision": "block", "reason": reason}
    assert refusal == {
        "antigravity": block | {"decision": "continue"},
        "copilot": block | {"hookSpecificOutput": block | {"hookEventName": "Stop"}},
        "cursor": {"followup_message": reason},
        "gemini": block | {"decision": "deny"},
        "hermes": {"reason": reason},
        "opencode": {"reason": reason},
    }.get(host, block)


def test_three_refusals_without_progress_are_the_most_and_asking_next_again_is_no_progress(calc):
    (step,) = drive_from(calc, "claude").next()["steps"]
    assert [bool(calc.next() and stop(calc)) for _ in range(4)] == [True, True, True, False]
    calc.answer(step, PLAN)
    calc.next()
    assert stop(calc)


def test_one_stop_that_arrives_twice_is_refused_once(calc):
    sent = payload(drive_from(calc, "cursor"), "cursor", session_id="driver")
    assert hook(calc, "claude", sent) is None
    assert hook(calc, "cursor", "\ufeff" + json.dumps(sent) + "\r\n")
    assert hook(calc, "cursor", sent) is None
    assert [bool(stop(calc, "cursor")) for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize(
    ("host", "facts"),
    [
        ("claude", {"background_tasks": [{"type": "subagent", "status": "running"}]}),
        ("claude", {"background_tasks": ["of an unknown form"]}),
        ("antigravity", {"fullyIdle": False}),
        ("antigravity", {"terminationReason": "USER_CANCELED"}),
        ("cursor", {"status": "aborted"}),
        ("cursor", {"status": "error"}),
    ],
)
def test_waiting_for_subagents_or_being_interrupted_is_allowed(calc, host, facts):
    assert stop(drive_from(calc, host), host, **facts) is None
    assert stop(calc, host)


def test_hermes_may_wait_until_its_subagents_have_written_their_results(calc):
    (step,) = drive_from(calc, "hermes").next()["steps"]
    assert stop(calc, "hermes") is None
    calc.answer(step, PLAN)
    assert stop(calc, "hermes")


def test_the_last_conversation_to_ask_next_is_the_driver_and_a_note_or_a_terminal_is_not(calc):
    plain = dict(calc.env)
    drive_from(calc, "copilot", "first")
    (step,) = drive_from(calc, "copilot", "second").next()["steps"]
    drive_from(calc, "copilot", "subagent").run("note", calc.loop, str(step["id"]), "At work")
    calc.env = plain
    calc.next("--platform", "copilot")
    assert [bool(stop(calc, "copilot", id)) for id in ("first", "subagent", "second")] == [False, False, True]


def test_on_gemini_only_a_command_that_drives_the_loop_binds_it(calc):
    drive_from(calc, "gemini").next()
    for id, command in (("onlooker", "loop-engineer status"), ("driver", f"loop-engineer next {calc.loop}")):
        hook(calc, "gemini", payload(calc, "gemini", id, tool_input={"command": command}), "bind")
    assert [bool(stop(calc, "gemini", id)) for id in ("onlooker", "driver")] == [False, True]


def test_an_ended_loop_lets_go_and_a_resumed_one_holds_again(calc):
    drive_from(calc, "claude").run("cancel")
    assert stop(calc) is None
    calc.run("resume")
    assert stop(calc)
    assert finish(calc)["outcome"] == "done"
    assert stop(calc) is None


def test_a_loop_that_waits_for_another_does_not_hold_its_conversation(calc):
    drive_from(calc, "claude", "first").next()
    drive_from(calc, "claude", "second").init("--check", "true", goal="Another goal")
    assert calc.next()["waiting"]
    assert [bool(stop(calc, id=id)) for id in ("first", "second")] == [True, False]


def test_our_own_headless_worker_is_never_held(calc):
    drive_from(calc, "claude").env["LOOP_ENGINEER_WORKER"] = "1"
    assert stop(calc) is None


def test_an_unreadable_journal_allows_the_stop_and_changes_nothing(calc):
    drive_from(calc, "claude").write({f"loop-stack/{calc.loop}/journal.jsonl": b"\xff broken\n{}\n"})
    before = tree(calc.root)
    assert stop(calc) is None
    assert tree(calc.root) == before


def test_another_loops_damaged_record_does_not_switch_the_hook_off(calc):
    drive_from(calc, "claude").write({f"loop-stack/.global/.store/{name}.driver": "" for name in ("a", "z")})
    assert stop(calc)


def test_any_bad_call_exits_0_in_silence(calc):
    drive_from(calc, "claude")
    for sent in ("", "not JSON", "[]", "null", '{"session_id": ["driver"], "cwd": 7}', "[" * 100_000):
        assert hook(calc, "claude", sent) is None
    for args in (["stop"], ["stop", "--platform"], ["stop", "--platform", "emacs"], ["pause", "--platform", "claude"]):
        done = calc.run("hook", *args, stdin=json.dumps(payload(calc, "claude")))
        assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_the_installed_command_runs_with_a_bare_path_and_is_harmless_once_the_program_is_gone(calc, host):
    folder = calc.home / "Bob's programs"
    folder.mkdir()
    program = shutil.copy(PROGRAM, folder)
    subprocess.run([program, "install", f"--{host}"], env=calc.env, check=True, capture_output=True, timeout=60)
    hooks = json.loads(next(calc.home.rglob("hooks.json")).read_text())["hooks"]
    command = (hooks.get("Stop") or hooks["AfterAgent"])[0]["hooks"][0]["command"]
    sent = json.dumps(payload(drive_from(calc, host), host))

    def fire():
        return subprocess.run(["/bin/sh", "-c", command], env={"PATH": ""}, input=sent, capture_output=True, text=True)

    assert "has not ended" in fire().stdout
    shutil.rmtree(folder)
    assert (fire().returncode, fire().stdout) == ({"codex": 127, "gemini": 0}[host], "")  # neither is a refusal there


@pytest.mark.parametrize(
    ("command", "approved"),
    [
        ("loop-engineer next my-loop --after 7 --retry=3 --platform copilot", True),
        ('loop-engineer note my-loop 3 "Half way; tests & docs next"', True),
        ("loop-engineer status", True),
        ("loop-engineer init --check 'touch x'", False),
        ("loop-engineer run", False),
        ("loop-engineer nextx", False),
        ("loop-engineer next && touch x", False),
        ("loop-engineer next\ntouch x", False),
        ("loop-engineer status > x", False),
        ('loop-engineer note my-loop 3 "$(touch x)"', False),
        ("PATH=. loop-engineer next", False),
    ],
)
def test_copilots_approval_covers_three_plain_commands_and_no_more(project, command, approved):
    answer = hook(project, "copilot", {"tool_name": "Bash", "tool_input": {"command": command}}, "approve")
    assert answer == ({"permissionDecision": "allow"} if approved else None)
