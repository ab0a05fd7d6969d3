"""`--follow`: one more change on top of a loop's result."""

import pytest
import stand_in
from scripted import BROKEN, FIXED, PYTEST, RUN, TESTS, user_files

pytestmark = pytest.mark.slow

BETTER = FIXED.replace("a + b", "sum((a, b))")
SCRIPT = f"""
def executor(call):
    if "One more" not in call.brief.split("earlier loop")[0]:
        return call.write({{"calc.py": FIXED, "notes.txt": "first\\n"}})
    if "twice" in call.brief:
        return call.write({{"calc.py": {BETTER!r} + "# twice\\n"}})
    assert Path("calc.py").read_text() != {BROKEN!r}
    Path("notes.txt").unlink()
    return call.write({{"calc.py": {BETTER!r}}}) | {{"files": ["calc.py", "notes.txt"]}}
"""


def first(calc, *flags):
    stand_in.install(calc, SCRIPT)
    assert calc.json(*RUN, "--check", PYTEST, *flags)["outcome"] == "done"


def follow(calc, loop="fix-add", goal="One more", calls=3):
    ended = calc.json("run", "--follow", loop, "--goal", goal)
    assert (ended["outcome"], ended["calls"], ended["checks"]) == ("done", calls, [PYTEST]), ended["reason"]
    return calc.json("report", ended["loop"])


def test_it_commits_on_the_same_branch_and_knows_the_report(calc):
    first(calc, "--git", "yes")
    report = follow(calc)
    assert (report["branch"], report["follows"], report["warnings"]) == ("loop/fix-add", "fix-add", [])
    assert calc.git("rev-list", "--count", "main..loop/fix-add") == "2\n"
    assert calc.git("show", "loop/fix-add:calc.py") == BETTER and calc.read("calc.py") == BROKEN
    assert str(calc.root / "loop-stack/fix-add_DONE/REPORT.md") in stand_in.calls(calc)[3]["brief"]


@pytest.mark.parametrize("git", ["yes", "no"])
@pytest.mark.parametrize("applied", ["never", "before", "meanwhile"])
def test_its_apply_brings_the_work_of_both_and_can_be_undone(calc, git, applied):
    calc.write({"mine.txt": "uncommitted"})
    first(calc, "--git", git)
    calc.run("apply", "fix-add") if applied == "before" else None
    reminded = (git, applied) == ("no", "before")  # the file that it deletes is the user's uncommitted work by then
    assert "loop-engineer apply one-more" in follow(calc, calls=3 + reminded)["next"]
    calc.run("apply", "fix-add") if applied == "meanwhile" else None
    before = user_files(calc)
    assert applied != "never" or "-    return 0" in calc.run("diff", "one-more").stdout
    calc.run("apply", "one-more")
    assert (calc.read("calc.py"), calc.read("mine.txt")) == (BETTER, "uncommitted") and not (
        calc.root / "notes.txt"
    ).exists()
    calc.run("apply", "one-more", "--undo")
    assert user_files(calc) == before


def test_a_chain_is_applied_at_once_and_then_cleaned_away_with_its_commits_kept(calc):
    first(calc, "--git", "yes")
    follow(calc)
    follow(calc, "one-more", "One more twice")
    calc.run("apply", "one-more-twice")
    assert calc.read("calc.py") == BETTER + "# twice\n" and calc.run("clean").stdout.count("Removed") == 3
    assert calc.git("rev-list", "--count", "main..loop/fix-add") == "3\n"


def test_it_needs_no_worktree_of_the_earlier_loop_and_leaves_a_moved_branch_alone(calc):
    first(calc, "--git", "yes")
    calc.run("clean", "--force")
    mine = calc.git("commit-tree", "-p", "loop/fix-add", "-m", "mine", "loop/fix-add^{tree}").strip()
    calc.git("branch", "-f", "loop/fix-add", mine)
    report = follow(calc)
    assert report["branch"] == "loop/one-more" and "It goes on without them" in report["warnings"][0]
    assert calc.git("rev-parse", "loop/fix-add").strip() == mine


def test_in_a_host_it_starts_from_the_folder_once_the_work_is_there(calc):
    first(calc)
    assert "apply fix-add" in calc.run("init", "--goal", "More", "--follow", "fix-add", code=2).stderr
    calc.run("apply")
    calc.init("--follow", "fix-add")
    assert "is still live" in calc.run("init", "--goal", "More", "--follow", calc.loop, code=2).stderr
    assert calc.drive()["checks"] == [PYTEST] and "Its goal: Fix add" in calc.briefs("planner")[0]
    assert "nope" in calc.run("init", "--goal", "More", "--follow", "nope", code=2).stderr


def test_once_its_work_is_committed_in_the_checkout_the_next_loop_starts_from_there(calc):
    first(calc, "--git", "yes")
    calc.run("apply")
    calc.write({"later.txt": "mine"}).commit_all()
    assert calc.git("show", f"{follow(calc)['branch']}:later.txt") == "mine"


def test_a_failing_test_that_the_earlier_loop_changed_keeps_the_whole_chain_from_done(calc):
    script = f"""
    def planner(call):
        return {{"summary": "One.", "tasks": [task(may_change_tests=["test_calc.py"])]}}

    def executor(call):
        bent = {{"test_calc.py": {TESTS.replace("== 5", "== 0")!r}}}
        return call.write(bent if call.count == 1 else {{f"{{call.count}}.md": "More."}})

    def verifier(call):
        return verdict("pass") | {{"tests_verdict": "justified"}}
    """
    stand_in.install(calc, script)
    ended = calc.json(*RUN, "--check", PYTEST)
    for goal in ("Second", "Third"):
        ended = calc.json("run", "--follow", ended["loop"], "--goal", goal)
        assert ended["outcome"] == "reviewed" and "test_calc.py::test_add" in ended["reason"]
        assert "No existing test changed" not in calc.run("report", ended["loop"]).stdout


def test_an_ignored_file_that_the_earlier_loop_made_is_still_missed_in_a_clone(calc):
    calc.write({"check.sh": "! grep -q + calc.py || test -f helper", ".gitignore": "helper\n"}).commit_all()
    script = "def executor(call): return call.write({'helper': '', 'calc.py': FIXED} if call.count < 2 else {'b': ''})"
    stand_in.install(calc, script)
    calc.run(*RUN, "--check", "sh check.sh", "--git", "yes")
    calc.run("run", "--follow", "fix-add", "--goal", "More")
    assert "fails in a fresh clone" in calc.json("report", "more")["caveat"]
