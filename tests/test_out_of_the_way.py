"""Our files trouble no linter and no git command, and nothing of the user's is lent to an agent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import real_runners
import stand_in
from scripted import BROKEN, FIXED, PYTEST, RUN, work

pytestmark = pytest.mark.slow

HELD = "def executor(call): call.wait_for('go')"


def untracked(project):
    return project.git("ls-files", "--others", "--exclude-standard").split()


def held(project, *flags):
    """A run in a worktree whose executor waits for the file `go`."""
    stand_in.install(project, HELD)
    project.run(*RUN, "--no-check", "--detach", *flags)
    stand_in.wait_for(lambda: len(stand_in.calls(project)) == 2)


def released(project):
    (project.home / "go").touch()
    return stand_in.wait_for(lambda: project.json("status", "fix-add")["outcome"])


@pytest.mark.slow
def test_prettier_stays_green_here_and_in_a_clone_that_has_the_loop(project):
    real_runners.equip(project.write({"a.js": "a();\n"}).commit_all(), "prettier")
    project.run("install", "--all", "--project")
    project.run("config", "init")
    project.init("--check", "prettier --check .", mode="build", depth="full")
    assert project.drive(executor=project.edits({"a.js": "b();\n"}))["outcome"] == "done"
    project.commit_all().git("clone", "-q", ".", "../clone")
    for folder in (project.root, project.root.with_name("clone")):
        subprocess.run(["prettier", "--check", "."], cwd=folder, env=project.env, check=True, timeout=60)


def test_git_sees_nothing_of_a_live_loop_and_a_dozen_files_at_most_of_an_ended_one(calc):
    calc.init("--check", "true", mode="build", depth="full")
    calc.drive(until="verifier", executor=calc.edits({"calc.py": FIXED}))
    assert not [path for path in untracked(calc) if calc.loop in path]
    calc.answer(calc.seen[-1], {"summary": "Fine.", "verdict": "pass", "evidence": ["Read it."]})
    assert calc.drive()["outcome"] == "done" and len(untracked(calc)) <= 12


def test_memory_and_an_ended_loop_can_be_committed_and_read_in_a_clone(calc):
    calc.init("--no-check")
    calc.drive(executor=lambda step: calc.write({"calc.py": FIXED}) and work("calc.py", learnings=["Sums carry."]))
    calc.commit_all().git("clone", "-q", ".", "../clone")
    report, calc.root = calc.report(), calc.root.with_name("clone")
    assert calc.report()["tasks"][0]["summary"] == report["tasks"][0]["summary"]
    assert "Sums carry." in calc.read("loop-stack/.global/MEMORY.md") and not calc.git("status", "-s")


def test_init_names_each_file_that_it_installs_and_how_to_remove_them(calc):
    done = calc.run("init", "--goal", "Fix add", "--no-check", "--platform", "claude")
    said, added = done.stdout + done.stderr, [path for path in untracked(calc) if not path.startswith("loop-stack")]
    assert added and all(path in said for path in added)
    calc.run(*said.partition("To remove them: loop-engineer ")[2].splitlines()[0].split())
    assert not [path for path in untracked(calc) if not path.startswith("loop-stack")]


@pytest.mark.processes
def test_a_loop_in_place_outlives_an_agents_stash(calc):
    script = """
        import os
        def executor(call):
            os.system("git stash -q -u")
            time.sleep(1.5)
            os.system("git stash pop -q")
    """
    stand_in.install(calc.write({"draft.md": "mine"}), script)
    assert calc.json(*RUN, "--no-check", "--in-place")["outcome"] == "reviewed"
    assert calc.read("draft.md") == "mine" and not calc.git("stash", "list")


@pytest.mark.processes
@pytest.mark.parametrize("commands", ["stash -u", "clean -fd", "add -A; commit -m all; stash -u"])
def test_a_run_outlives_what_the_user_does_with_git(calc, commands):
    held(calc.write({"draft.md": "mine"}))
    for command in commands.split(";"):
        calc.git(*command.split())
    assert released(calc) == "reviewed"
    calc.run("apply")
    assert calc.read("calc.py") == FIXED


def test_an_ended_loop_that_was_stashed_can_be_applied_and_the_stash_popped(calc):
    stand_in.install(calc)
    calc.run(*RUN, "--no-check")
    calc.write({"draft.md": "mine"}).git("stash", "-u")
    calc.run("apply")
    calc.git("stash", "pop")
    calc.run("apply", "--undo")
    assert (calc.read("calc.py"), calc.read("draft.md")) == (BROKEN, "mine")


def test_an_agent_cannot_reach_the_users_stash(calc):
    calc.write({"calc.py": "mine"}).git("stash")
    before = calc.git("stash", "list")
    stand_in.install(
        calc, "import os\ndef executor(call): os.system('git stash -q; git stash pop -q; git stash clear')"
    )
    calc.run(*RUN, "--no-check")
    assert calc.git("stash", "list") == before != ""


def test_a_worktree_gets_its_own_node_modules_with_no_set_up(calc):
    calc.write({".gitignore": "node_modules/\n", "package.json": "{}", "node_modules/dep/index.js": "mine"})
    (calc.root / "node_modules/self").symlink_to(calc.root)
    script = "def executor(call): call.write({'node_modules/dep/index.js': '', 'node_modules/self/calc.py': ''})"
    stand_in.install(calc.commit_all(), script)
    assert calc.json(*RUN, "--check", "test -f node_modules/dep/index.js")["outcome"] == "done"
    assert (calc.read("node_modules/dep/index.js"), calc.read("calc.py")) == ("mine", BROKEN)


@pytest.mark.parametrize("where", ["project/.venv", "elsewhere"])
def test_a_module_that_is_deleted_in_the_worktree_does_not_load_from_the_checkout(project, where):
    project.write({"lib/shop.py": FIXED, "check.py": "import shop", ".gitignore": ".venv/\n"}).commit_all()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own := project.root.parent / where], check=True)
    site = next(own.glob("lib/*/site-packages"))
    (site / "__editable__.shop.pth").write_text("import __editable___shop_finder\n")
    (site / "__editable___shop_finder.py").write_text(  # setuptools' works likewise
        "import importlib.util, os, sys\n"
        f"MAPPING = {{'shop': '{project.root}/lib/shop'}}\n"
        "class Finder:\n"
        "    def find_spec(name, *_):\n"
        "        if os.path.exists(file := MAPPING.get(name, '') + '.py'):\n"
        "            return importlib.util.spec_from_file_location(name, file)\n"
        "sys.meta_path.append(Finder)\n"
    )
    project.env["PATH"] = f"{own / 'bin'}{os.pathsep}{project.env['PATH']}"
    stand_in.install(project, "def executor(call): return Path('lib/shop.py').unlink(True) or work('lib/shop.py')")
    assert project.json(*RUN, "--check", "python check.py", code=1)["outcome"] == "partial"
    assert project.json("report")["checks"][0]["before"]["status"] == "passed"


@pytest.mark.parametrize("hooks", [".husky/_", ".git/hooks"])
def test_the_users_hooks_run_in_a_worktree(calc, hooks):
    calc.write({".husky/pre-commit": "touch $HOME/hooked"}).commit_all()
    calc.write({".husky/_/.gitignore": "*", f"{hooks}/pre-commit": "#!/bin/sh\nsh .husky/pre-commit\n"})
    (calc.root / hooks / "pre-commit").chmod(0o755)
    if hooks == ".husky/_":
        calc.git("config", "core.hooksPath", hooks)
    stand_in.install(calc)
    calc.run(*RUN, "--no-check", "--git", "yes")
    assert (calc.home / "hooked").exists() and calc.git("show", "loop/fix-add:calc.py") == FIXED


@pytest.fixture
def lfs(calc):
    real_runners.equip(calc, "git-lfs").git("lfs", "install", "--local")
    return calc.write({".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "old"}).commit_all()


@pytest.mark.slow
def test_an_uncommitted_edit_of_a_file_in_git_lfs_is_missed_when_it_vanishes(lfs):
    lfs.write({"data.bin": "mine"}).init("--no-check")
    ended = lfs.drive(executor=lambda step: (lfs.git("checkout", "data.bin"), work())[1])
    assert ended["outcome"] == "blocked" and "vanished" in ended["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_clean_file_in_git_lfs_is_committed_as_any_other(lfs, flags):
    stand_in.install(lfs, "def executor(call): return call.write({'data.bin': Path('data.bin').read_text() + ' new'})")
    lfs.run(*RUN, "--no-check", "--git", "yes", *flags)
    name = f"{lfs.json('report')['tasks'][0]['commit']}:data.bin"
    assert lfs.git("cat-file", "--filters", name) == "old new" and "oid sha256" in lfs.git("cat-file", "blob", name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [".env", "child/data.txt"])
def test_what_a_red_check_misses_in_the_worktree_is_named_before_any_call(calc, name):
    test = f"def test_add():\n    assert open({name!r}).read() == 'still red'\n"
    calc.write({".gitignore": ".env\nchild/\n", name: "x", "test_calc.py": test}).commit_all()
    calc.git("init", "-q", "child")
    stand_in.install(calc)
    ended = calc.json(*RUN, "--check", PYTEST, code=1)
    assert f"lacks ({name.partition('/')[0]})" in ended["reason"] and not stand_in.calls(calc)


def test_a_repository_of_dubious_ownership_gets_gits_own_words(calc):
    stand_in.install(calc)
    calc.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    assert "safe.directory" in calc.run(*RUN, "--no-check", code=2).stderr and not stand_in.calls(calc)


def test_an_old_git_is_told_the_version_needed(calc):
    """The stand-in does what git 2.30 does with an option that it does not know: it repeats it."""
    stand_in.install(calc)
    old = 'case "$*" in --version) echo git version 2.30.2;; *--path-format*) echo --path-format=absolute;;'
    (calc.home / "bin/git").write_text(f'#!/bin/sh\n{old} *) exec {shutil.which("git")} "$@";; esac\n')
    (calc.home / "bin/git").chmod(0o755)
    assert "2.30.2. Install git 2.31" in calc.run(*RUN, "--no-check", code=2).stderr


@pytest.mark.processes
def test_a_run_resumes_after_its_folder_was_renamed(calc):
    held(calc, "--git", "yes")
    agent = psutil.Process(stand_in.calls(calc)[-1]["pid"])
    runner = agent.parent()
    calc.root = calc.root.rename(calc.root.with_name("renamed"))
    (calc.home / "go").touch()
    stand_in.wait_for(lambda: not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE)
    assert not calc.root.with_name("project").exists()
    calc.run("run", "--resume", "fix-add")
    calc.run("apply")
    assert calc.read("calc.py") == calc.git("show", "loop/fix-add:calc.py") == FIXED


def test_install_prints_the_entry_for_a_shared_file_that_cannot_be_written_and_goes_on(project, monkeypatch):
    def replace(draft, target):
        if Path(target).name == "AGENTS.md":
            raise PermissionError(13, "Permission denied")
        os.replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace)  # file modes do not bind root
    said = project.write({"AGENTS.md": "Mine.\n"}).run("install", "--all", "--project", code=None).stdout
    assert "Permission denied). Add this text yourself" in said and project.read("AGENTS.md") == "Mine.\n"
    assert list(project.root.glob(".github/**/*.md")) and list(project.root.glob(".claude/**/*.md"))
    project.run("uninstall", "--all", "--project")
    assert os.listdir(project.root) == ["AGENTS.md"]
