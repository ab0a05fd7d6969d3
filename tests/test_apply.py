"""`apply` writes what `diff` showed, all of it or none, and can be undone."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import stand_in
from scripted import BROKEN, FIXED, PROGRAM, RUN, user_files

pytestmark = pytest.mark.slow

LONG = "".join(f"line {n}\n" for n in range(30))
MANY = "def executor(call): return call.write({f'many/{n}.txt': 'new' for n in range(1500)} | {'calc.py': FIXED})"


def finished(project, script="", *flags, code=0):
    stand_in.install(project, script)
    project.run(*RUN, "--no-check", *flags, code=code)
    return project


def offered(project):
    return [command for command in project.json("report", "fix-add")["next"] if " apply " in command]


def worktree(project):
    return Path(project.json("report", "fix-add")["worktree"])


def test_a_stub_never_replaces_the_only_copy_of_an_ignored_file(calc):
    calc.write({".gitignore": ".env\n", ".env": "KEY=mine"}).commit_all()
    finished(calc, "def executor(call): return call.write({'.env': 'KEY=stub', 'calc.py': FIXED})")
    before = user_files(calc)
    assert ".env" in calc.run("diff").stdout and "KEY=" not in calc.run("diff").stdout
    assert ".env" in calc.run("apply", code=1).stderr and user_files(calc) == before


@pytest.mark.parametrize("name", [".env", "large.bin"])
def test_an_ignored_or_large_file_keeps_its_mode_and_comes_back_with_undo(calc, name):
    calc.write({".gitignore": ".env\n", ".worktreeinclude": ".env\n"}).commit_all()
    calc.write({name: "mine" if name == ".env" else "m" * 21 * 2**20})
    (calc.root / name).chmod(0o600)
    before = user_files(finished(calc, f"def executor(call): return call.write({{{name!r}: 'new'}})"))
    assert name in calc.run("diff").stdout
    calc.run("apply")
    assert (calc.read(name), (calc.root / name).stat().st_mode & 0o777) == ("new", 0o600)
    calc.run("apply", "--undo")
    assert user_files(calc) == before


@pytest.mark.parametrize("command", ["git checkout -- . && git clean -fd", "git stash -u", "git reset --hard"])
def test_uncommitted_work_that_an_agent_wipes_in_its_worktree_stays_in_the_checkout(calc, command):
    calc.write({"long.txt": LONG}).commit_all()
    mine = {"long.txt": LONG + "mine\n", "draft.md": "mine", "calc.py": "# mine\n\n\n" + BROKEN}
    script = f"""
        import os
        def executor(call):
            if call.count == 1:
                os.system({command!r} + " >/dev/null")
            return call.write({{"calc.py": Path("calc.py").read_text().replace("0", "a + b")}})
    """
    finished(calc.write(mine), script).run("apply")
    assert {name: calc.read(name) for name in mine} == mine | {"calc.py": "# mine\n\n\n" + FIXED}


def test_a_task_that_twice_lists_an_uncommitted_file_as_deleted_has_its_way_and_the_report_says_so(calc):
    script = "def executor(call):\n    Path('draft.md').unlink()\n    return work('draft.md')"
    before = user_files(finished(calc.write({"draft.md": "mine"}), script))
    assert "has been put back: draft.md" in stand_in.calls(calc)[2]["brief"]
    assert "on purpose" in calc.json("report")["warnings"][-1]
    calc.run("apply")
    assert not (calc.root / "draft.md").exists()
    calc.run("apply", "--undo")
    assert user_files(calc) == before


@pytest.mark.processes
def test_after_a_stop_during_a_step_diff_and_apply_agree_and_verified_leaves_the_rest_out(calc):
    script = """
        def planner(call): return {"summary": "Two.", "tasks": [task(), task("More", 2)]}
        def executor(call):
            if call.task == "T2":
                call.write({"half.py": "def unfinis", "calc.py": FIXED + "# half\\n"})
                call.wait_for("go")
    """
    finished(calc, script, "--detach")
    stand_in.wait_for(lambda: calc.json("report")["worktree"] and "half" in (worktree(calc) / "calc.py").read_text())
    calc.run("cancel")
    assert offered(calc) == ["loop-engineer apply fix-add", "loop-engineer apply fix-add --verified"]
    calc.write({"../loop.patch": calc.run("diff").stdout}).run("apply")
    calc.git("apply", "--reverse", "../loop.patch")
    assert not calc.git("status", "-s", ".", ":!loop-stack") and "half.py" in calc.read("../loop.patch")
    calc.run("apply", "--verified")
    assert calc.git("status", "-s", ".", ":!loop-stack") == " M calc.py\n" and calc.read("calc.py") == FIXED


def test_what_is_applied_is_judged_by_comparing_files(calc):
    finished(calc, "def executor(call): return call.write({'calc.py': FIXED, 'new.md': 'new'})").run("apply")
    assert not offered(calc)
    calc.write({"calc.py": BROKEN, "new.md": None})
    assert offered(calc) and calc.run("apply").stdout.startswith("Applied fix-add:\ncalc.py\nnew.md\n")
    (worktree(calc) / "new.md").unlink()
    assert "new.md" not in calc.run("diff").stdout and offered(calc)
    calc.run("apply")
    assert calc.git("status", "-s", ".", ":!loop-stack") == " M calc.py\n"


def test_work_that_follows_an_apply_is_offered_and_each_apply_is_undone_in_turn(calc):
    script = """
        def planner(call): return {"summary": "Two.", "tasks": [task(), task("More", 2)]}
        def executor(call): return call.write({"calc.py": FIXED + "# two\\n" * (call.task == "T2")})
    """
    finished(calc, script, "--max-turns", "1", code=1).run("apply")
    calc.run("run", "--resume", "fix-add", "--max-turns", "9")
    assert offered(calc) == ["loop-engineer apply fix-add"]
    calc.run("apply")
    for text in (FIXED + "# two\n", FIXED):
        assert calc.read("calc.py") == text
        calc.run("apply", "--undo")
    assert calc.read("calc.py") == BROKEN and "nothing to undo" in calc.run("apply", "--undo", code=2).stderr


def test_undo_keeps_later_edits_and_changes_nothing_where_they_conflict(calc):
    calc.write({"long.txt": LONG}).commit_all()
    edit = "{'long.txt': Path('long.txt').read_text().replace('line 3', 'loop'), 'new.md': 'new'}"
    finished(calc, f"def executor(call): return call.write({edit})").run("apply")
    before = user_files(calc.write({"long.txt": calc.read("long.txt") + "mine\n", "new.md": "mine"}))
    assert "new.md" in calc.run("apply", "--undo", code=1).stderr and user_files(calc) == before
    calc.write({"new.md": "new"}).run("apply", "--undo")
    assert calc.read("long.txt") == LONG + "mine\n" and not (calc.root / "new.md").exists()


@pytest.mark.processes
@pytest.mark.parametrize(("number", "then"), [("SIGINT", None), ("SIGKILL", "apply"), ("SIGKILL", "undo")])
def test_an_interrupted_apply_is_finished_or_rolled_back(calc, number, then):
    before = user_files(finished(calc, MANY))
    with subprocess.Popen([PROGRAM, "apply"], cwd=calc.root, env=calc.env, stdout=subprocess.DEVNULL) as child:
        while not (calc.root / "many").exists():
            assert child.poll() is None
        child.send_signal(getattr(signal, number))
    if then:
        assert "cut off" in calc.json("report")["caveat"]
        calc.run("apply", *["--undo"] * (then == "undo"))
    if then != "undo":
        assert len(os.listdir(calc.root / "many")) == 1500 and calc.read("calc.py") == FIXED
        calc.run("apply", "--undo")
    assert user_files(calc) == before


def test_a_bare_apply_names_its_loop(calc):
    finished(calc, "def executor(call): return call.write({'one.md': ''})")
    finished(calc, "", "--loop-id", "second")
    assert calc.run("apply").stdout.startswith("Applied second:")


def test_the_first_line_of_the_report_says_when_the_checks_never_saw_the_applied_files(calc):
    stand_in.install(calc)
    calc.run(*RUN, "--check", "true")
    assert "the other changes to mine.py" in calc.write({"mine.py": ""}).run("apply").stdout
    assert "the other changes to mine.py" in calc.run("report").stdout.splitlines()[0]


def test_apply_names_the_finished_loops_that_still_wait(calc):
    finished(calc, "def executor(call): return call.write({'one.md': ''})", "--loop-id", "first")
    finished(calc, "", "--loop-id", "second")
    assert calc.run("apply").stdout.endswith("these finished loops: first\n")
    assert calc.run("apply", "second").stdout.endswith("these finished loops: first\n")
    assert "finished loops" not in calc.run("apply", "first").stdout


@pytest.mark.parametrize("how", ["moved into place", "edited before a follow-up"])
def test_an_ignored_or_large_file_that_is_no_longer_the_source_conflicts(calc, how):
    name = ".env" if how == "moved into place" else "large.bin"
    calc.write({".gitignore": ".env*\n", ".worktreeinclude": ".env\n"}).commit_all()
    calc.write({".env.prod": "mine", name: "old" if name == ".env" else "m" * 21 * 2**20})
    finished(calc, f"def executor(call): return call.write({{{name!r} if call.count == 1 else 'more.md': 'new'}})")
    if name == ".env":
        (calc.root / ".env.prod").replace(calc.root / name)
    else:
        calc.write({name: "n" * 21 * 2**20}).run("run", "--follow", "fix-add", "--goal", "More", "--no-check")
    before = user_files(calc)
    assert name in calc.run("apply", code=1).stderr and user_files(calc) == before


def test_an_edit_in_the_worktree_after_the_end_is_named_as_unchecked(calc):
    stand_in.install(calc)
    calc.run(*RUN, "--check", "true")
    (worktree(calc) / "calc.py").write_text("# broken since\n")
    assert "have not run together with the other changes to calc.py" in calc.run("apply").stdout


@pytest.mark.processes
def test_two_applies_at_once_lose_neither_change(calc):
    calc.write({"long.txt": LONG}).commit_all()
    for n in (2, 20):
        edited = LONG.replace(f"line {n}\n", f"loop {n}\n")
        finished(calc, f"def executor(call): return call.write({{'long.txt': {edited!r}}})", "--loop-id", f"at-{n}")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda loop: calc.run("apply", loop), ["at-2", "at-20"]))
    assert calc.read("long.txt").count("loop") == 2


def test_an_ignored_file_comes_again_after_clean_and_undo(calc):
    calc.write({".gitignore": "gen.py\n"}).commit_all()
    finished(calc, "def executor(call): return call.write({'gen.py': 'new', 'calc.py': FIXED})")
    for words in (["apply"], ["clean"], ["apply", "--undo"], ["apply"]):
        calc.run(*words)
    assert calc.read("gen.py") == "new"


def test_an_absolute_link_into_the_checkout_leads_into_the_worktree(calc):
    (calc.root / "current.ini").symlink_to(calc.root / "dev.ini")
    calc.write({"dev.ini": "mine"}).commit_all()
    finished(calc, "def executor(call): return call.write({'current.ini': 'new'})")
    assert calc.read("dev.ini") == "mine"
    calc.run("apply")
    assert (calc.read("dev.ini"), (calc.root / "current.ini").readlink()) == ("new", calc.root / "dev.ini")
