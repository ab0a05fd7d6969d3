"""`install` and `uninstall` touch only what is ours."""

import json
import shutil
import subprocess

import pytest
from homes import HOSTS, put, tree
from hypothesis import given, settings
from hypothesis import strategies as st

from loop_engineer.hosts import shared_files

THEIR_HOOK = {"hooks": [{"type": "command", "command": "say finished"}]}
SKILL = ".claude/skills/loop-engineer/SKILL.md"
LIVED_IN = {
    ".claude/agents/planner.md": "My own planner.\n",
    ".claude/CLAUDE.md": "My rules.\n",
    ".claude/settings.json": '{\r\n\t"permissions": {\r\n\t\t"allow": [\r\n\t\t\t"Bash(ls)"\r\n\t\t]\r\n\t}\r\n}',
    ".codex/AGENTS.md": "\ufeffMy rules,\r\nwithout a last line end",
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}, "note": "é"}, indent=4, ensure_ascii=False),
    ".cursor/hooks.json": '\ufeff{"version":1,"hooks":{"afterFileEdit":[{"command":"fmt"}]}}\n\n',
    ".cursor/cli-config.json": '{ "permissions": { "allow": [ ], "deny": [] } }\n',
    ".gemini/settings.json": '{\n  "hooks": {}\n}\n',
    ".gemini/config/hooks.json": "{}",
    ".gemini/GEMINI.md": "My rules.\n",
    ".hermes/config.yaml": "# mine\nmodel: {}\n",
    "AGENTS.md": b"Caf\xe9, in Latin-1\n",
    "GEMINI.md": "",
}


def notes(done):
    return " ".join(change["note"] for change in done["changes"] if change["note"])


def actions(done):
    return {change["action"] for change in done["changes"]}


@pytest.mark.parametrize("scope", [[], ["--project"]])
@pytest.mark.parametrize("files", [{}, LIVED_IN], ids=["empty", "lived-in"])
def test_a_second_install_changes_nothing_and_uninstall_gives_back_the_same_bytes(project, files, scope):
    for folder in (project.home, project.root):
        put(folder, files)
    top = project.root.parent
    before = tree(top)
    assert actions(project.json("install", "--all", "--allow", *scope)) == {"added"}
    installed = tree(top)
    assert actions(project.json("install", "--all", *scope)) == {"unchanged"}
    assert tree(top) == installed != before
    assert actions(project.json("uninstall", "--all", *scope)) == {"removed"}
    assert tree(top) == before


@pytest.mark.parametrize("scope", [[], ["--project"]])
def test_hosts_can_come_and_go_one_by_one(project, scope):
    top = project.root.parent
    before = tree(top)
    for host in HOSTS:
        project.run("install", f"--{host}", *scope)
    for host in HOSTS[:-1]:
        project.run("uninstall", f"--{host}", *scope)
        assert actions(project.json("install", "--update", "--dry-run", *scope)) == {"unchanged"}
    project.run("uninstall", f"--{HOSTS[-1]}", *scope)
    assert tree(top) == before


def test_our_entry_joins_the_users_and_leaves_what_they_add_later(project):
    put(project.home, LIVED_IN)
    project.run("install", "--codex")
    hooks, context = project.home / ".codex/hooks.json", project.home / ".codex/AGENTS.md"
    theirs, ours = json.loads(hooks.read_text())["hooks"]["Stop"]
    assert theirs == THEIR_HOOK
    hooks.write_text(json.dumps({"hooks": {"Stop": [ours, theirs, theirs]}}))
    context.write_bytes(context.read_bytes() + b"A later rule.\r\n")
    project.run("uninstall", "--codex")
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [theirs, theirs]}}
    assert context.read_bytes().decode() == LIVED_IN[".codex/AGENTS.md"] + "\r\nA later rule.\r\n"


def test_the_users_files_and_an_edited_one_of_ours_outlive_install_update_and_uninstall(project):
    put(project.home, LIVED_IN)
    before = tree(project.home)
    project.run("install")
    edited = ".claude/agents/loop-executor.md"
    put(project.home, {edited: "My own way.\n"})
    for command in (["install"], ["install", "--update"], ["uninstall"]):
        assert f"kept {project.home / edited}: You have edited it." in project.run(*command).stdout
    after = tree(project.home)
    assert after.pop(edited)[0] == b"My own way.\n"
    assert after == before


def test_a_strangers_file_in_our_place_is_replaced_only_by_force_and_after_a_backup(project):
    put(project.home, {SKILL: "Another tool's.\n"})
    assert "It is not ours. --force replaces it" in notes(project.json("install"))
    assert (project.home / SKILL).read_text() == "Another tool's.\n"
    project.run("install", "--force")
    assert "orchestrator" in (project.home / SKILL).read_text()
    project.run("uninstall")
    assert (project.home / f"{SKILL}.bak").read_text() == "Another tool's.\n"


