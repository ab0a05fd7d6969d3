"""The dashboard in Chromium, as a person uses it. A scripted stand-in plays the provider."""

import re
import shutil

import psutil
import pytest
import stand_in
from browsing import MARKUP, follow, look, press
from dashboard import serving
from playwright.sync_api import expect
from scripted import FIXED, PYTEST, RUN, task, work

pytestmark = pytest.mark.browser

SCRIPT = f"""
def planner(call):
    call.wait_for("plan")
    return {{"summary": "Planned.", "tasks": [task({MARKUP!r})]}}

def executor(call):
    call.say({{"type": "assistant", "message": {{"content": [{{"type": "text", "text": "Reading {MARKUP}"}}]}}}})
    call.wait_for("work")
    return call.write({{"calc.py": FIXED + "# {MARKUP}\\n"}}) | {{"summary": {MARKUP!r}}}
"""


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

        expect(page.get_by_role("log")).to_contain_text(f"says: Reading {MARKUP}")
        look(page, "running")

        press(page, "Steer")
        page.keyboard.type(f"Mind {MARKUP}", delay=40)  # the page is redrawn meanwhile
        page.keyboard.press("Escape")
        press(page, "Steer")
        expect(page.get_by_label("Your remark")).to_have_value(f"Mind {MARKUP}")
        look(page, "steer")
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
        press(dialog, "Transcript")
        expect(dialog).to_contain_text("Calling claude")
        look(page, "step")
        press(dialog, "Brief")
        expect(dialog).to_contain_text(f"Mind {MARKUP}")
        press(dialog, "Check log")
        expect(dialog).to_contain_text("2 passed")
        page.keyboard.press("Escape")

        follow(page, "Diff")
        expect(page.locator(".file code")).to_have_text("calc.py")
        expect(page.locator(".added")).to_have_text(["+    return a + b", f"+# {MARKUP}"])
        follow(page, "Report")
        expect(page.get_by_role("cell", name="passed (2 passed, 0 failed)")).to_be_visible()
        expect(page.get_by_role("heading", name=f"T1, verified: {MARKUP}")).to_be_visible()
        look(page, "report")
        assert all(url.startswith(dashboard.url) for url in asked)
    expect(page.get_by_text("The dashboard has been closed")).to_be_visible()


def test_a_host_loop_with_long_words_by_keyboard(calc, page):
    loop = calc.init("--no-check", goal=f"Fix add {'x' * 300}\nand more")["loop"]
    calc.drive([task("y" * 200), task("Second", 2)], until="executor")
    with serving(calc) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}")
        expect(page.locator(".task")).to_have_count(2)
        for view in ("Timeline", "Diff", "Report", "New run", "All loops", "Review"):
            follow(page, view)
            expect(page.get_by_role("link", name=view, exact=True)).to_have_attribute("aria-current", "page")
            look(page, f"long-{view}")
        page.locator(".loop-row > a").click()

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
            expect(page.locator(".file code")).to_have_text(name)


def test_a_rename_has_both_names_and_a_large_file_hides_no_other(calc, page):
    util = "".join(f"def helper{n}(): pass\n" for n in range(20))
    loop = calc.write({"src/util.py": util}).commit_all().init("--no-check")["loop"]
    lock = "".join(f'"package-{n}": "{"f" * 50}",\n' for n in range(19_000))
    files = {f"src/part{n}.py": f"VALUE = {n}\n" for n in range(28)}
    files |= {"a.lock": lock, "logo.png": b"\0\1", "src/util.py": None, "src/helpers/string_utilities.py": util}
    calc.drive(executor=calc.edits(files))
    with serving(calc) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}/diff")
        expect(page.locator(".total")).to_contain_text("31 files changed")
        expect(page.locator(".file")).to_have_count(31)
        expect(page.locator(".file", has_text="renamed")).to_have_text(
            "src/util.py → src/helpers/string_utilities.pyrenamed"
        )
        expect(page.locator(".file", has_text="logo.png")).to_contain_text("added, binary")
        expect(page.locator(".file", has_text="src/part0.py")).to_contain_text("+VALUE = 0")
        look(page, "rename")
        page.get_by_role("button", name="src/part9.py").click()
        expect(page.get_by_text("+VALUE = 9")).to_be_visible()
        page.get_by_role("button", name="a.lock").click()
        expect(page.locator(".file", has_text="a.lock")).to_contain_text("This file is cut short")


def test_a_killed_run_is_interrupted_in_every_tab_and_its_clocks_stand(calc, page):
    stand_in.install(calc, "def executor(call):\n    call.wait_for('work')\n")
    loop = calc.json(*RUN, "--no-check", "--detach")["loop"]
    (call,) = stand_in.wait_for(lambda: [one for one in stand_in.calls(calc) if one["role"] == "executor"])
    with serving(calc) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}/report")
        expect(page.locator(".report h1")).to_contain_text("still running")
        psutil.Process(call["pid"]).parent().kill()
        expect(page.locator(".report h1")).to_contain_text("interrupted")
        for tab, words in (("Report", "T1, interrupted"), ("Overview", "interrupted"), ("Timeline", "T1interrupted")):
            follow(page, tab)
            expect(page.locator(f"#tab-{tab.lower()}")).to_contain_text(words)
            expect(page.locator("main")).not_to_contain_text("running")
        clocks = page.locator(".took, .figures").all_text_contents()
        page.wait_for_timeout(2200)
        assert page.locator(".took, .figures").all_text_contents() == clocks
        look(page, "interrupted")
        (calc.home / "work").touch()
        press(page, "Resume")
        press(page, "Resume the loop")
        expect(page.locator(".head .badge")).to_have_text("reviewed")


