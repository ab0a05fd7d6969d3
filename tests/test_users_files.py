"""The user's files and repository, with the user at work beside the loop."""

import os
import shlex
import shutil
import subprocess

import pytest
from scripted import BROKEN, FIXED, PYTEST, task, user_files, verdict, work

pytestmark = pytest.mark.slow

LONG = "".join(f"line {n}\n" for n in range(30))
FAIL = verdict("fail", "Wrong")


def test_of_two_parallel_tasks_only_the_one_that_breaks_a_test_loses_an_attempt(calc):
    calc.init("--check", PYTEST)
    bad = {"calc.py": BROKEN.replace("0", "5")}
    scripts = {"T1": calc.edits({"notes.md": "x"}), "T2": calc.edits(bad, bad, {"calc.py": FIXED})}
    tasks = [task("Notes", paths=["notes.md"]), task(paths=["calc.py"])]
    ended = calc.drive(tasks, executor=lambda step: scripts[step["task"]](step))
    assert (ended["outcome"], [one["attempts"] for one in ended["tasks"]]) == ("done", [1, 2])


@pytest.mark.parametrize("place", ["repository", "subfolder", "plain folder"])
def test_a_skipped_task_leaves_the_tree_as_it_was_and_its_patch_applies(project, place):
    top = project.root
    if place == "subfolder":
        project.git("init", "-q")
        project.root = top / "packages/app"
    project.write(
        {"Makefile": "", ".gitattributes": "* text=auto\n", "dos.txt": b"a\r\nb\r\n", "run.sh": "x", "mine.md": "1"}
    )
    project.write({"logo.bin": b"\0\1\2", "old/gone.txt": "bye"})
    (project.root / "run.sh").chmod(0o755)
    if place != "plain folder":
        project.git("init", "-q", str(top))
        project.git("add", "-A")
        project.git("commit", "-qm", "start")
    before = user_files(project)
    project.init("--no-check")
    changes = {"dos.txt": b"a\r\nc\r\n", "logo.bin": b"\0\3", "old/gone.txt": None, "new/é ü.txt": "hi", "run.sh": None}

    def executor(step):
        project.write({**changes, "mine.md": "2"})
        return work(*changes, status="blocked")

    assert project.drive(executor=executor)["outcome"] == "partial"
    assert project.read("mine.md") == "2" and project.report()["other_changes"] == ["mine.md"]
    assert user_files(project.write({"mine.md": "1"})) == before
    project.git("apply", project.report()["tasks"][0]["patches"][0])
    assert (project.read("new/é ü.txt"), (project.root / "logo.bin").read_bytes()) == ("hi", b"\0\3")
    assert (project.root / "dos.txt").read_bytes().replace(b"\r", b"") == b"a\nc\n"


@pytest.mark.parametrize(("line", "conflict"), [("line 25", False), ("task 3", True)])
def test_taking_out_keeps_what_the_user_changed_in_the_same_file(project, line, conflict):
    project.write({"long.txt": LONG}).init()
    project.drive(until="verifier", executor=project.edits({"long.txt": LONG.replace("line 3\n", "task 3\n")}))
    project.write({"long.txt": project.read("long.txt").replace(line, "mine")}).answer(project.seen[-1], FAIL)
    project.drive(verifier=FAIL)
    assert project.read("long.txt") == LONG.replace("line 3\n" if conflict else "line 25\n", "mine\n")
    assert project.report()["unverified"] == ["long.txt"] * conflict


def test_nested_repositories_and_tracked_but_ignored_files_are_held_and_ignored_ones_are_not(calc):
    calc.write({".gitignore": "*.cfg\n", "kept.cfg": "1", "secret.cfg": "1", "inner/a.txt": "1"})
    calc.git("add", "-f", "kept.cfg")
    calc.git("init", "-q", "inner")  # it has no commit
    calc.init("--no-check")
    calc.drive(executor=calc.edits(dict.fromkeys(("kept.cfg", "secret.cfg", "inner/a.txt"), "2")), verifier=FAIL)
    assert [calc.read(name) for name in ("kept.cfg", "inner/a.txt", "secret.cfg")] == ["1", "1", "2"]


