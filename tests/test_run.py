"""`run`, with stand-in providers: who is called, what is refused, and what it costs."""

import json
import re
import shutil

import pytest
import stand_in
from scripted import BROKEN, FIXED, PYTEST

pytestmark = pytest.mark.slow

GOAL = ("--goal", "Fix add", "--mode", "patch", "--depth", "lean")
RUN = ("run", *GOAL, "--provider", "claude")


def roles(project):
    return [(call["program"], call["role"]) for call in stand_in.calls(project)]


def only_git_on_path(project):
    (project.home / "bin").mkdir(exist_ok=True)
    (project.home / "bin/git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(project.home / "bin")


def test_a_run_ends_done_with_spend_by_role_and_the_limits_said_first(calc):
    stand_in.install(calc)
    done = calc.run(*RUN, "--check", PYTEST, "--in-place")
    assert "20 turns" in done.stderr and "480 minutes, $25" in done.stderr
    assert "fix-add: done" in done.stdout and "Cost: $0.75" in done.stdout
    assert calc.read("calc.py") == FIXED
    spend = {one["role"]: (one["input_tokens"], one["cost"]) for one in calc.json("report")["spend"]}
    assert spend == dict.fromkeys(("planner", "executor", "verifier"), (100, 0.25))


@pytest.mark.parametrize(
    ("provider", "program", "flags"),
    [
        ("claude", "claude", ("dontAsk", "acceptEdits", "dontAsk")),
        ("codex", "codex", ("read-only", "workspace-write", 'default_permissions="review"')),
        ("cursor", "cursor-agent", ("ask", "--force", "--force")),
        ("antigravity", "agy", (None, "--dangerously-skip-permissions", None)),
    ],
)
def test_the_planner_reads_the_executor_writes_and_the_verifier_runs(calc, provider, program, flags):
    stand_in.install(calc, program=program)
    assert calc.json("run", *GOAL, "--provider", provider, "--no-check")["outcome"] == "reviewed"
    for call, flag in zip(stand_in.calls(calc), flags, strict=True):
        assert set(flags).intersection(call["args"]) == {flag} - {None}


def test_antigravity_saying_success_after_a_timeout_is_no_result(calc):
    script = """
    def planner(call):
        call.say({"status": "SUCCESS", "response": "half a pl", "finished_reason": "print_timeout"})
        raise SystemExit(0)
    """
    stand_in.install(calc, script, "agy")
    ended = calc.json("run", *GOAL, "--provider", "antigravity", "--no-check", code=1)
    assert ended["outcome"] == "blocked" and "print_timeout" in ended["reason"]


def test_ollama_goes_through_codex_and_a_model_name_may_hold_a_colon(calc):
    stand_in.install(calc, program="codex")
    calc.run("run", *GOAL, "--provider", "ollama:qwen3:8b:high", "--no-check")
    args = stand_in.calls(calc)[0]["args"]
    assert {"--oss", "ollama", "qwen3:8b", 'model_reasoning_effort="high"'} <= set(args)


def test_the_default_provider_is_the_first_that_is_logged_in(calc):
    only_git_on_path(calc)
    stand_in.install(calc, logged_in=False)
    stand_in.install(calc, program="codex")
    assert set(calc.json("run", *GOAL, "--dry-run")["providers"].values()) == {"codex"}


@pytest.mark.parametrize("installed", [False, True])
@pytest.mark.parametrize("named", [(), ("--provider", "claude")])
def test_a_missing_or_logged_out_provider_exits_3_before_any_work(calc, installed, named):
    only_git_on_path(calc)
    if installed:
        stand_in.install(calc, logged_in=False)
    assert ("claude auth login" if installed else "PATH") in calc.run("run", *GOAL, *named, code=3).stderr
    assert not (calc.root / "loop-stack").exists()


def test_a_dry_run_says_what_would_happen_and_writes_nothing(calc):
    stand_in.install(calc)
    plan = calc.json(*RUN, "--check", PYTEST, "--dry-run", "--max-cost", "3")
    assert (plan["checks"], plan["fewest_calls"], plan["limits"]["max_cost"]) == ([PYTEST], 3, 3)
    assert plan["most_calls"] > 3
    assert not calc.git("status", "--porcelain", "--ignored") and not stand_in.calls(calc)
    assert sorted(path.name for path in calc.home.iterdir()) == [".gitconfig", "bin"]


def test_a_key_in_the_environment_is_named_and_its_value_never_shown(calc):
    stand_in.install(calc)
    calc.env["ANTHROPIC_API_KEY"] = "dummy-value-of-the-key"
    done = calc.run(*RUN, "--no-check")
    stored = b"".join(path.read_bytes() for path in (calc.root / "loop-stack").rglob("*") if path.is_file())
    assert "ANTHROPIC_API_KEY is set" in done.stderr
    assert "dummy-value" not in done.stderr + done.stdout and b"dummy-value" not in stored


def test_no_cost_reported_is_unknown_not_zero(calc):
    stand_in.install(calc, program="codex")
    assert "Cost: unknown" in calc.run("run", *GOAL, "--provider", "codex", "--no-check").stdout
    assert {one["cost"] for one in calc.json("report")["spend"]} == {None}
    assert "$0" not in calc.run("report").stdout


def test_one_provider_writes_while_another_reviews_and_a_retry_goes_to_the_fixer(calc):
    stand_in.install(calc, "def verifier(call): return verdict('fail', 'no') if call.count == 1 else None")
    stand_in.install(calc, program="codex")
    roles_file = (
        "provider: claude\nroles:\n  implementer: {provider: codex}\n  fixer: {provider: claude, model: opus}\n"
    )
    calc.write({"loop-engineer.yml": roles_file}).run("run", *GOAL, "--no-check")
    writers = [(c["program"], "opus" in c["args"]) for c in stand_in.calls(calc) if c["role"] == "executor"]
    assert writers == [("codex", False), ("claude", True)]
    assert ("codex", "verifier") not in roles(calc)


@pytest.mark.parametrize(
    ("second", "outcome"),
    [("None", "reviewed"), ("verdict('fail', 'It is wrong')", "partial"), ("call.fail('It crashed')", "blocked")],
)
def test_every_reviewer_must_pass_and_one_that_crashed_is_no_pass(calc, second, outcome):
    meet = "def verifier(call):\n    (call.home / call.program).touch()\n    call.wait_for({!r})\n    return {}"
    stand_in.install(calc, meet.format("codex", "None"))  # each waits for the other, so they run side by side
    stand_in.install(calc, meet.format("claude", second), "codex")
    done = calc.run(*RUN, "--no-check", "--reviewer", "claude", "--reviewer", "codex", "--json", code=None)
    assert json.loads(done.stdout)["outcome"] == outcome


def test_a_dispute_that_is_rejected_twice_is_an_open_question(calc):
    script = """
    def executor(call):
        disputes = ["Floats are out of scope"] * (call.count > 1)
        return {**call.write({"calc.py": f"# {call.count}"}), "disputes": disputes}
    def verifier(call):
        return verdict("fail", "Floats are not handled")
    """
    stand_in.install(calc, script)
    calc.run(*RUN, "--no-check", code=1)
    assert calc.json("report")["open_questions"] == ["T1: Floats are out of scope"]
    assert "Floats are out of scope" in [c["brief"] for c in stand_in.calls(calc) if c["role"] == "verifier"][1]


def test_the_cost_limit_ends_the_run_and_a_higher_one_resumes_it(calc):
    stand_in.install(calc)
    ended = calc.json(*RUN, "--no-check", "--max-cost", "0.5", code=1)
    assert ended["outcome"] == "exhausted" and roles(calc)[-1] == ("claude", "executor")
    assert "--max-cost" in calc.run("run", "--resume", "fix-add", code=2).stderr
    assert calc.json("run", "--resume", "fix-add", "--max-cost", "0.75")["outcome"] == "reviewed"


@pytest.mark.processes
def test_a_nested_run_is_refused(calc):
    script = """
    import subprocess
    def planner(call):
        done = subprocess.run(["loop-engineer", "run", "--goal", "More"], capture_output=True, text=True)
        (call.home / "nested").write_text(f"{done.returncode} {done.stderr}")
    """
    stand_in.install(calc, script)
    calc.run(*RUN, "--no-check", "--in-place")
    assert (calc.home / "nested").read_text().startswith("2 loop-engineer: This is a step of a running loop")


def test_a_large_goal_with_newlines_and_emoji_can_be_read_whole(calc):
    goal = "Fix add 🎉\n" + "\n".join(f"line {n} 🙂" for n in range(6000))
    stand_in.install(calc)
    calc.write({"goal.md": goal}).run("run", "--task-file", "goal.md", "--provider", "claude", "--no-check", *GOAL[2:])
    files = [path.read_text("utf-8") for path in (calc.root / "loop-stack").rglob("steps/*.*") if path.is_file()]
    assert any(goal in text for text in files)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("--provider", "clod"), "Choose from: claude"),
        (("--provider", "claude:opus:hihg"), "not an effort"),
        (("--max-cost", "nan"), "--max-cost"),
        (("--max-minutes", "0"), "--max-minutes"),
        (("--check", "pytest && echo ok"), "without a shell"),
        (("--resume", "nothing"), "fixed when it begins"),
        (("--config", "missing.yml"), "cannot be read"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(calc, args, said):
    stand_in.install(calc)
    assert said in calc.json("run", *GOAL, *args, code=2)["error"]
    assert not (calc.root / "loop-stack").exists() and calc.read("calc.py") == BROKEN


@pytest.mark.processes
def test_the_demo_shows_a_cheat_that_is_caught_and_then_a_fix_with_its_proof(project):
    project.env["TMPDIR"] = str(project.root)
    intro, start, cheat, fix, proof = re.split(r"^\d\. ", project.run("demo").stdout, flags=re.MULTILINE)
    assert "scripted agent, not a model" in intro and "1 passed, 1 failed" in start
    assert "all tests pass now" in cheat and "test_with_discount is now skipped" in cheat
    assert "+    return sum(prices) - sum(prices) * discount_percent / 100" in fix and "skip" not in fix
    assert "fail without the change" in proof and "Outcome: done" in proof
    assert sorted(re.findall(r"::(test_\w+)", proof)) == ["test_full_discount", "test_with_discount"]