@pytest.mark.parametrize("resave", [lambda data: data.replace(b"\n", b"\r\n"), lambda data: b"\xef\xbb\xbf" + data])
def test_a_file_of_ours_that_was_only_saved_on_windows_is_not_edited(project, resave):
    before = tree(project.root)
    project.run("install", "--project")
    for name in (SKILL, ".loop-engineer-install.json"):
        project.write({name: resave((project.root / name).read_bytes())})
    assert actions(project.json("uninstall", "--project")) == {"removed"}
    assert tree(project.root) == before


@pytest.mark.parametrize(
    "text",
    [
        *('{\n  // mine\n  "hooks": {}\n}', '{"hooks": {"stop": [],}}', '{"hooks": ', "", "[]"),
        *('{"hooks": {"stop": "x"}}', '{"hooks": null}', "{}".encode("utf-16"), "[" * 100_000),
    ],
    ids=range(9),
)
def test_a_shared_file_with_comments_or_faults_is_left_alone_with_what_to_add(project, text):
    put(project.home, {".cursor/hooks.json": text})
    before = tree(project.home)
    said = notes(project.json("install", "--cursor", "--force"))
    assert "Add this to the list hooks.stop yourself" in said
    assert "hook stop --platform cursor" in said
    assert tree(project.home)[".cursor/hooks.json"] == before[".cursor/hooks.json"]
    project.run("uninstall", "--cursor")
    assert tree(project.home) == before


def test_links_stay_links_and_a_private_file_stays_private(project):
    put(project.home, {"dotfiles/hooks.json": "{}\n", "dotfiles/agents/mine.md": "Mine.\n", ".cursor/keep": ""})
    (project.home / "dotfiles/hooks.json").chmod(0o600)
    for name in ("hooks.json", "agents"):
        (project.home / ".cursor" / name).symlink_to(f"../dotfiles/{name}")
    before = tree(project.home)
    project.run("install", "--cursor")
    installed = tree(project.home)
    assert installed[".cursor/hooks.json"] == "../dotfiles/hooks.json"
    assert b"hook stop" in installed["dotfiles/hooks.json"][0]
    assert installed["dotfiles/hooks.json"][1] & 0o777 == 0o600
    project.run("uninstall", "--cursor")
    assert tree(project.home) == before


def test_a_file_where_a_hosts_folder_belongs_stops_only_that_host(project):
    put(project.home, {".codex": ""})
    before = tree(project.home)
    done = project.json("install", "--codex", "--cursor")
    assert {(*change["hosts"], change["action"]) for change in done["changes"]} == {
        ("codex", "kept"),
        ("cursor", "added"),
    }
    assert f"{project.home / '.codex'}, which is not a folder" in notes(done)
    project.run("uninstall", "--all")
    assert tree(project.home) == before


def test_a_dry_run_writes_nothing_and_says_what_a_real_one_does(project):
    put(project.home, LIVED_IN)
    for command in ("install", "uninstall"):
        before = tree(project.home)
        planned = project.json(command, "--all", "--dry-run")
        assert tree(project.home) == before
        assert planned["changes"] == project.json(command, "--all")["changes"] != []


def test_a_mistyped_host_is_refused_with_the_choices(project):
    before = tree(project.home)
    said = project.run("install", "--cursr", code=2).stderr
    assert all(f"--{host}" in said for host in HOSTS)
    assert tree(project.home) == before


@pytest.mark.parametrize(
    ("host", "variable", "below"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ""),
        ("codex", "CODEX_HOME", ""),
        ("copilot", "COPILOT_HOME", ""),
        ("hermes", "HERMES_HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("opencode", "XDG_CONFIG_HOME", "opencode"),
    ],
)
def test_a_hosts_home_variable_is_honoured_and_not_needed_again(project, host, variable, below):
    moved = project.root / "moved"
    project.env[variable] = str(moved)
    project.run("install", f"--{host}")
    assert (moved / below / "skills/loop-engineer/SKILL.md").is_file()
    assert {path.name for path in project.home.iterdir()} == {".gitconfig", ".local"}
    del project.env[variable]
    assert actions(project.json("install", "--update")) == {"unchanged"}
    project.run("uninstall", f"--{host}")
    assert not moved.exists()