@pytest.mark.parametrize("rules", [{".gitignore": ""}, {"conf/.gitignore": "!.env\n"}, {}])
def test_an_ignored_file_that_a_task_uncovers_is_never_reverted(calc, rules):
    calc.write({".gitignore": ".env\n", "conf/.env": "mine"}).init("--no-check")

    def executor(step):
        calc.write(rules) if rules else calc.git("add", "-f", "conf/.env")
        return work(*rules, "conf/.env", status="blocked")

    calc.drive(executor=executor)
    assert calc.read("conf/.env") == "mine"


def test_a_private_file_that_a_task_made_a_folder_of_comes_back_private(calc):
    calc.write({"key": "mine"}).init("--no-check")
    (calc.root / "key").chmod(0o600)

    def executor(step):
        calc.write({"key": None, "key/a.txt": "a"})
        (calc.root / "key/empty").mkdir()
        return work("key", "key/a.txt", status="blocked")

    calc.drive(executor=executor)
    assert (calc.read("key"), (calc.root / "key").stat().st_mode & 0o777) == ("mine", 0o600)


def test_a_loop_without_commits_writes_nothing_to_dot_git_and_copies_none_of_its_objects(calc):
    calc.write({"large.bin": os.urandom(300_000)}).commit_all()

    def stamps():
        return {path: path.read_bytes() for path in (calc.root / ".git").rglob("*") if path.is_file()}

    before = stamps()
    calc.init("--no-check")
    ended = calc.drive(executor=calc.edits({"calc.py": FIXED}))
    assert stamps() == before
    assert (
        sum(path.stat().st_size for path in (calc.root / ended["dir"] / ".store").rglob("*") if path.is_file()) < 50_000
    )


def test_what_a_check_writes_is_nobodys(calc):
    calc.init("--check", "cp calc.py built.txt", "--git", "yes")
    assert calc.drive(executor=calc.edits({"calc.py": FIXED}))["outcome"] == "done"
    assert calc.git("show", "--name-only", "--format=") == "calc.py\n" and calc.report()["other_changes"] == []


@pytest.mark.parametrize("command", [("stash", "-u", "--", "calc.py", "draft.md"), ("checkout", "calc.py")])
def test_uncommitted_work_that_vanishes_blocks_the_loop_and_can_be_brought_back(calc, command):
    calc.write({"calc.py": "# hours of work\n", "draft.md": "more"}).init("--no-check")
    ended = calc.drive(executor=lambda step: (calc.git(*command), work())[1])
    assert ended["outcome"] == "blocked" and "vanished" in ended["reason"]
    calc.git(*ended["reason"].split("`")[1].split()[1:])
    assert (calc.read("calc.py"), calc.read("draft.md")) == ("# hours of work\n", "more")


def test_uncommitted_work_that_vanishes_from_a_file_that_the_task_claims_is_saved_too(calc):
    calc.write({"calc.py": "# hours of work\n"}).init("--no-check")
    ended = calc.drive([task(paths=["calc.py"])], executor=lambda step: (calc.git("checkout", "calc.py"), work())[1])
    assert ended["outcome"] == "blocked" and "vanished" in ended["reason"]


def test_a_task_that_says_it_undid_an_uncommitted_edit_goes_on_and_the_edit_is_saved(calc):
    calc.write({"calc.py": "# the slip\n"}).init("--no-check")
    words = iter(["fail", "pass"])
    executor = calc.edits(
        {"calc.py": "# the slip, and more\n", "scratch.txt": "x"}, {"calc.py": BROKEN, "scratch.txt": None}
    )
    assert calc.drive(executor=executor, verifier=lambda step: verdict(next(words)))["outcome"] == "reviewed"
    warning = calc.report()["warnings"][-1]
    (patch,) = calc.root.glob("loop-stack/*/steps/uncommitted-*.patch")
    calc.git("apply", str(patch))
    assert "(calc.py)" in warning and calc.read("calc.py") == "# the slip\n"


