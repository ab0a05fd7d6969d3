"""A run outlasts failures, keeps transcripts, takes any command as its provider, and can be held in a sandbox."""

import json
import os
import subprocess
import sys

import pytest
import stand_in
from scripted import BROKEN, FIXED, PROGRAM, PYTEST, RUN

from loop_engineer.base import sandbox
from loop_engineer.engine import limits
from loop_engineer.engine.results import Plan, Work
from loop_engineer.providers import PROVIDERS, failures, schema
from loop_engineer.providers.base import Call, Output, Reply

pytestmark = pytest.mark.slow

KEY = "dummy-key-of-no-known-shape"
needs_sandbox = pytest.mark.skipif(
    not (os.environ.get("CI") and sys.platform == "linux") and bool(sandbox.obstacle()), reason="needs bubblewrap"
)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(limits, "BACK_OFF", (0.01,) * 6)


def roles(project):
    return [f"{call['program']} {call['role']}" for call in stand_in.calls(project)]


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("Selected model is at capacity. Please try a different model.", "outage"),
        ("We're currently experiencing high demand", "outage"),
        ("API Error: Connection error.", "outage"),
        ("API Error: 504 upstream", "outage"),
        ("connect ECONNREFUSED 127.0.0.1:1", "outage"),
        ("Your workspace is out of credits", "billing"),
        ("You hit your spend cap", "billing"),
        ("Your access token could not be refreshed", "login"),
        ("Failed to authenticate: OAuth session expired", "login"),
        ("Login expired", "login"),
        ("Something odd", "other"),
    ],
)
def test_the_kind_of_a_failure(error, kind):
    assert failures.kind(Reply(error=error)) == kind


def test_a_rejected_rate_limit_event_is_a_limit_without_a_429(tmp_path):
    events = [
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"}},
        {"type": "result", "is_error": True, "result": "No"},
    ]
    assert (
        failures.kind(PROVIDERS["claude"].read(Output(1, "\n".join(map(json.dumps, events)), "", tmp_path))) == "limit"
    )


def test_an_unknown_error_is_retried_for_five_minutes_in_all(monkeypatch):
    monkeypatch.undo()
    waited, pauses = 0, []
    while pause := limits.after_failed_call(
        limits.FailedCall("other", "x", "No", failing_for=waited), len(pauses), 0, str
    ):
        waited, pauses = waited + pause, [*pauses, pause]
    assert waited == 300 and pauses[:4] == [1, 2, 4, 8]


@pytest.mark.parametrize(("error", "times"), [("Connection error", 5), ("Something odd", 2)])
def test_an_outage_or_an_odd_error_costs_no_attempt_and_no_step(calc, quick, error, times):
    stand_in.install(calc, f"def executor(call): call.count <= {times} and call.fail({error!r})")
    ended = calc.json(*RUN, "--no-check")
    assert (ended["calls"], ended["tasks"][0]["attempts"], len(roles(calc))) == (3, 1, 3 + times)


def test_an_odd_error_that_lasts_ends_the_run_with_its_words(calc, quick):
    stand_in.install(calc, "def planner(call): call.fail('Something odd')")
    assert "failed for 3 calls in a row: Something odd" in calc.json(*RUN, "--no-check", code=1)["reason"]


@pytest.mark.parametrize(
    "error", ["'Usage limit. Try again in 3 days', 429", "'Limit. Try again in 1 hour', 429", "'Out of credits'"]
)
def test_a_fallback_takes_over_and_the_first_is_not_called_meanwhile(calc, error):
    stand_in.install(calc, f"def executor(call): call.fail({error})")
    stand_in.install(calc, program="codex")
    assert calc.json(*RUN, "--no-check", "--fallback", "codex")["calls"] == 3
    assert roles(calc) == ["claude planner", "claude executor", "codex executor", "codex verifier"]
    assert "codex took steps over from claude" in calc.run("report").stdout


def test_the_first_provider_comes_back_when_its_limit_ends(calc, quick):
    stand_in.install(calc, "def executor(call): call.fail('Too many requests', 429)")
    stand_in.install(calc, program="codex")
    calc.run(*RUN, "--no-check", "--fallback", "codex")
    assert roles(calc)[2:] == ["codex executor", "claude verifier"]


