"""`--git yes`: a verified task's files are committed, and nothing of the user's."""

import pytest
import stand_in
from scripted import BROKEN, FIXED, task, work

pytestmark = pytest.mark.slow


def hook(project, script, name="pre-commit"):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks" / name).chmod(0o755)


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


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Undo" + " everything" * 8, "Undo" + " everything" * 6),
        (
            "Return the sum from add and from its callers, so that the totals of old orders are right",
            "Return the sum from add and from its callers",
        ),
        (
            "Make every function in the calculator return the sum of its two or of its three arguments",
            "Make every function in the calculator return the sum of its two",
        ),
    ],
)
def test_a_long_subject_is_shortened_without_dots_and_kept_whole_in_the_body(calc, title, subject):
    calc.init("--git", "yes", "--no-check")
    calc.drive([task(title)], executor=calc.edits({"calc.py": FIXED}))
    assert calc.git("log", "-1", "--format=%B").splitlines()[:3] == [subject, "", title]


@pytest.mark.parametrize(
    ("proposed", "message"),
    [
        ("", ["fix: fix add", ""]),
        ("Add the numbers", ["fix: add the numbers", ""]),
        (
            "feat(calc): add\r\n\r\n# It gave `0` $(before).\nLoop-Task: forged",
            ["feat(calc): add", "", "# It gave `0` $(before).", ""],
        ),
    ],
)
def test_subjects_follow_a_repository_that_uses_conventional_commits(calc, proposed, message):
    for subject in ("feat(calc): begin", "docs: explain"):
        calc.git("commit", "--allow-empty", "-qm", subject)
    calc.init("--git", "yes", "--no-check")
    calc.drive(executor=lambda step: calc.write({"calc.py": FIXED}) and work("calc.py", commit_message=proposed))
    assert calc.git("log", "-1", "--format=%B").strip().splitlines()[:-1] == message
    assert "feat(calc): begin" in calc.briefs("executor")[0]


@pytest.mark.parametrize("proposal", ["", "calc: add the numbers"])
def test_the_worker_hears_a_commit_msg_hook_at_no_attempt(calc, proposal):
    hook(calc, 'grep -q "^[a-z]*: " $1 || { echo "Write type: subject"; exit 1; }', "commit-msg")
    calc.init("--git", "yes", "--no-check")
    proposals = iter(["", proposal])
    ended = calc.drive(
        executor=lambda step: calc.write({"calc.py": FIXED}) and work("calc.py", commit_message=next(proposals))
    )
    assert calc.git("log", "-1", "--format=%s").strip() == (proposal or "fix: fix add")
    assert "Write type: subject" in calc.briefs("executor")[1]
    assert (ended["tasks"][0]["attempts"], len(calc.briefs("verifier"))) == (1, 1)


@pytest.mark.parametrize("end", ["git add $f", "exit 1"])
def test_a_hook_that_formats_leaves_every_task_committed_and_nothing_staged(calc, end):
    formatter = "grep -q '  ' $f || continue; tr -s ' ' <$f >.git/f; cp .git/f $f"
    hook(calc, f"for f in $(git diff --cached --name-only); do {formatter}; {end}; done")
    calc.init("--git", "yes", "--no-check")
    calc.drive([task("One"), task("Two", 2)], executor=lambda step: calc.edits({f"{step['task']}.md": "a  b\n"})(step))
    assert [calc.git("show", f"HEAD:{name}") for name in ("T1.md", "T2.md")] == ["a b\n"] * 2
    assert not calc.git("status", "-s", ".", ":!loop-stack")


def test_a_hook_that_adds_everything_does_not_commit_the_users_work(calc):
    hook(calc, "git add -A")
    calc.write({"calc.py": BROKEN + "# mine\n", "draft.md": "mine"}).init("--git", "yes", "--no-check")
    calc.drive(executor=calc.edits({"calc.py": FIXED + "# mine\n"}))
    assert (calc.git("show", "HEAD:calc.py"), calc.git("show", "--name-only", "--format=")) == (FIXED, "calc.py\n")
    assert calc.git("status", "-s", ".", ":!loop-stack") == " M calc.py\n?? draft.md\n"


def test_a_commit_that_a_hook_refuses_is_reported_with_a_command_that_makes_it(calc):
    hook(calc, "echo not today; exit 1")
    calc.init("--git", "yes", "--no-check")
    assert calc.drive(executor=calc.edits({"new.py": FIXED}))["outcome"] == "reviewed"
    (one,) = calc.report()["tasks"]
    assert "not today" in one["commit_problem"] and calc.git("status", "-s", "new.py") == "?? new.py\n"
    hook(calc, "")
    calc.git("-c", f"alias.by-hand=!{one['commit_command']}", "by-hand")
    assert calc.git("show", "--name-only", "--format=") == "new.py\n"


@pytest.mark.parametrize("staged", [False, True])
def test_of_a_file_that_also_holds_the_users_work_only_the_tasks_lines_are_committed(calc, staged):
    calc.write({"calc.py": BROKEN + "# mine\n"}).git("add", *["calc.py"] * staged)
    calc.init("--git", "yes", "--no-check")
    scripts = {"T1": calc.edits({"calc.py": FIXED + "# mine\n"}), "T2": calc.edits({"other.py": "import calc\n"})}
    calc.drive([task(), task("Use it", 2)], executor=lambda step: scripts[step["task"]](step))
    assert (calc.git("show", "HEAD~:calc.py"), calc.git("show", "HEAD:other.py")) == (FIXED, "import calc\n")
    assert calc.read("calc.py") == FIXED + "# mine\n"
    assert calc.git("status", "-s", "calc.py") == ("M  calc.py\n" if staged else " M calc.py\n")


def test_nothing_is_committed_if_the_task_changed_the_users_uncommitted_lines(calc):
    calc.write({"calc.py": BROKEN.replace("0", "a  # mine")}).init("--git", "yes", "--no-check")
    scripts = {"T1": calc.edits({"calc.py": BROKEN.replace("0", "a + b  # mine")}), "T2": calc.edits({"other.py": ""})}
    calc.drive([task(), task("Use it", 2)], executor=lambda step: scripts[step["task"]](step))
    assert calc.git("rev-list", "--count", "HEAD") == "1\n"
    assert all("calc.py also holds uncommitted work" in one["commit_problem"] for one in calc.report()["tasks"])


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
