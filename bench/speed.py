"""CPU time of the commonest commands over that of `python -c pass`, at the usual size and at ten times it."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys

from scripted import PROGRAM, task, verdict

from bench import job
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder
from loop_engineer.views import markdown

PAIRS = 15
SIZES = {"usual": (30, 20, 500), "tenfold": (300, 200, 5000)}  # steps, finished loops, learnings
TARGETS = {"`hook stop`, no live loop": 3, "`status --json`": 10, "`next`, no check due": 18, "`install --all`": 25}


def usage(project, argv, stdin=b""):
    """CPU seconds, children included, and peak MB."""
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen(argv, cwd=project.root, env=project.env, **quiet)
    with child.stdin:
        child.stdin.write(stdin)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0, argv
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def paired(project, args, before=lambda: None, stdin=b""):
    ratios, peaks = [], []
    for _ in range(PAIRS + 1):
        before()
        seconds, peak = usage(project, [PROGRAM, *args], stdin)
        ratios.append(seconds / usage(project, [sys.executable, "-c", "pass"])[0])
        peaks.append(peak)
    return statistics.median(ratios[1:]), max(peaks)  # the first run fills the caches


def history(project, loops, learnings):
    project.init("--check", "true", "--loop-id", "old", goal=job.GOAL, mode="build", depth="full")
    list(job.orchestrator(project))
    stack = project.root / "loop-stack"
    journal = (stack / "old_DONE/journal.jsonl").read_text().replace('"loop":"old"', '"loop":"NAME"')
    for name in (f"old-{number}" for number in range(1, loops)):
        project.write({f"loop-stack/{name}_DONE/journal.jsonl": journal.replace("NAME", name)})
        markdown.publish(folder := Folder(project.root, name), Journal(folder).state)
    with (stack / ".global/MEMORY.md").open("a") as memory:
        memory.writelines(f"- {job.text(120)} {number}\n" for number in range(learnings))


def long_loop(project, steps):
    """A live loop of that many steps, whose last wave has been answered. Its tasks keep failing their reviews."""
    project.write({"loop-engineer.yml": "workflow: {max_cycles: 20, max_turns: 200}"})
    project.init("--check", "true", "--loop-id", "live", goal=job.GOAL, mode="build", depth="full")
    tasks = [task(job.text(60), 1, paths=[f"shop/T{n}.py"]) for n in range(1, 8)]
    while True:
        status = project.next()
        for step in status["steps"]:
            own = {"planner": {"summary": "Seven.", "tasks": tasks}, "verifier": verdict("fail", job.text(200))}
            project.answer(step, own.get(step["role"]) or job.result(project, step["role"], step["task"]))
        if status["calls"] >= steps and status["steps"][0]["role"] == "verifier":
            return


def figures(project, steps, loops, learnings):
    history(project, loops, learnings)
    stop = json.dumps({"session_id": "a", "cwd": str(project.root), "hook_event_name": "Stop"}).encode()
    hook = paired(project, ["hook", "stop", "--platform", "claude"], stdin=stop)
    long_loop(project, steps)
    status = paired(project, ["status", "--json"])
    live, saved = project.root / "loop-stack/live", project.home.parent / "saved"
    shutil.copytree(live, saved)

    def rewind():
        shutil.rmtree(live)
        shutil.copytree(saved, live)

    advance = paired(project, ["next", "live", "--platform", "claude"], rewind)
    install = paired(project, ["install", "--all"], lambda: project.run("uninstall", "--all"))
    return dict(zip(TARGETS, (hook, status, advance, install), strict=True))


def measure(folder):
    random.seed(1)
    usual, tenfold = (figures(job.project(folder, name), *size) for name, size in SIZES.items())
    for what, target in TARGETS.items():
        yield what, usual[what][0], target, "×"
    for what in TARGETS:
        yield f"{what}: tenfold over usual", tenfold[what][0] / usual[what][0], 2, "×"
    yield "Peak memory of any of them, tenfold", max(peak for _, peak in tenfold.values()), 100, " MB"
