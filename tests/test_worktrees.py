"""A run in a git worktree: what it starts with, and how its work comes home."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import stand_in
from scripted import BROKEN, FIXED, PYTEST, RUN, TESTS

pytestmark = pytest.mark.slow

NEEDS_ENV = "def test_env():\n    assert open('.env').read() == 'KEY=1'\n"


def worktree(project):
    return Path(project.json("report", "fix-add")["worktree"])


def checkout(project):
    return project.git("rev-parse", "HEAD", "--abbrev-ref", "HEAD"), project.git("status", "-s", ".", ":!loop-stack")


@pytest.mark.slow
def test_a_run_starts_from_uncommitted_edits_and_leaves_the_checkout_alone(calc):
    calc.write({"gone.txt": "x", "edited.txt": "old"}).commit_all()
    calc.write({"gone.txt": None, "edited.txt": "new", "staged.txt": "s", "new/untracked.txt": "u"})
    calc.git("add", "staged.txt")
    before = checkout(calc)
    stand_in.install(calc)
    assert calc.json(*RUN, "--check", PYTEST, "--git", "yes")["outcome"] == "done"
    there = worktree(calc)
    assert checkout(calc) == before and calc.read("calc.py") == BROKEN and not there.is_relative_to(calc.root)
    assert [(there / n).read_text() for n in ("edited.txt", "staged.txt", "new/untracked.txt")] == ["new", "s", "u"]
    assert not (there / "gone.txt").exists() and not (there / "loop-stack").exists()
    assert calc.git("diff", "--name-only", "main", "loop/fix-add") == "calc.py\n"
    assert "+    return a + b" in calc.run("diff").stdout


@pytest.mark.slow
def test_a_project_in_a_subfolder_works_in_that_subfolder(project):
    project.write({"pkg/calc.py": BROKEN, "pkg/test_calc.py": TESTS, "pkg/pyproject.toml": "", "top.txt": ""})
    project.commit_all()
    stand_in.install(project)
    project.run(*RUN, "--check", PYTEST, cwd=project.root / "pkg")
    project.run("apply", "fix-add", cwd=project.root / "pkg")
    assert project.read("pkg/calc.py") == FIXED


def test_a_folder_without_git_works_in_place(project):
    stand_in.install(project)
    project.run(*RUN, "--no-check")
    assert project.read("calc.py") == FIXED
    assert "already there" in project.run("apply", "fix-add", code=2).stderr


@pytest.fixture
def finished(calc):
    calc.write({"long.txt": "".join(f"{n}\n" for n in range(20))}).commit_all()
    edit = "{'calc.py': FIXED, 'docs/new.md': 'new', 'long.txt': Path('long.txt').read_text().replace('18', 'loop')}"
    stand_in.install(calc, f"def executor(call): return call.write({edit})")
    calc.run(*RUN, "--no-check")
    return calc


def test_apply_merges_with_what_the_user_did_meanwhile(finished):
    finished.write({"long.txt": finished.read("long.txt").replace("2\n3", "mine\n3")})
    finished.run("apply", "fix-add")
    assert {"mine", "loop"} <= set(finished.read("long.txt").split()) and finished.read("docs/new.md") == "new"
    assert not finished.git("diff", "--cached")
    assert "Nothing to apply" in finished.run("apply", "fix-add").stdout


@pytest.mark.parametrize("name", ["calc.py", "docs/new.md", "docs"])
def test_apply_changes_nothing_on_a_conflict(finished, name):
    finished.write({name: "mine\n"})
    before = checkout(finished)
    assert name in finished.run("apply", "fix-add", code=1).stderr
    assert checkout(finished) == before and finished.read(name) == "mine\n"


def test_clean_spares_unapplied_work_and_other_peoples_worktrees(finished):
    finished.git("worktree", "add", "-q", "-b", "loop/mine", str(finished.home / "mine"))
    assert "not applied" in finished.run("clean").stdout and worktree(finished).exists()
    finished.run("apply", "fix-add")
    finished.run("clean")
    assert not worktree(finished).exists() and (finished.home / "mine/calc.py").exists()
    assert finished.git("branch", "--list", "loop/*", "--format=%(refname:short)") == "loop/mine\n"


def test_work_can_be_applied_even_after_a_forced_clean(finished):
    finished.run("clean", "--force")
    assert not worktree(finished).exists()
    finished.run("apply", "fix-add")
    assert finished.read("calc.py") == FIXED


@pytest.mark.parametrize(
    ("name", "size"),
    [("../lib/calc.py", 1), ("out/report.md", 1), ("data.csv", 21 * 2**20), (os.fsdecode(b"caf\xe9.txt"), 1)],
    ids=["beside the project", "ignored", "grown large", "not UTF-8"],
)
def test_work_that_no_snapshot_holds_is_spared_by_clean_and_applied_whole(project, name, size):
    project.write(
        {"lib/calc.py": "old", "app/Makefile": "", "app/data.csv": "old", ".gitignore": "out/\n"}
    ).commit_all()
    project.root /= "app"
    stand_in.install(project, f"def executor(call): return call.write({{{name!a}: 'n' * {size}}})")
    project.run(*RUN, "--no-check")
    assert "not applied" in project.run("clean").stdout
    project.run("apply")
    assert project.read(name) == "n" * size and "Removed" in project.run("clean").stdout


def test_such_a_file_conflicts_if_the_user_has_changed_theirs(calc):
    calc.write({".gitignore": "out/\n"}).commit_all()
    stand_in.install(calc, "def executor(call): return call.write({'out/report.md': 'loop', 'calc.py': FIXED})")
    calc.run(*RUN, "--no-check")
    assert "out/report.md" in calc.write({"out/report.md": "mine"}).run("apply", code=1).stderr
    assert (calc.read("out/report.md"), calc.read("calc.py")) == ("mine", BROKEN)


def test_a_project_that_was_moved_can_still_apply_and_clean(finished):
    there = worktree(finished)
    finished.root = finished.root.rename(finished.root.with_name("moved"))
    finished.run("apply")
    finished.run("clean")
    assert finished.read("calc.py") == FIXED and not there.exists()


def test_the_diff_is_a_patch_that_applies_with_binary_files_too(calc):
    stand_in.install(calc, "def executor(call): return call.write({'calc.py': FIXED, 'logo.png': chr(0)})")
    calc.run(*RUN, "--no-check")
    calc.write({"../loop.patch": calc.run("diff").stdout}).git("apply", "../loop.patch")
    assert (calc.read("calc.py"), calc.read("logo.png")) == (FIXED, "\0")


def test_a_check_that_names_the_main_checkout_is_refused(calc):
    stand_in.install(calc)
    assert "names your checkout" in calc.run(*RUN, "--check", f"pytest {calc.root}/test_calc.py", code=2).stderr
    calc.run(*RUN, "--check", f"{calc.root}/.venv/bin/pytest {calc.root}-data", "--dry-run")


def test_clean_spares_a_live_loop_even_with_force(calc):
    stand_in.install(calc, "def executor(call): call.wait_for('go')")
    calc.run(*RUN, "--no-check", "--detach")
    stand_in.wait_for(lambda: len(stand_in.calls(calc)) == 2)
    try:
        assert "is live" in calc.run("clean", "--force").stdout and worktree(calc).exists()
        assert "still live" in calc.run("apply", "fix-add", code=2).stderr
    finally:
        calc.run("cancel")


@pytest.mark.slow
def test_a_check_that_needs_an_ignored_file_is_named_before_any_model_call(calc):
    calc.write({".gitignore": ".env\n", ".env": "KEY=1", "test_env.py": NEEDS_ENV}).commit_all()
    stand_in.install(calc)
    ended = calc.json(*RUN, "--check", PYTEST, code=1)
    assert ".env" in ended["reason"] and ".worktreeinclude" in ended["reason"] and not stand_in.calls(calc)
    calc.write({".worktreeinclude": "\ufeff# secrets\r\n.env\r\n"})
    assert calc.json("run", "--resume", "fix-add")["outcome"] == "done"


@pytest.mark.slow
def test_the_install_command_prepares_the_worktree(calc):
    setup = {
        "prepare.py": "open('.env', 'w').write('KEY=1')",
        "loop-engineer.yml": "commands: {install: python prepare.py}",
    }
    calc.write({".gitignore": ".env\n", "test_env.py": NEEDS_ENV, **setup}).commit_all()
    stand_in.install(calc)
    assert calc.json(*RUN, "--check", PYTEST)["outcome"] == "done" and not (calc.root / ".env").exists()


def test_an_editable_install_of_the_main_checkout_cannot_make_broken_code_pass(project):
    check = "from shop import add\nassert add(2, 3) == 5\n"
    project.write({"lib/shop.py": FIXED, "checks/check.py": check, ".gitignore": ".venv/\n"}).commit_all()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    link = next(project.root.glob(".venv/lib/*/site-packages")) / "shop.pth"
    link.write_text(f"{project.root / 'lib'}\n")
    project.env["PATH"] = f"{project.root / '.venv/bin'}:{project.env['PATH']}"
    stand_in.install(project, "def executor(call): return call.write({'lib/shop.py': 'add = max'})")
    assert project.json(*RUN, "--check", "python checks/check.py", code=1)["outcome"] == "partial"
    assert project.json("report")["checks"][0]["before"]["status"] == "passed"
    assert link.read_text() == f"{project.root / 'lib'}\n" and project.read("lib/shop.py") == FIXED


def test_it_gets_what_a_workspaces_packages_have_built_beside_their_sources(calc):
    calc.write({"pkg/package.json": "{}", ".gitignore": "index.js\nv4/\n.env\n"}).commit_all()
    stand_in.install(calc.write({"pkg/index.js": "", "pkg/v4/a.js": "", "pkg/.env": "mine"}))
    calc.run(*RUN, "--no-check")
    assert {path.name for path in (worktree(calc) / "pkg").rglob("*")} == {"package.json", "index.js", "v4", "a.js"}
