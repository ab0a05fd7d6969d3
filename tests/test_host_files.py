"""What `install` writes is in each host's format. Cursor and Antigravity are held to their vendors' documentation."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from homes import HOSTS, tree
from scripted import PROGRAM, Project

ROLES = ["agent-factory", "auditor", "executor", "memory-keeper", "planner", "researcher", "resource-scout", "verifier"]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("home"))
    project.run("install", "--all", "--allow")
    return project.home


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("home"))
    project.run("install", "--all", "--allow", "--project")
    return project.root


def parts(path):
    _, header, body = path.read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(header), body


def test_every_file_parses_in_its_format(user, committed):
    parsers = {
        ".json": json.loads,
        ".toml": tomllib.loads,
        ".yaml": yaml.safe_load,
        ".py": lambda t: compile(t, "", "exec"),
    }
    paths = [path for top in (user, committed) for path in top.rglob("*") if path.is_file()]
    for path in paths:
        text = path.read_text("utf-8")
        assert text[0] != "\ufeff"  # Codex would not load the skill
        if path.suffix in parsers:
            assert parsers[path.suffix](text)
        elif "agents" in path.parent.name or path.name == "SKILL.md":
            assert parts(path)[0]["description"]
            assert "${" not in text  # Gemini would fail every dispatch
    assert len(paths) > 150


def test_the_skill_has_one_body_that_no_host_substitutes_and_stays_small(user, committed):
    assert len(list(user.rglob("SKILL.md"))) == len(HOSTS)
    for top in (user, committed):
        (body,) = {parts(path)[1] for path in top.rglob("SKILL.md")}
        assert not re.search(r"\$\w|!`|\{\{", body)
        assert max(path.stat().st_size for path in top.rglob("SKILL.md")) <= 4500


def test_the_host_neutral_skill_passes_the_agent_skills_validator(user, committed):
    for folder in (user / ".codex/skills/loop-engineer", committed / ".agents/skills/loop-engineer"):
        subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", folder], check=True, timeout=60)


def test_files_for_a_repository_hold_no_absolute_path(user, committed):
    texts = [value[0].decode() for value in tree(committed).values() if value]
    assert not [text for text in texts if re.search(rf"{re.escape(PROGRAM)}|{re.escape(str(user.parent))}", text)]


def test_nothing_pre_approves_a_command_that_chooses_what_we_run(user):
    rules = [
        *json.loads((user / ".claude/settings.json").read_text())["permissions"]["allow"],
        *parts(user / ".claude/skills/loop-engineer/SKILL.md")[0]["allowed-tools"],
        *json.loads((user / ".cursor/cli-config.json").read_text())["permissions"]["allow"],
        *json.loads((user / ".gemini/antigravity-cli/settings.json").read_text())["permissions"]["allow"],
        *tomllib.loads((user / ".gemini/policies/loop-engineer.toml").read_text())["rule"][0]["commandPrefix"],
    ]
    assert all(re.search(r"loop-engineer[ :](next|status|note|gate)\b|\(loop-stack/\*/steps/", rule) for rule in rules)
    assert not (user / ".codex/rules").exists()
    assert not (user / ".cursor/permissions.json").exists()


@pytest.mark.parametrize("scope", ["user", "committed"])
def test_cursor_gets_the_documented_schemas(request, scope):
    top = request.getfixturevalue(scope) / ".cursor"
    skill, _ = parts(top / "skills/loop-engineer/SKILL.md")
    assert (set(skill), skill["name"]) == ({"name", "description"}, "loop-engineer")
    assert len(skill["description"]) <= 1024
    assert sorted(path.name for path in (top / "agents").iterdir()) == [f"loop-{role}.md" for role in ROLES]
    for path in (top / "agents").iterdir():
        agent, body = parts(path)
        assert set(agent) <= {"name", "description", "model"}  # a read-only agent could not write its result
        assert (agent["name"], agent["model"], body[:13]) == (path.stem, "inherit", "\nYou are the ")
    header = (top / "rules/loop-engineer.mdc").read_text().split("---\n")[1]
    assert re.fullmatch(r"description: [\w -]+\nalwaysApply: true\n", header)
    command = f"{PROGRAM if scope == 'user' else 'loop-engineer'} hook stop --platform cursor"
    entry = {"command": command, "timeout": 30, "loop_limit": None}
    assert json.loads((top / "hooks.json").read_text()) == {"version": 1, "hooks": {"stop": [entry]}}


@pytest.mark.parametrize(("scope", "folder"), [("user", ".gemini/config"), ("committed", ".agents")])
def test_antigravity_gets_the_documented_schemas(request, scope, folder):
    top = request.getfixturevalue(scope) / folder
    assert set(parts(top / "skills/loop-engineer/SKILL.md")[0]) == {"name", "description"}
    assert sorted(path.name for path in (top / "agents").iterdir()) == [f"loop-{role}.md" for role in ROLES]
    for path in (top / "agents").iterdir():
        agent, _ = parts(path)
        assert (set(agent), agent["name"]) == ({"name", "description", "tools", "mainAgent"}, path.stem)
        assert isinstance(agent["tools"], list)  # as one string, the agent would vanish
        known = {"read_file", "write_file", "edit_file", "run_command", "manage_task", "search_web"}
        assert {"read_file", "write_file"} <= set(agent["tools"]) <= known
    assert parts(top / "rules/loop-engineer.md")[0] == {"trigger": "always_on"}
    command = f"{PROGRAM if scope == 'user' else 'loop-engineer'} hook stop --platform antigravity"
    entry = {"type": "command", "command": command, "timeout": 30}
    assert json.loads((top / "hooks.json").read_text()) == {"loop-engineer": {"Stop": [entry]}}


@pytest.mark.processes
def test_a_wheel_outside_the_checkout_installs_the_same_files(project, committed, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=Path(__file__).parent.parent, check=True, capture_output=True, timeout=120)
    zipfile.ZipFile(next((tmp_path / "dist").iterdir())).extractall(tmp_path / "site")
    roles = tmp_path / "site/loop_engineer/data/agents"
    project.env["PYTHONPATH"] = os.fspath(tmp_path / "site")
    project.run("install", "--all", "--allow", "--project")
    assert tree(project.root) == tree(committed)
    (roles / "planner.md").write_text((roles / "planner.md").read_text("utf-8") + "From the wheel.\n", "utf-8")
    project.run("install", "--update", "--project")
    assert "From the wheel." in project.read(".claude/agents/loop-planner.md")
