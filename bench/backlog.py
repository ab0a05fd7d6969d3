"""`next` at the end of a long list, and what the supervisor of a batch adds to its loops."""

import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import tickets
from scripted import PROGRAM, Project, task

from bench import job, speed

ITEMS, TICKETS, JOBS, ROUNDS = 100, 12, 4, 3


def long_list(folder):
    """A live loop with a task for each item. Its last `next` with no check due takes verdicts and plans."""
    project = job.project(folder, "list")
    project.in_process = True
    project.write({"tasks.md": "".join(f"- [ ] {job.text(60)}\n  - {job.text(400)}\n" for _ in range(ITEMS))})
    project.init("--tasks", "tasks.md", "--check", "true", "--loop-id", "live", depth=None)
    while True:
        status = project.next()
        for step in status["steps"]:
            ids = re.findall(r"(?m)^Item (\S+):", step["text"])[:7]
            plan = {
                "summary": "Next.",
                "tasks": [task(job.text(60), paths=[f"shop/T{id}.py"], items=[id]) for id in ids],
            }
            project.answer(step, plan if step["role"] == "planner" else job.result(project, step["role"], step["task"]))
        if (status["steps"][-1]["role"], status["steps"][-1]["task"]) == ("verifier", f"T{ITEMS // 7 * 7}"):
            return project


def next_at_the_end(folder):
    project = long_list(folder)
    live, saved = project.root / "loop-stack/live", folder / "saved"
    shutil.copytree(live, saved)
    listed = project.read("tasks.md")

    def rewind():
        shutil.rmtree(live)
        shutil.copytree(saved, live)
        project.write({"tasks.md": listed})

    return speed.paired(project, ["next", "live", "--platform", "claude"], rewind)[0]


def supervised(folder, number):
    """The batch's time over that of the same loops, and the supervisor's peak MB."""
    names = [f"n{n}" for n in range(TICKETS)]
    alone, batch = (
        tickets.prepare(Project(folder / f"{kind}{number}/project", folder / f"{kind}{number}/home"), names)
        for kind in ("alone", "batch")
    )
    began = time.monotonic()
    with ThreadPoolExecutor(JOBS) as pool:
        list(
            pool.map(lambda name: alone.run("run", "--goal", f"Ticket {name}", "--git", "yes", "--base", "HEAD"), names)
        )
    middle, peak = time.monotonic(), 0
    argv = [PROGRAM, "run", "--tasks", "tasks.json", "--each", "--jobs", str(JOBS), "--no-sandbox"]
    run = psutil.Popen(argv, cwd=batch.root, env=batch.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.1)
    assert run.returncode == 0
    return (time.monotonic() - middle) / (middle - began), peak / 2**20


def measure(folder):
    ratios, peaks = zip(*(supervised(folder, number) for number in range(ROUNDS)), strict=True)
    yield "A batch's time, over that of its loops side by side", 100 * statistics.median(ratios), 110, "%"
    yield "Peak memory of its supervisor", max(peaks), 100, " MB"
    yield f"`next` at the end of a list of {ITEMS}, no check due", next_at_the_end(folder), 18, "×"