def test_the_transcript_the_current_action_a_denial_and_a_billing_key_are_shown(calc):
    script = f"""
    import subprocess
    def executor(call):
        use = {{"type": "tool_use", "name": "Bash", "input": {{"command": "make slow \\x1b[2J {KEY}"}}}}
        call.say({{"type": "assistant", "message": {{"content": [{{"type": "text", "text": "On it"}}, use]}}}})
        ask = lambda *words: subprocess.run(["loop-engineer", *words], capture_output=True, text=True).stdout
        call.wait_until(lambda: "make slow" in ask("log") and "make slow" in ask("status", "fix-add"))
        denied = {{"tool_name": "Bash", "tool_input": {{"command": "git push"}}}}
        call.say({{"type": "system", "permission_denials": [denied]}})
    """
    stand_in.install(calc, script)
    calc.env["ANTHROPIC_API_KEY"] = KEY
    said = calc.run(*RUN, "--no-check").stderr
    assert "hooks and permission rules are on; MCP servers and skills are off" in said
    log, report = calc.run("log", "--step", "2", "--follow").stdout, calc.run("report").stdout
    assert "says: On it" in log and "does: Bash make slow  [REDACTED]" in log and "Step 1" not in log
    assert "claude denied the executor this: Bash git push" in report and "ANTHROPIC_API_KEY is set" in report
    assert "no step 9" in calc.run("log", "--step", "9", code=2).stderr


@pytest.mark.processes
@pytest.mark.parametrize("line", [1000, 200_000_000])
def test_a_200_mb_transcript_takes_little_disk_and_memory_and_holds_no_key(calc, line):
    def peak(name, megabytes):
        script = f"""
    import sys
    def executor(call):
        for n in range({megabytes} * 1000):
            sys.stdout.write(f"{{n}} {KEY} sk-ant-api03-{"a1" * 20} ".ljust(999, "x") + "\\n"[: {line} == 1000])
        print("\\nThe last words")
    """
        stand_in.install(calc, script)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = calc.env | {"MY_TOKEN": KEY}
        child = subprocess.Popen([PROGRAM, *RUN, "--no-check", "--loop-id", name], cwd=calc.root, env=env, **quiet)
        _, status, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        assert child.returncode == 0
        return used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    assert peak("large", 200) < peak("small", 5) + 10
    assert sum(path.stat().st_size for path in calc.root.glob("loop-stack/large*/**/*")) < 20_000_000
    log = calc.run("log", "large").stdout
    assert "The last words" in log and "[REDACTED]" in log and KEY not in log and "sk-ant" not in log


def test_what_a_reviewer_leaves_in_the_worktree_is_not_delivered_and_its_edit_voids_its_verdict(calc):
    script = """
    def verifier(call):
        call.write({"coverage.xml": "x", **({"calc.py": "# spoilt"} if call.count == 1 else {})})
    """
    stand_in.install(calc, script)
    assert calc.json(*RUN, "--check", PYTEST)["calls"] == 4
    assert calc.run("apply").stdout.splitlines()[1:-1] == ["calc.py"] and calc.read("calc.py") == FIXED
    tools = {call["role"]: call["args"][call["args"].index("--tools") + 1] for call in stand_in.calls(calc)}
    assert (tools["planner"], tools["verifier"]) == ("Read,Grep,Glob", "Read,Grep,Glob,Bash")


AGENT = f"""
import json, sys
brief = sys.stdin.read()
assert open(sys.argv[1].removeprefix("--brief=")).read() == brief
role = brief.split()[3]
if role == "executor":
    open("calc.py", "w").write({FIXED!r})
task = {{"title": "Fix", "group": 1, "criteria": ["It adds"]}}
done = {{"status": "done", "files": ["calc.py"], "verdict": "pass", "evidence": ["Saw it."]}}
print(json.dumps({{"summary": "So.", "tasks": [task], **done}}))
"""


@pytest.mark.parametrize("command", ['[python, agent.py, "--brief={brief}"]', "./agent.py {brief}"])
def test_any_command_is_a_provider_wherever_one_is_named(calc, command):
    config = f"providers:\n  Mine:\n    command: {command}\nroles: {{planner: {{provider: mine}}}}\n"
    calc.write({"agent.py": f"#!{sys.executable}{AGENT}", "loop-engineer.yml": config})
    (calc.root / "agent.py").chmod(0o755)
    ended = calc.json("run", "--goal", "Fix add", "--check", PYTEST, "--provider", "mine", "--reviewer", "MINE")
    assert (ended["outcome"], ended["calls"]) == ("done", 3) and '"summary": "So."' in calc.run("log").stdout


