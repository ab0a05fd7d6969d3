"""What was checked is what is delivered, or the report's first line says why not."""

import subprocess

import pytest
import stand_in
from scripted import BROKEN, FIXED, RUN, work

pytestmark = pytest.mark.slow


def clone(project, branch):
    project.git("clone", "-q", "--branch", branch, ".", "../clone")
    return project.root.with_name("clone")


def passes(folder):
    return not subprocess.run(["sh", "check.sh"], cwd=folder, timeout=60).returncode


@pytest.mark.parametrize("headless", [False, True])
def test_a_change_beside_the_project_is_seen_by_the_gate_and_shown(project, headless):
    project.write({"shared/calc.py": FIXED, "app/Makefile": "", "app/check.sh": "grep -q + ../shared/calc.py"})
    project.commit_all().root /= "app"
    if headless:
        stand_in.install(project, "def executor(call): return call.write({'../shared/calc.py': 'broken'})")
        ended = project.json(*RUN, "--check", "sh check.sh", code=1)
    else:
        project.init("--check", "sh check.sh")
        ended = project.drive(executor=project.edits({"../shared/calc.py": BROKEN}))
    assert ended["outcome"] == "partial" and project.read("../shared/calc.py") == FIXED
    assert "shared/calc.py" in project.read(project.json("report")["tasks"][0]["patches"][0])


@pytest.mark.parametrize("listed", [["check.sh"], ["check.sh", "lib"], ["check.sh", "lib/"], []])
def test_a_clone_has_a_file_that_the_worker_did_not_list_by_name(calc, listed):
    files = {"check.sh": "test -f lib/deep/helper", "lib/deep/helper": ""}
    stand_in.install(
        calc.write({"check.sh": "test -f calc.py"}).commit_all(),
        f"def executor(call): return call.write({files}) | {{'files': {listed}}}",
    )
    calc.run(*RUN, "--check", "sh check.sh", "--git", "yes", "--may-change-tests", "*")
    assert passes(folder := clone(calc, "loop/fix-add")) and (folder / "lib/deep/helper").exists()


def test_a_clone_has_a_tracked_file_as_a_check_rebuilt_it_and_none_of_the_checks_litter(calc):
    calc.write({"built.py": BROKEN, "check.sh": "cmp calc.py built.py"}).commit_all()
    stand_in.install(calc)
    checks = ("cp calc.py built.py", "cp calc.py litter.txt", "sh check.sh")
    calc.run(*RUN, *(f"--check={check}" for check in checks), "--git", "yes")
    assert passes(folder := clone(calc, "loop/fix-add")) and (folder / "calc.py").read_text() == FIXED
    calc.run("apply")
    assert calc.git("status", "-s", ".", ":!loop-stack") == " M built.py\n M calc.py\n"
    assert not (folder / "litter.txt").exists()


@pytest.mark.parametrize("helper", ["the user's draft", "ignored", "unlisted"])
def test_the_first_line_says_that_a_clone_lacks_what_the_checks_need(calc, helper):
    calc.write({"check.sh": "! grep -q + calc.py || test -f helper", ".gitignore": "helper\n" * (helper == "ignored")})
    calc.commit_all().write({"helper": ""} if helper == "the user's draft" else {})
    calc.init("--check", "sh check.sh", "--git", "yes")
    ended = calc.drive(executor=lambda step: calc.write({"calc.py": FIXED, "helper": ""}) and work("calc.py"))
    first = calc.run("report").stdout.splitlines()[0]
    assert not passes(clone(calc, "main")) and "fails in a fresh clone" in first and "helper" in first
    assert "fails in a fresh clone" in ended["reason"]


def test_uncommitted_work_that_the_checks_do_not_need_is_no_caveat(calc):
    calc.write({"draft.md": "mine"}).init("--check", "grep -q + calc.py", "--git", "yes")
    assert calc.drive(executor=calc.edits({"calc.py": FIXED}))["outcome"] == "done"
    assert calc.report()["caveat"] is None


def test_the_first_line_says_that_apply_lacks_an_ignored_file_that_nobody_listed(calc):
    calc.write({"check.sh": "! grep -q + calc.py || test -f helper", ".gitignore": "helper\n"}).commit_all()
    stand_in.install(calc, "def executor(call): Path('helper').touch()")
    calc.run(*RUN, "--check", "sh check.sh")
    assert "fails in your checkout" in calc.run("apply").stdout and not passes(calc.root)
    assert "helper" in calc.run("report").stdout.splitlines()[0]


@pytest.mark.parametrize(
    ("needs", "change", "named"),
    [
        ("grep -q new app.db && echo row >>app.db", "Path('app.db').write_text('new')", "app.db"),
        ("test ! -e app.db", "Path('app.db').unlink()", "app.db"),
        ("test -d logs", "Path('logs').mkdir()", "logs/"),
        ("grep -q new vendor/lib.py", "Path('vendor/lib.py').write_text('new')", "vendor/lib.py"),
        ("echo row >>app.db && mkdir -p tmp", "Path('vendor/lib.py').write_text('old')", None),
    ],
)
def test_the_first_line_names_what_only_the_worktree_has_if_the_checks_need_it(calc, needs, change, named):
    calc.write({"check.sh": f"! grep -q + calc.py || {{ {needs}; }}", ".gitignore": "app.db\nvendor/\n"})
    calc.write({".worktreeinclude": "app.db\n", "app.db": "old", "vendor/lib.py": "old"}).commit_all()
    stand_in.install(calc, f"def executor(call):\n    {change}")
    assert calc.json(*RUN, "--check", "sh check.sh")["outcome"] == "done"
    caveat = calc.json("report")["caveat"]
    assert named in caveat if named else caveat is None


def test_the_branch_does_not_keep_what_the_agent_of_a_dropped_task_committed(calc):
    script = """
    import subprocess

    def planner(call):
        return {"summary": "Two.", "tasks": [task("Tidy"), task(group=2)]}

    def executor(call):
        if call.task == "T1":
            Path("test_calc.py").unlink()
            subprocess.run(["git", "commit", "-qam", "wip"], check=True)
            return work(status="blocked", question="May I?")
    """
    stand_in.install(calc, script)
    calc.run(*RUN, "--check", "true", "--git", "yes", code=1)
    (calc.home / "plan.yml").write_text("tasks: []")
    calc.run("plan", "fix-add", "--file", str(calc.home / "plan.yml"))
    calc.run("run", "--resume", "fix-add")
    assert calc.git("diff", "--name-only", "main", "loop/fix-add") == "calc.py\n"
