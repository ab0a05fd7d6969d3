"""The dashboard in Chromium, with 500 loops of the reference job."""

import shutil
import statistics
import time

from browsing import chromium
from dashboard import serving

from bench import job

LOOPS, ROUNDS = 500, 5
# The longest time for which the page could not have reacted, in any of its redraws and polls.
WATCH = """() => {
  let last = performance.now();
  window.longest = 0;
  setInterval(() => {
    window.longest = Math.max(window.longest, performance.now() - last);
    last = performance.now();
  }, 5);
}"""


def many_loops(folder):
    project = job.project(folder, "dashboard")
    project.in_process = True
    project.init("--check", "true", "--loop-id", "first", goal=job.GOAL, mode="build", depth=None)
    list(job.orchestrator(project))
    stack = project.root / "loop-stack"
    for number in range(LOOPS - 1):
        shutil.copytree(
            stack / "first_DONE", stack / f"loop-{number}_DONE", ignore=shutil.ignore_patterns("git", "steps")
        )
    return project


def timed(action, page, selector):
    began = time.monotonic()
    action()
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    return 1000 * (time.monotonic() - began)


def visit(project, browser):
    """With a new server and an empty cache: the list, a search, and the longest stall over three seconds."""
    with serving(project) as dashboard, browser.new_page() as page:
        dashboard.send("icon.svg")
        listed = timed(lambda: page.goto(f"{dashboard.url}#/loops", wait_until="commit"), page, ".loop-row")
        assert page.get_by_text(f"{LOOPS} of {LOOPS} loops").is_visible()
        page.evaluate(WATCH)
        found = timed(lambda: page.keyboard.insert_text("loop-498"), page, ".loop-row:only-child")
        page.get_by_role("link", name="Review").click()
        page.wait_for_timeout(3000)
        return listed, found, page.evaluate("window.longest")


def measure(folder):
    project = many_loops(folder)
    with chromium() as browser:
        listed, found, stalls = zip(*(visit(project, browser) for _ in range(ROUNDS)), strict=True)
    yield f"The list of {LOOPS} loops appears, the first time ever", listed[0], 1000, " ms"
    yield "The same, at later launches", statistics.median(listed[1:]), 1000, " ms"
    yield "A search shows its result", statistics.median(found), 100, " ms"
    yield "The page's longest stall", statistics.median(stalls), 100, " ms"