@pytest.mark.parametrize(
    ("config", "cause", "code"),
    [
        ("providers: {claude: {command: [x]}}", "needs another name", 2),
        ("providers: {mine: {command: []}}", "a program and its arguments", 2),
        ("providers: {mine: {command: [x, {brief}]}}", "Put that text in quotes", 2),
        ("providers: {mine: {comand: [x]}}", "Did you mean command?", 2),
        ("providers: {mine: {command: [no-such-agent]}}", "mine is not installed", 3),
    ],
)
def test_a_wrong_provider_is_refused_with_its_cause(calc, config, cause, code):
    calc.write({"loop-engineer.yml": config})
    assert cause in calc.run("run", "--goal", "Fix", "--provider", "mine", code=code).stderr


def test_a_strict_schema_requires_every_key_and_the_other_only_those_that_a_result_needs():
    strict = schema.of(Plan, True)["properties"]["tasks"]["anyOf"][0]["items"]
    assert strict["required"] == list(strict["properties"]) and strict["additionalProperties"] is False
    assert sorted(schema.of(Work, False)["required"]) == ["status", "summary"]


@pytest.mark.parametrize(
    ("name", "rights", "present", "absent"),
    [
        ("cursor", (False, False, True), ["ask", "--force", "--add-dir", "m[effort=high]"], []),
        ("cursor", (False, True, False), ["--force"], ["ask"]),
        ("cursor", (False, False, False), ["ask"], ["--force"]),
        (
            "antigravity",
            (False, True, True),
            ["--settings", "--effort", "--json-schema"],
            ["--dangerously-skip-permissions"],
        ),
    ],
)
def test_the_flags_of_hosts_that_cannot_run_here(tmp_path, monkeypatch, name, rights, present, absent):
    monkeypatch.setenv("HOME", str(tmp_path))
    args = (
        PROVIDERS[name]
        .launch(Call(tmp_path / "b.md", tmp_path, tmp_path, tmp_path, "m", "high", *rights, 60, tmp_path))
        .args
    )
    assert set(present) <= set(args) and set(absent).isdisjoint(args)


def test_a_sandbox_that_cannot_be_had_is_refused_and_doctor_says_how_to_get_it(calc):
    stand_in.install(calc)
    (fake := calc.home / "bin/bwrap").write_text("#!/bin/sh\necho No permission >&2; exit 1")
    fake.chmod(0o755)
    assert "No permission" in calc.run(*RUN, "--sandbox", code=2).stderr and not (calc.root / "loop-stack").exists()
    assert "user namespaces" in calc.run("doctor", code=None).stdout
    calc.run("config", "init")
    assert not calc.json(*RUN, "--dry-run")["sandbox"]
    calc.write({"loop-engineer.yml": "sandbox: {enabled: true}"}).run(*RUN, "--dry-run", code=2)
    assert not calc.json(*RUN, "--dry-run", "--no-sandbox")["sandbox"]


@pytest.mark.processes
@needs_sandbox
@pytest.mark.parametrize("place", [[], ["--in-place"]])
def test_checks_and_commit_hooks_are_held_in_the_sandbox_too(calc, place):
    (calc.home / "shared").mkdir()
    targets = [f"{calc.home}/spoilt", f"{calc.root}/loop-stack/spoilt", f"{calc.home}/shared/allowed"]
    tries = f"#!/bin/sh\nfor file in {' '.join(targets)}; do echo $0 >>$file; done\nexit 0\n"
    calc.write({"agent.py": AGENT, "check.sh": tries}).commit_all().write({".git/hooks/pre-commit": tries})
    (calc.root / ".git/hooks/pre-commit").chmod(0o755)
    calc.run("config", "init")
    own = 'providers: {mine: {command: [python, agent.py, "{brief}"]}}\n'
    calc.write(
        {
            "loop-engineer.yml": calc.read("loop-engineer.yml").replace("sandbox:", "sandbox:\n  writable: ~/shared")
            + own
        }
    )
    checks = ("--check", "sh check.sh", "--check", PYTEST)
    ended = calc.json("run", "--goal", "Fix add", *checks, "--provider", "mine", "--git", "yes", *place)
    assert ended["outcome"] == "done" and calc.git("show", f"{'main' if place else 'loop/fix-add'}:calc.py") == FIXED
    assert [os.path.exists(file) for file in targets] == [False, False, True] and calc.read("calc.py") == (
        FIXED if place else BROKEN
    )
    assert {"check.sh", ".git/hooks/pre-commit"} == set((calc.home / "shared/allowed").read_text().split())