def test_update_follows_a_program_that_moved_and_keeps_the_choices(project):
    project.run("install", "--cursor", "--no-hooks")
    project.run("install", "--codex")
    manifest = project.home / ".local/share/loop-engineer/install.json"
    old = json.loads(manifest.read_text())["installs"][0]["program"]
    new = shutil.copy(old, project.root)
    assert project.run("install", "--update", "--dry-run").stdout.count("unchanged") == 2
    subprocess.run([new, "install", "--update"], env=project.env, check=True, capture_output=True, timeout=60)
    (entry,) = json.loads((project.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert entry["hooks"][0]["command"] == f"{new} hook stop --platform codex"
    assert not (project.home / ".cursor/hooks.json").exists()
    assert not (project.home / ".claude").exists()


def test_settings_are_edited_only_with_allow_and_a_rule_that_was_there_stays(project):
    settings_file, mine = (
        project.home / ".claude/settings.json",
        '{"permissions":{"allow":["Bash(loop-engineer next *)"]}}',
    )
    put(project.home, {".claude/settings.json": mine})
    assert "--allow" in project.run("install").stdout
    assert settings_file.read_text() == mine
    project.run("install", "--allow")
    assert json.loads(settings_file.read_text())["permissions"]["allow"] == [
        *(f"Bash(loop-engineer {command} *)" for command in ("next", "status", "note", "gate")),
        "Edit(loop-stack/*/steps/*.json)",
    ]
    project.run("uninstall")
    assert settings_file.read_text() == mine


def test_no_context_file_is_made_that_would_hide_the_users(project):
    project.write({"CLAUDE.md": "My rules.\n"})
    assert "it would hide your CLAUDE.md" in notes(project.json("install", "--all", "--project"))
    assert not {"AGENTS.md", "HERMES.md"} & set(tree(project.root))
    assert project.read("CLAUDE.md") == "My rules.\n"


@pytest.mark.parametrize("order", [([], ["--project"]), (["--project"], [])])
def test_codex_is_never_left_seeing_two_copies_of_the_skill(project, order):
    for scope in order:
        project.run("install", "--all", *scope)
    folders = [top / name for top in (project.home, project.root) for name in (".codex", ".agents")]
    assert sum((folder / "skills/loop-engineer/SKILL.md").exists() for folder in folders) == 1


def test_hermes_gets_no_copy_beside_one_in_its_external_folders(project):
    put(project.home, {".hermes/config.yaml": "skills:\n  external_dirs: [~/.claude/skills]\n"})
    assert "would load neither" in notes(project.json("install", "--claude", "--hermes"))
    assert not (project.home / ".hermes/skills").exists()
    project.run("uninstall", "--claude")
    assert (project.home / ".hermes/skills/loop-engineer/SKILL.md").is_file()


def test_a_manifest_that_is_damaged_or_points_outside_the_project_is_refused(project):
    project.run("install", "--project")
    name = ".loop-engineer-install.json"
    good = project.read(name)
    for text, cause in (
        (good[:50], "is damaged"),
        (good.replace('".claude/rules/', '"../home/'), "outside the project"),
    ):
        before = tree(project.write({name: text}).root.parent)
        assert cause in project.run("uninstall", "--project", code=2).stderr
        assert tree(project.root.parent) == before


def test_init_installs_into_the_project_only_for_a_named_host_that_has_no_install(project):
    project.run("install", "--codex")
    project.init("--platform", "Codex")
    assert [path.name for path in project.root.iterdir()] == ["loop-stack"]
    project.init("--platform", "cursor")
    assert (project.root / ".cursor/skills/loop-engineer/SKILL.md").is_file()


KEYS = st.sampled_from(["hooks", "Stop", "x", 'a "]}'])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.dictionaries(KEYS, inner, max_size=3) | st.lists(inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    document=st.dictionaries(KEYS, VALUES, max_size=2),
    hooks=st.none() | st.fixed_dictionaries({}, optional={"x": VALUES, "Stop": st.lists(VALUES, max_size=2)}),
    indent=st.sampled_from([None, 0, 2, "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_an_entry_goes_into_any_layout_of_json_and_comes_out_without_a_trace(document, hooks, indent, newline):
    document = {key: value for key, value in (document | {"hooks": hooks}).items() if (key, value) != ("hooks", None)}
    text, keys, entry = json.dumps(document, indent=indent).replace("\n", newline), ("hooks", "Stop"), {"ours": [1]}
    spliced = shared_files.with_entry(text, keys, lambda one: one == entry, entry)
    assert json.loads(spliced) == document | {
        "hooks": (hooks or {}) | {"Stop": [*(hooks or {}).get("Stop", ()), entry]}
    }
    spliced = shared_files.without_entry(spliced, keys, lambda one: one == entry)
    for made in reversed(shared_files.missing(text, keys)):
        spliced = shared_files.without_empty(spliced, made)
    assert spliced == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("a \r\n\ufeff", max_size=6))
def test_a_block_goes_into_any_text_and_comes_out_without_a_trace(text):
    spliced = shared_files.with_block(text, "Ours.\n")
    assert shared_files.block_in(spliced).strip() == "Ours."
    assert shared_files.without_block(spliced) == text


@pytest.mark.parametrize(
    "markers",
    [shared_files.BEGIN, shared_files.END, f"{shared_files.END}\n" + f"{shared_files.BEGIN}\n" * 50_000],
    ids=range(3),
)
def test_a_context_file_whose_markers_do_not_pair_up_is_left_alone(project, markers):
    project.write({"AGENTS.md": f"{markers}\nMy rules.\n"})
    assert "markers that do not pair up" in notes(project.json("install", "--codex", "--project"))
    assert project.read("AGENTS.md") == f"{markers}\nMy rules.\n"