@pytest.mark.parametrize("when", ["before", "while a step is cut off"])
def test_uncommitted_lines_that_an_agent_overwrites_are_saved_and_its_own_are_not(calc, when):
    calc.write({"calc.py": BROKEN + "# mine\n"} if when == "before" else {}).init("--no-check")
    calc.drive(until="executor")
    calc.write({"calc.py": BROKEN + "# mine\n"}).run("resume")
    words = iter(["fail", "pass"])
    executor = calc.edits({"calc.py": "# a first try\n"}, {"calc.py": FIXED})
    assert calc.drive(executor=executor, verifier=lambda step: verdict(next(words)))["outcome"] == "reviewed"
    (warning,) = calc.report()["warnings"]
    assert "+# mine" in next(calc.root.rglob(warning.split()[-3].rpartition("/")[2])).read_text()


def test_work_lost_to_a_reset_to_an_older_commit_blocks_the_loop(calc):
    calc.write({"calc.py": FIXED}).commit_all().write({"calc.py": "# hours of work\n"}).init("--no-check")
    ended = calc.drive(executor=lambda step: (calc.git("reset", "--hard", "HEAD~"), work())[1])
    assert ended["outcome"] == "blocked" and "vanished" in ended["reason"]


def test_a_change_made_while_checks_ran_is_saved_if_a_step_undoes_it(calc):
    calc.init("--check", "cp test_calc.py calc.py")
    calc.drive(executor=lambda step: (calc.git("checkout", "."), work())[1])
    assert "(calc.py). `git apply" in calc.report()["warnings"][0]


def test_git_clean_spares_the_loop_which_says_how_to_get_the_users_files_back(calc):
    calc.write({"draft.md": "mine"}).init("--no-check")
    ended = calc.drive(executor=lambda step: (calc.git("clean", "-fd"), work())[1])
    calc.git(*ended["reason"].split("`")[1].split()[1:])
    assert (ended["outcome"], calc.read("draft.md")) == ("blocked", "mine")


def test_if_the_journal_is_gone_the_message_says_how_to_get_the_files_back(calc):
    calc.write({"draft.md": "mine"}).init("--no-check")
    calc.drive(until="executor")
    calc.write({"calc.py": FIXED, "draft.md": None, f"loop-stack/{calc.loop}/journal.jsonl": None})
    command = calc.run("next", calc.loop, code=2).stderr.split("`")[-2]
    subprocess.run(shlex.split(command), cwd=calc.root, env=calc.env, timeout=60)
    assert (calc.read("draft.md"), calc.read("calc.py")) == ("mine", FIXED)


def test_a_changed_branch_blocks_the_loop(calc):
    calc.init("--no-check")
    ended = calc.drive(executor=lambda step: (calc.git("checkout", "-qb", "other"), work())[1])
    assert ended["outcome"] == "blocked" and "from main to other" in ended["reason"]


def test_an_agents_own_commit_is_reported_and_kept(calc):
    calc.init("--no-check", "--git", "yes")

    def executor(step):
        calc.write({"calc.py": FIXED}).git("commit", "-qm", "My own", "calc.py")
        return work("calc.py")

    assert calc.drive(executor=executor)["outcome"] == "reviewed"
    assert calc.git("log", "--format=%s") == "My own\nstart\n" and "My own" in calc.report()["warnings"][0]


def test_a_snapshot_that_git_gave_up_on_is_taken_again(calc):
    """A stand-in for a file that is saved just as git reads it: git's first try at storing fails."""
    once = f'[ "$1" = update-index ] && mkdir "$HOME/failed" 2>/dev/null && exit 128\nexec {shutil.which("git")} "$@"\n'
    calc.write({"../bin/git": f"#!/bin/sh\n{once}"})
    (calc.root / "../bin/git").chmod(0o755)
    calc.env["PATH"] = f"{calc.root.parent / 'bin'}:{calc.env['PATH']}"
    calc.init("--no-check")
    assert calc.drive()["outcome"] == "reviewed" and (calc.home / "failed").exists()


def test_uncommitted_lines_that_one_task_moved_and_the_next_replaced_are_saved(calc):
    calc.write({"notes.txt": "my only copy\n"}).init("--no-check")
    moves = calc.edits({"notes.txt": None, "moved.txt": "my only copy\n"}, {"moved.txt": "other\n"})
    calc.drive([task(), task(group=2)], executor=moves)
    (patch,) = calc.root.glob("loop-stack/*/steps/replaced-*.patch")
    assert "my only copy" in patch.read_text() and patch.name in calc.run("report").stdout
