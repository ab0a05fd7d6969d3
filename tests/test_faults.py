"""Kills, races, and disks and journals that let us down. LOOP_ENGINEER_KILLS sets how many kills."""

import json
import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from scripted import FIXED, PROGRAM, Project, task, verdict, work

KILLS = int(os.environ.get("LOOP_ENGINEER_KILLS", "30"))
TASKS = [task("One", paths=["T1.txt"]), task("Two", paths=["T2.txt"]), task("Three", 2), task("Four", 3, needs=["T3"])]


def spawn(project, **more):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(
        [PROGRAM, "next", project.loop, "--json"], cwd=project.root, env=project.env, **pipes, **more
    )


def kill(project, dice, usual_seconds):
    """Kill a `next` at a random moment, and every other time our worker too. True if it was still running."""
    child = spawn(project)
    try:
        child.communicate(timeout=dice.uniform(0.3, 1) * usual_seconds)
    except subprocess.TimeoutExpired:
        below = psutil.Process(child.pid).children() if dice.random() < 0.5 else []
        child.kill()
        for process in below:
            with suppress(psutil.Error):
                process.kill()
        child.communicate()
        return True
    return False


def whole_loop(project, disturb):
    """T2 passes at its second attempt, T3 never does, and so T4 is blocked. Returns all that must not vary."""
    project.write({"README.md": "Hello\n"}).commit_all()
    project.init("--git", "yes", "--check", "test ! -e never")
    tries = {}
    for _ in range(50):
        disturb(project)
        began = time.monotonic()
        status = project.next()
        project.seconds = max(0.3, time.monotonic() - began)
        if status["outcome"]:
            break
        for step in status["steps"]:  # a step whose `next` was killed as it printed shows as running
            result, id = {"summary": "Looked.", "tasks": TASKS}, step["task"]
            if step["role"] == "executor":
                tries[id] = tries.get(id, 0) + 1
                project.write({f"{id}.txt": f"Try {tries[id]}\n"})
                result = work(f"{id}.txt", learnings=[f"{id} was hard"])
            elif step["role"] == "verifier":
                result = verdict("fail" if id == "T3" or (id, tries[id]) == ("T2", 1) else "pass")
            project.answer(step, result)
    commits = project.git("log", "--patch", "--format=%s")
    changes = project.git("status", "--porcelain", "--", ":!loop-stack")
    patches = [project.read(path) for one in project.report()["tasks"] for path in one["patches"]]
    memory = project.read("loop-stack/.global/MEMORY.md")
    return status["outcome"], status["tasks"], status["turns"], status["calls"], commits, changes, patches, memory


@pytest.mark.processes
def test_kills_at_random_moments_change_neither_outcome_nor_attempts_nor_commits(project, tmp_path):
    calm = whole_loop(project, lambda project: None)
    assert (calm[0], [one["attempts"] for one in calm[1]], calm[5]) == ("partial", [1, 2, 3, 0], "")
    dice, kills, rounds = random.Random(7), [], 0

    def disturb(project):
        while (
            len(kills) < KILLS and dice.random() < 0.75 and kill(project, dice, getattr(project, "seconds", 0.5) * 1.5)
        ):
            kills.append(1)

    while len(kills) < KILLS:
        rounds += 1
        assert whole_loop(Project(tmp_path.resolve() / f"round-{rounds}", project.home), disturb) == calm


@pytest.mark.processes
def test_twenty_next_at_once_hand_each_step_out_once(project):
    project.init("--check", "true")
    project.answer(project.next()["steps"][0], {"summary": "Planned.", "tasks": TASKS})
    for wanted in ([2, 3], [4, 5]):
        answers = [json.loads(child.communicate(timeout=120)[0]) for child in [spawn(project) for _ in range(20)]]
        new = [step for answer in answers for step in answer["steps"] if step["state"] == "new"]
        assert sorted(step["id"] for step in new) == wanted
        for step in new:
            project.answer(step, work())


@pytest.fixture
def nearly_done(calc):
    calc.init("--check", "true")
    calc.drive(until="verifier", executor=calc.edits({"calc.py": FIXED}))
    calc.answer(calc.seen[-1], verdict("pass"))
    calc.journal = calc.root / "loop-stack" / calc.loop / "journal.jsonl"
    return calc