def test_an_audit_shows_its_findings_first_by_severity(calc, page):
    found = {"file": "calc.py", "line": 2, "quote": "return 0", "fix": "Return the sum."}
    findings = [found | {"severity": "low", "title": "No docstring"}, found | {"severity": "critical", "title": MARKUP}]
    findings.insert(0, found | {"severity": "high", "title": "Made up", "quote": "eval(x)"})
    calc.init(mode="audit", goal="Audit the sums")
    calc.drive(auditor={"summary": "Read.", "verdict": "block", "findings": findings})
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        expect(page.locator(".loop-row .badge.bad")).to_have_text("1 critical")
        page.locator(".loop-row > a").click()
        expect(page.locator(".notice.bad")).to_contain_text("The gravest finding is critical")
        expect(page.locator("#tab-overview h2").first).to_have_text("Findings")
        expect(page.locator(".finding > p:first-child")).to_have_text(
            [f"critical {MARKUP}", "low No docstring", "high Made up"]
        )
        expect(page.locator(".finding").last).to_contain_text("Unconfirmed")
        look(page, "audit")
        follow(page, "Report")
        expect(page.locator(".report strong").first).to_have_text("critical")
        expect(page.locator(".report")).not_to_contain_text("**")


def test_research_is_rendered_and_a_loop_with_no_check_claims_none(calc, page):
    text = f"\ufeff# Sums\n\nThey are **exact**, says [the code](calc.py).\n\n1. One\n\n{MARKUP} ![x](y.png)\n"
    text = text.replace("\n", "\r\n")
    loop = calc.init(mode="research", goal="Explain the sums")["loop"]
    calc.drive(researcher=lambda step: calc.write({"sums.md": text}) and work("sums.md", sources=["calc.py"]))
    with serving(calc) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}")
        expect(page.locator(".report h1")).to_have_text("Sums")
        expect(page.locator(".report strong")).to_have_text("exact")
        expect(page.locator(".report p")).to_have_text(
            ["They are exact, says the code (calc.py).", f"{MARKUP} x (y.png)"]
        )
        expect(page.locator(".chip")).to_have_text(["plan", "work", "verify"])
        look(page, "research")
        follow(page, "Timeline")
        expect(page.locator(".timeline")).not_to_contain_text("Checks")
        expect(page.locator(".entry", has_text="Gate").locator(".good")).to_have_count(0)


def test_a_measured_goal_has_its_chart(project, page):
    project.write({"value.txt": "200\n", "gauge.sh": "cat value.txt\n"}).commit_all()
    loop = project.init("--check", "true", "--measure", "sh gauge.sh", "--target", "<=100", goal="Make it fast")["loop"]
    project.drive(executor=project.edits(*({"value.txt": f"{n}\n"} for n in (350, 140, 95))))
    with serving(project) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}")
        expect(page.get_by_role("img", name="200 (start), 350 (not kept), 140 (kept), 95 (kept)")).to_be_visible()
        look(page, "measure")


def test_resume_shows_all_limits_and_refuses_before_any_call(calc, page):
    stand_in.install(
        calc,
        "def verifier(call):\n    return verdict('fail', f'Gap {call.count}') if call.count < 3 else None\n"
        "def executor(call):\n    return call.write({'calc.py': FIXED + '#' * call.count})\n",
    )
    loop = calc.json(*RUN, "--no-check", "--max-turns", "2", "--max-cost", "1.5", code=1)["loop"]
    calls, dialog = len(stand_in.calls(calc)), page.get_by_role("dialog")
    with serving(calc) as dashboard:
        page.goto(f"{dashboard.url}#/loop/{loop}")
        press(page, "Resume")
        expect(dialog.locator(".spent")).to_have_text(["2 of 2 used; give more", "1.5 of 1.5 used; give more"])
        page.get_by_label("Max turns").fill("1")
        press(dialog, "Resume the loop")
        expect(dialog.get_by_role("alert")).to_contain_text(
            re.compile("2 of 1 turns and .1.5 of .1.5.*Max turns.*Max cost")
        )
        look(page, "resume")
        page.get_by_label("Max cost").fill("9")
        press(dialog, "Resume the loop")
        expect(dialog.get_by_role("alert")).to_contain_text("2 of 1 turns. ")
        assert len(stand_in.calls(calc)) == calls
        page.get_by_label("Max turns").fill("5")
        press(dialog, "Resume the loop")
        expect(page.locator(".head .badge")).to_have_text("reviewed")


def test_providers_have_their_true_states_and_one_logs_in(project, page):
    stand_in.install(project, logged_in=False)
    stand_in.install(project, program="codex")
    (broken := project.home / "bin/gemini").write_text("#!/bin/sh\necho Cannot find module >&2\nexit 1\n")
    broken.chmod(0o755)
    (project.home / "bin/git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(project.home / "bin")  # the view asks every provider that it finds
    with serving(project) as dashboard:
        page.goto(f"{dashboard.url}#/providers")
        for name, words in {
            "codex": "logged in",
            "ollama": "not installed.*ollama is not on PATH. Get Ollama",
            "gemini": "does not start.*Cannot find module.*npm install",
            "claude": "logged out",
        }.items():
            expect(row := page.get_by_role("listitem", name=name)).to_contain_text(re.compile(words))
        look(page, "providers")
        press(row, "Log in")
        expect(row).to_contain_text("logged in")
        assert page.locator("input, textarea").count() == 0
