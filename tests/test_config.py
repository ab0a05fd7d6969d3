"""`loop-engineer.yml`."""

import pytest
import stand_in

LOOPENG = """\
version: 1
project: {root: ., default_branch: main}
workflow:
  name: feature-development
  max_cycles: 2
  max_runtime_minutes: 60
  stop_on_no_progress: true
  require_human_approval_before_apply: false
roles:
  analyst: {provider: codex, model: default, permissions: read-only}
  planner: {provider: claude, model: opus, effort: high, permissions: read-only}
  implementer: {provider: codex, effort: auto, permissions: workspace-write}
  reviewer: {provider: claude, permissions: read-only}
  tester: {provider: local, permissions: predefined-commands}
  fixer: {provider: codex, model: big, permissions: workspace-write}
  final_judge: {provider: claude, model: best, permissions: read-only}
quality_gates:
  require_tests_pass: true
  require_clean_review: true
  block_severities: [critical, high]
commands: {install: '', build: '', test: npm test, lint: npm run lint, typecheck: ''}
security: {network_access: false, allow_package_install: false, allow_commit: false, allow_push: false}
"""


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), "```yaml\n{}```\n".format],
    ids=["clean", "windows", "fenced"],
)
def test_a_loopeng_file_loads_unchanged_and_each_key_acts_or_warns(project, saved):
    stand_in.install(project)
    stand_in.install(project, program="codex")
    plan = project.write({"loop-engineer.yml": saved(LOOPENG)}).json("run", "--task", "Do it", "--dry-run")
    roles = ("researcher", "planner", "executor", "fixer", "auditor", "verifier", "final-judge")
    wanted = ["codex", "claude:opus:high", "codex", "codex:big", "claude", "claude", "claude:best"]
    assert [plan["providers"][role] for role in roles] == wanted
    assert (plan["checks"], plan["limits"]["attempts"], plan["limits"]["max_minutes"]) == (
        ["npm test", "npm run lint"],
        2,
        60,
    )
    idle = {text.split()[1] for text in plan["warnings"] if "has no effect" in text}
    assert idle == {
        "project.default_branch",
        "workflow.name",
        "workflow.require_human_approval_before_apply",
        "roles.tester",
        "security",
    }


def test_block_severities_makes_a_finding_block(project):
    project.write({"loop-engineer.yml": "quality_gates:\n  block_severities: Medium\n"}).init(depth="full")
    audit = {"summary": "Read.", "verdict": "warn", "findings": [{"severity": "medium", "title": "Slow"}]}
    assert project.drive(auditor=audit)["tasks"][0]["state"] == "skipped"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("workflow: {max_cycels: 2}", "workflow.max_cycels is not a setting. Did you mean max_cycles?"),
        ("max_turns: 5", "Did you mean workflow.max_turns?"),
        ("workflow:\n\tdepth: lean", "spaces, not tabs"),
        ("workflow: {depth: deep}", "Choose from: auto, full, lean"),
        ("workflow: {max_cost_usd: .inf}", "workflow.max_cost_usd"),
        ("checks: [a]\nchecks: [b]", "given twice"),
        ("version: 2", "version"),
        ("workflow: {name: 2025-02-30}", "day is out of range"),
        ('checks: ["\\ud83d"]', "no character"),
        ("version:\xa01\nchecks: [a]", "no-break spaces"),
        ("- a list", "the file is wrong"),
        ("checks: " + "[" * 5000, "nested"),
        ("checks: [sudo make test]", "sudo"),
    ],
    ids=range(13),
)
def test_a_wrong_file_is_refused_with_the_fix(project, text, said):
    project.write({"loop-engineer.yml": text})
    assert said in project.run("init", "--goal", "Do it", code=2).stderr
    assert not (project.root / "loop-stack").exists()


def test_rights_that_a_role_cannot_have_are_warned_of(project):
    project.write({"loop-engineer.yml": "roles: {reviewer: {permissions: workspace-write}}"})
    assert "roles.reviewer.permissions has no effect" in project.run("init", "--goal", "Do it").stderr


def test_config_init_writes_the_detected_checks_and_show_says_where_each_value_came_from(project):
    project.write({"Makefile": "test:\n\ttrue\n"})
    assert 'checks = ["make test"]  (detected)' in project.run("config", "show").stdout
    project.run("config", "init")
    shown = project.run("config", "show").stdout
    assert 'checks = ["make test"]  (loop-engineer.yml)' in shown and "workflow.researchers = 2  (default)" in shown
    project.write({"loop-engineer.yml": "# mine\n"}).run("config", "init")
    assert project.read("loop-engineer.yml") == "# mine\n"