def test_a_disk_that_fills_up_mid_write_gives_a_message_and_loses_nothing(nearly_done):
    """A limit on file size fails a write part of the way through, as a full disk does."""
    nearly_done.env["PYTHONDONTWRITEBYTECODE"] = "1"  # or the limit would cut off Python's cache of our modules
    limit = nearly_done.journal.stat().st_size + 20
    child = spawn(nearly_done, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    out, err = child.communicate(timeout=60)
    assert child.returncode == 2 and "run the command again" in json.loads(out)["error"] and b"Traceback" not in err
    assert nearly_done.json("status", nearly_done.loop)["outcome"] is None
    assert nearly_done.next()["outcome"] == "done"


@pytest.mark.processes
@pytest.mark.parametrize(
    ("mount", "said"),
    [
        ("mount --bind . . && mount -o remount,bind,ro .", "Make the folder writable"),
        (
            "cp -a loop-stack ../kept && mount -t tmpfs -o size=2m none loop-stack && cp -a ../kept/. loop-stack "
            "&& (cat /dev/zero >loop-stack/filler 2>/dev/null; true)",
            "Free some disk space",
        ),
    ],
    ids=["read-only", "full"],
)
def test_a_read_only_or_full_folder_gives_a_message_and_never_done(nearly_done, mount, said):
    private = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no private mounts")
    script = f'{mount} && cd "$PWD" && exec "$0" next --json'
    done = subprocess.run(
        [*private, "sh", "-c", script, PROGRAM],
        cwd=nearly_done.root,
        env=nearly_done.env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2 and said in json.loads(done.stdout)["error"] and "Traceback" not in done.stderr
    assert nearly_done.next()["outcome"] == "done"


def test_a_deleted_loop_stack_gives_a_message_and_is_not_made_again(nearly_done):
    shutil.rmtree(nearly_done.root / "loop-stack")
    assert "no loop-stack/" in nearly_done.json("next", nearly_done.loop, code=2)["error"]
    assert not (nearly_done.root / "loop-stack").exists() and nearly_done.read("calc.py") == FIXED


def test_a_check_that_deletes_loop_stack_gives_a_message_and_never_done(calc):
    calc.write({"tidy.py": "import shutil; shutil.rmtree('loop-stack')"}).init("--check", "python tidy.py")
    assert "is gone" in calc.json("next", calc.loop, code=2)["error"]


def test_a_deleted_store_gives_a_message_and_never_done(nearly_done):
    nearly_done.write({"calc.py": "# changed\n"})
    shutil.rmtree(nearly_done.journal.with_name(".store"))
    assert "snapshots" in nearly_done.json("next", code=2)["error"]
    nearly_done.run("cancel")
    assert nearly_done.report()["outcome"] == "cancelled"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"version":99,"at":1,"events":[{"event":"Teleported"}]}\n', "newer loop-engineer"),
        ("<<<<<<< HEAD\n", "damaged"),
    ],
)
def test_a_journal_that_is_newer_or_damaged_is_named_and_left_alone(nearly_done, line, said):
    text = nearly_done.journal.read_text() + line
    nearly_done.journal.write_text(text)
    for command in ("next", "status", "report"):
        assert said in nearly_done.json(command, nearly_done.loop, code=2)["error"]
    assert nearly_done.journal.read_text() == text


def test_one_unreadable_loop_does_not_stand_in_the_way_of_the_others(nearly_done):
    nearly_done.write({"loop-stack/broken/journal.jsonl": "<<<<<<< HEAD\n"})
    listed = nearly_done.run("status", "--json")
    assert [one["loop"] for one in json.loads(listed.stdout)["loops"]] == [
        nearly_done.loop
    ] and "broken" in listed.stderr
    assert nearly_done.json("next")["outcome"] == "done"


def test_a_torn_last_line_is_dropped_and_git_may_have_changed_the_line_ends(nearly_done):
    nearly_done.journal.write_bytes(nearly_done.journal.read_bytes().replace(b"\n", b"\r\n") + b'{"version":1,"at":17')
    assert nearly_done.next()["outcome"] == "done"
