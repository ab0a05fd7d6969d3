"""`--git yes`: a verified task's files are committed, and nothing of the user's."""

import pytest
import stand_in
from scripted import BROKEN, FIXED, task, work


def hook(project, script):
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)


@pytest.mark.parametrize("git", ["yes", "no"])
def test_the_users_staged_modified_and_untracked_files_stay_out_of_our_commit(calc, git):
    calc.write({"modified.txt": "old"}).commit_all()
    calc.write({"modified.txt": "new", "staged.txt": "s", "untracked.txt": "u"}).git("add", "staged.txt")
    head = calc.git("rev-parse", "HEAD").strip()
    calc.init("--git", git, "--check", "true")
    assert calc.drive(executor=calc.edits({"calc.py": FIXED, "a [new] file.md": "x"}))["outcome"] == "done"
    mine = calc.git("status", "--porcelain", "--", "*.txt", ":!loop-stack")
    assert mine == " M modified.txt\nA  staged.txt\n?? untracked.txt\n"
    assert calc.git("diff", "--name-only", head, "HEAD") == ("a [new] file.md\ncalc.py\n" if git == "yes" else "")
    assert calc.git("diff", "--cached", "--name-only") == "staged.txt\n"


def test_parallel_tasks_are_committed_one_at_a_time_with_hooks_on(calc):
    hook(calc, "mkdir .git/busy || exit 1; sleep 0.2; echo ran >> .git/ran; rmdir .git/busy")
    calc.init("--git", "yes", "--no-check")
    tasks = [task(f"# Part $(touch pwned) {n}", paths=[f"T{n}.md"]) for n in (1, 2, 3)]
    calc.drive(tasks, executor=lambda step: calc.edits({f"{step['task']}.md": "x"})(step))
    assert calc.read(".git/ran") == "ran\n" * 3 and not (calc.root / "pwned").exists()
    assert calc.git("log", "-3", "--reverse", "--format=%s").splitlines() == [one["title"] for one in tasks]


def test_a_long_title_is_cut_between_words_and_kept_in_the_body(calc):
    calc.init("--git", "yes", "--no-check")
    calc.drive([task("Undo " + "everything " * 8)], executor=calc.edits({"calc.py": FIXED}))
    subject, _, body = calc.git("log", "-1", "--format=%B").splitlines()[:3]
    assert (subject, body) == ("Undo" + " everything" * 5 + "...", "Undo" + " everything" * 8)


def test_a_commit_that_a_hook_refuses_is_reported_with_a_command_that_makes_it(calc):
    hook(calc, "echo not today; exit 1")
    calc.init("--git", "yes", "--no-check")
    assert calc.drive(executor=calc.edits({"new.py": FIXED}))["outcome"] == "reviewed"
    (one,) = calc.report()["tasks"]
    assert "not today" in one["commit_problem"] and calc.git("status", "-s", "new.py") == "?? new.py\n"
    hook(calc, "")
    calc.git("-c", f"alias.by-hand=!{one['commit_command']}", "by-hand")
    assert calc.git("show", "--name-only", "--format=") == "new.py\n"


def test_nothing_is_committed_if_a_file_also_holds_the_users_uncommitted_work(calc):
    calc.write({"calc.py": BROKEN + "# mine\n"}).init("--git", "yes", "--no-check")
    calc.drive(executor=calc.edits({"calc.py": FIXED + "# mine\n", "other.py": ""}))
    assert calc.git("rev-list", "--count", "HEAD") == "1\n"
    assert "calc.py also holds uncommitted work" in calc.report()["tasks"][0]["commit_problem"]


@pytest.mark.parametrize("change", ["mode", "line ends"])
def test_a_change_of_mode_or_line_ends_alone_is_committed(calc, change):
    calc.write({"run.sh": "echo hi\r\n"}).commit_all().init("--git", "yes", "--no-check")

    def executor(step):
        (calc.root / "run.sh").chmod(0o755) if change == "mode" else calc.write({"run.sh": "echo hi\n"})
        return work("run.sh")

    calc.drive(executor=executor)
    assert calc.report()["tasks"][0]["commit"] and not calc.git("status", "-s", "run.sh")


def test_odd_names_are_committed_even_as_a_repositorys_first_commit(project):
    names = ["-rf", "*.py", ":(top)x", "[id].tsx", 'q"x', "n\nl", "é.txt"]
    project.write({"mine.py": ""}).git("init", "-q")
    project.init("--git", "yes", "--no-check")
    project.drive(executor=project.edits(dict.fromkeys(names, "x")))
    assert project.git("ls-tree", "-z", "--name-only", "HEAD").split("\0")[:-1] == sorted(names)


def test_nothing_is_committed_in_the_middle_of_the_users_rebase(calc):
    calc.commit_all()
    calc.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD~")
    calc.init("--git", "yes", "--no-check")
    calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert "rebase" in calc.report()["tasks"][0]["commit_problem"] and calc.git("status", "-s", "calc.py")


@pytest.mark.processes
def test_cancel_ends_a_slow_hook_and_leaves_the_index_as_it_was(calc):
    hook(calc, "touch $HOME/hooked; sleep 100")
    stand_in.install(calc, "def executor(call): return call.write({'new.py': ''})")
    calc.run(
        "run",
        "--goal",
        "Add",
        "--depth",
        "lean",
        "--provider",
        "claude",
        "--no-check",
        "--git",
        "yes",
        "--in-place",
        "--detach",
    )
    stand_in.wait_for((calc.home / "hooked").exists)
    calc.run("cancel")
    assert calc.git("status", "-s", "new.py") == "?? new.py\n" and not (calc.root / ".git/index.lock").exists()
    hook(calc, "")
    calc.run("run", "--resume", "add")
    assert calc.git("show", "--name-only", "--format=") == "new.py\n"
