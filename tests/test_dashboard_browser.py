"""The dashboard in Chromium, as a person uses it. A scripted stand-in plays the provider."""

import os
import re
import shutil

import pytest
import stand_in
from dashboard import serving
from playwright.sync_api import expect, sync_playwright
from scripted import FIXED, PYTEST, task

pytestmark = pytest.mark.browser

FITS = "document.documentElement.scrollWidth <= innerWidth"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
SCRIPT = f"""
def planner(call):
    call.wait_for("plan")
    return {{"summary": "Planned.", "tasks": [task({MARKUP!r})]}}

def executor(call):
    call.wait_for("work")
    return call.write({{"calc.py": FIXED + "# {MARKUP}\\n"}}) | {{"summary": {MARKUP!r}}}
"""


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in CHROMIUM."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No test may leave an error, an alert or a breach of the content policy behind."""
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert not faults


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_start_watch_steer_stop_resume_and_read_the_report(calc, page):
    stand_in.install(calc, SCRIPT)
    goal, dialog, state = f"Fix add {MARKUP}", page.get_by_role("dialog"), page.locator(".head .badge")
    with serving(calc) as dashboard:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(dashboard.url)
        follow(page, "Start a run")
        page.get_by_label("Goal", exact=True).fill(goal)
        page.get_by_role("radio", name="Patch").check()
        page.get_by_role("radio", name="Lean").check()
        page.locator("[name=checks]").fill("pytest && ruff")
        press(page, "Start run")
        expect(page.get_by_role("alert")).to_contain_text("checks run without a shell")

        page.locator("[name=checks]").fill(f"{PYTEST}\n\n")
        page.get_by_text("A different model for some roles").click()
        page.get_by_label("Executor: provider").select_option("claude")
        page.get_by_label("Executor: model").fill("opus")
        page.get_by_label("Executor: effort").select_option("high")
        page.get_by_label("Max turns").fill("6")
        page.keyboard.press("Enter")
        expect(dialog).to_contain_text("claude:opus:high executor")
        assert not (calc.root / "loop-stack").exists()
        page.keyboard.press("Escape")
        page.go_back()  # the form keeps what was typed
        expect(page.get_by_text("No loop here yet")).to_be_visible()
        follow(page, "New run")
        press(page, "Start run")

        expect(page.get_by_role("heading", level=1)).to_have_text(goal)
        expect(page.locator(".worker")).to_contain_text("Planner")
        (calc.home / "plan").touch()
        expect(page.locator(".worker")).to_contain_text(re.compile("Executor T1.*claude opus"))
        expect(page.locator(".task h4")).to_have_text(MARKUP)
        expect(page.locator(".figures")).to_contain_text(re.compile(r"Turns1 of 6.*\$0\.25"))

        press(page, "Steer")
        page.keyboard.type(f"Mind {MARKUP}", delay=40)  # the page is redrawn meanwhile
        press(dialog, "Send")
        expect(page.locator(".remarks")).to_have_text(f"Mind {MARKUP}")

        press(page, "Stop")
        press(dialog, "Stop the loop")
        expect(state).to_have_text("cancelled")
        expect(dialog).to_be_hidden()
        (calc.home / "work").touch()
        press(page, "Resume")
        press(dialog, "Resume the loop")
        expect(state).to_have_text("done")
        expect(page.get_by_role("img", name="Failing tests at each gate: 1, 0, 0")).to_be_visible()

        follow(page, "Timeline")
        page.locator(".entry", has_text="Executor T1").last.click()
        expect(dialog).to_contain_text(f"Summary{MARKUP}")
        press(dialog, "Brief")
        expect(dialog).to_contain_text(f"Mind {MARKUP}")
        press(dialog, "Check log")
        expect(dialog).to_contain_text("2 passed")
        page.keyboard.press("Escape")

        follow(page, "Diff")
        expect(page.locator(".file summary code")).to_have_text("calc.py")
        expect(page.locator(".added")).to_have_text(["+    return a + b", f"+# {MARKUP}"])
        follow(page, "Report")
        expect(page.get_by_role("cell", name="passed (2 passed, 0 failed)")).to_be_visible()
        expect(page.get_by_role("heading", name=f"T1, verified: {MARKUP}")).to_be_visible()
        assert page.locator("body script, main img").count() == 0
        assert all(url.startswith(dashboard.url) for url in asked)
    expect(page.get_by_text("The dashboard has been closed")).to_be_visible()


def test_a_host_loop_by_keyboard_in_a_narrow_window(calc, page):
    loop = calc.init("--no-check", goal=f"Fix add {'x' * 300}\nand more")["loop"]
    calc.drive([task("y" * 200), task("Second", 2)], until="executor")
    page.set_viewport_size({"width": 360, "height": 700})
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        expect(page.locator(".task")).to_have_count(2)
        for view in ("Timeline", "Diff", "Report", "New run"):
            assert page.evaluate(FITS)
            follow(page, view)
            expect(page.get_by_role("link", name=view, exact=True)).to_have_attribute("aria-current", "page")
            expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate(FITS)
        page.locator(".loop-link").click()

        chip = page.get_by_role("button", name="Planner: answered")
        chip.focus()
        calc.run("cancel", loop)
        expect(page.locator(".head .badge")).to_have_text("cancelled")
        expect(chip).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("Second is done")
        page.keyboard.press("Escape")
        expect(chip).to_be_focused()

        press(page, "Resume")
        press(page, "Resume the loop")
        expect(page.get_by_role("dialog")).to_contain_text(f"/loop-engineer resume {loop}")
    assert calc.json("status", loop)["outcome"] is None


def test_each_loop_shows_its_own_diff(calc, page):
    names = ["a b.txt", "é.txt"]
    loops = []
    for name in names:
        loops.append(calc.init("--no-check")["loop"])
        calc.drive(executor=calc.edits({name: FIXED}))
    with serving(calc) as dashboard:
        for loop, name in [*zip(loops, names, strict=True)] * 2:
            page.goto(f"{dashboard.url}#/loop/{loop}/diff")
            expect(page.locator(".file summary code")).to_have_text(name)


def test_log_in_from_the_providers_view(project, page):
    stand_in.install(project, logged_in=False)
    (project.home / "bin/git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(project.home / "bin")  # the view asks every provider that it finds
    with serving(project) as dashboard:
        page.goto(f"{dashboard.url}#/providers")
        row = page.get_by_role("listitem", name="claude")
        expect(row).to_contain_text("logged out")
        press(row, "Log in")
        expect(row).to_contain_text("logged in")
        assert page.locator("input, textarea").count() == 0
