"""`doctor` names each fault with its fix. The hosts here are stand-in scripts; tests/hosts/ asks the real ones."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from homes import put, shell_of, tree
from scripted import PROGRAM

SKILL = "skills/loop-engineer/SKILL.md"


@pytest.fixture
def machine(calc):
    """Its PATH has git and make, and no host. Its login shell finds us."""
    folder = calc.home / "bin"
    folder.mkdir()
    for name in ("git", "make"):
        (folder / name).symlink_to(shutil.which(name))
    calc.env["PATH"] = str(folder)
    put(calc.home, {".profile": f'PATH="{Path(PROGRAM).parent}:$PATH"\n'})
    return calc.write({"test_calc.py": None, "Makefile": "test:\n\ttrue\n"})


def stand_in(machine, name, script):
    path = machine.home / "bin" / name
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def claude(machine, logged_in):
    stand_in(
        machine, "claude", f"""[ $1 = --version ] && echo '2.1.7 (Claude Code)' || echo '{{"loggedIn": {logged_in}}}'"""
    )


def remarks(machine, state):
    done = machine.json("doctor", code=1 if state == "fail" else 0)
    assert done["ok"] == (state != "fail")
    assert all(remark["mend"] for remark in done["remarks"] if remark["state"] == "fail")
    return "\n".join(
        f"{one['subject']}: {one['text']} {one['mend']}" for one in done["remarks"] if one["state"] == state
    )


def test_a_sound_install_passes_and_nothing_is_written(machine):
    claude(machine, "true")
    machine.run("install")
    before = tree(machine.home.parent)
    said = machine.run("doctor").stdout
    assert all(line.startswith("ok") for line in said.splitlines()[:-2] if not re.search("sandbox|bubblewrap", line))
    assert all(words in said for words in ("Claude Code 2.1.7", "logged in", "10 files, all current", "make test"))
    assert tree(machine.home.parent) == before


def test_every_host_at_both_scopes_is_current_straight_after_its_install(machine):
    machine.run("install", "--all", "--allow")
    machine.run("install", "--all", "--allow", "--project")
    assert remarks(machine, "ok").count("all current") == 16


def test_a_machine_without_any_host_fails(machine):
    assert "No coding agent" in remarks(machine, "fail")


def test_being_logged_out_fails_only_a_host_that_we_are_installed_in(machine):
    claude(machine, "false")
    assert "install --claude" in remarks(machine, "warn")
    machine.run("install")
    assert "not logged in. Run `claude auth login`." in remarks(machine, "fail")


def test_git_that_is_old_or_missing_fails(machine):
    stand_in(machine, "git", "echo git version 2.9.5")
    assert "git: git version 2.9.5 is too old" in remarks(machine, "fail")
    (machine.home / "bin/git").unlink()
    assert "git: git is not on PATH. Install git" in remarks(machine, "fail")


def test_missing_and_edited_files_are_named_and_the_fixes_work(machine):
    machine.run("install", "--cursor")
    (machine.home / ".cursor/agents/loop-planner.md").unlink()
    put(machine.home, {".cursor/agents/loop-auditor.md": "Mine.\n"})
    assert "loop-planner.md. Run `loop-engineer install --update`" in remarks(machine, "fail")
    machine.run("install", "--update")
    assert "loop-auditor.md. For ours, run `loop-engineer install --update --force`" in remarks(machine, "warn")
    machine.run("install", "--update", "--force")
    assert "all current" in remarks(machine, "ok")


def test_a_recorded_program_that_is_gone_fails_until_the_update(machine):
    program = shutil.copy(PROGRAM, machine.home)
    subprocess.run([program, "install", "--cursor"], env=machine.env, check=True, capture_output=True, timeout=60)
    Path(program).unlink()
    assert f"Hooks call {program}, which is gone" in remarks(machine, "fail")
    machine.run("install", "--update")
    assert f"{PROGRAM} runs with a bare PATH" in remarks(machine, "ok")


def test_a_login_shell_that_lacks_the_program_fails_an_install_that_knows_no_path(machine):
    put(machine.home, {".profile": "PATH=/nowhere\n"})
    machine.run("install", "--cursor")
    assert f"export PATH={Path(PROGRAM).parent}" in remarks(machine, "warn")
    machine.run("install", "--cursor", "--project")
    assert "does not find loop-engineer" in remarks(machine, "fail")


def test_a_second_copy_of_the_skill_fails_codex_and_is_a_warning_elsewhere(machine):
    put(machine.home, {f".agents/{SKILL}": "An older tool's.\n"})
    machine.run("install", "--cursor")
    assert "cursor: It may load a skill of our name that we did not install" in remarks(machine, "warn")
    machine.run("install", "--codex")
    assert "codex: The only skill of our name that it sees is not ours" in remarks(machine, "fail")
    shutil.move(machine.home / ".agents", machine.home / "away")
    machine.run("install", "--update")
    shutil.move(machine.home / "away", machine.home / ".agents")
    assert "codex: It sees the skill 2 times" in remarks(machine, "fail")


def test_install_and_doctor_say_how_to_switch_a_hook_on_until_it_is(machine):
    for said in (machine.run("install", "--codex", "--hermes").stdout, remarks(machine, "warn")):
        assert "Hooks need review" in said
        assert "hermes plugins enable loop-engineer" in said
    trusted = f'[hooks.state."{machine.home}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:0"\n'
    put(machine.home, {".codex/config.toml": trusted, ".hermes/config.yaml": "plugins:\n  enabled: [loop-engineer]\n"})
    assert "stop hook" not in remarks(machine, "warn")


@pytest.mark.parametrize("line", ["!loop-stack/\n", "\ufeff!/loop-stack\r\n"])
def test_an_ignored_loop_stack_is_a_fault_only_on_gemini_until_geminiignore_lifts_it(machine, line):
    machine.write({".gitignore": "loop-stack/\n"}).run("install", "--cursor")
    assert "cannot read" not in remarks(machine, "warn")
    machine.run("install", "--gemini")
    assert "Add the line `!loop-stack/`" in remarks(machine, "fail")
    machine.env |= shell_of("gemini")
    assert "Add the line `!loop-stack/`" in machine.run("init", "--goal", "Anything").stderr
    machine.write({".geminiignore": line})
    assert "cannot read" not in remarks(machine, "warn")


def test_checks_that_are_absent_unable_to_start_or_misconfigured_are_told_apart(machine):
    machine.run("install", "--cursor")
    assert "checks: None found" in remarks(machine.write({"Makefile": None}), "warn")
    assert "cargo is not found" in remarks(machine.write({"Cargo.toml": ""}), "fail")
    assert "max_cycles" in remarks(machine.write({"loop-engineer.yml": "workflow:\n  max_cycels: 2\n"}), "fail")


def test_a_damaged_manifest_is_a_fault_among_others(machine):
    put(machine.home, {".local/share/loop-engineer/install.json": "{"})
    assert "install.json is damaged" in remarks(machine, "fail")


def test_a_provider_of_ones_own_counts_as_an_agent(machine):
    machine.write({"loop-engineer.yml": "providers: {mine: {command: [git]}}\n"})
    assert "mine: Your own provider runs" in remarks(machine, "ok")
    machine.write({"loop-engineer.yml": "providers: {lost: {command: [no-such-agent]}}\n"})
    assert "no-such-agent" in (failed := remarks(machine, "fail")) and "No coding agent" not in failed
