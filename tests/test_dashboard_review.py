"""The morning review in Chromium: what needs the user, and what they can do about it. Scripts play the models."""

import re
import shutil

import pytest
import stand_in
import tickets
from browsing import MARKUP, follow, look, press
from dashboard import serving
from playwright.sync_api import expect
from scripted import BROKEN, FIXED, PYTEST, RUN, user_files

pytestmark = pytest.mark.browser

REMOVES_A_TEST = """
def executor(call):
    if "docstring" in call.brief:
        return call.write({"calc.py": '"Sums."\\n' + FIXED})
    tests = Path("test_calc.py").read_text().partition("\\n\\ndef test_zero")[0]
    declared = [{"test": "test_calc.py", "why": "Zero is no special case any more."}]
    return call.write({"calc.py": FIXED, "test_calc.py": tests}) | {"test_changes": declared}

def verifier(call):
    return verdict("pass") | {"tests_verdict": "justified"}
"""


def state(page):
    return page.locator(".head .badge")


def test_finished_work_is_read_applied_undone_and_followed_up(calc, page):
    stand_in.install(calc, REMOVES_A_TEST)
    calc.run(*RUN, "--check", PYTEST)
    before, dialog = user_files(calc), page.get_by_role("dialog")
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        finished = page.get_by_role("region", name="Finished work")
        expect(finished).to_contain_text(re.compile("1 test as proof.*1 existing test changed.*not applied"))
        follow(finished, "Fix add")
        expect(page.locator(".beside")).to_contain_text(
            re.compile("test_zeroIt was removed.*Zero is no special case.*1 test fails without the change.*test_add")
        )
        expect(page.locator(".added")).to_have_text("+    return a + b")
        look(page, "diff")

        calc.write({"calc.py": BROKEN.replace("0", "1")})
        press(page, "Apply")
        press(dialog, "Apply the changes")
        expect(dialog.get_by_role("alert")).to_contain_text("conflict in calc.py")
        look(page, "apply")
        calc.write({"calc.py": BROKEN})
        press(dialog, "Apply the changes")
        expect(page.get_by_text("Applied to 2 files.")).to_be_visible()
        assert calc.read("calc.py") == FIXED
        follow(page, "Review")
        expect(page.get_by_text("Nothing needs you.")).to_be_visible()
        page.go_back()
        press(page, "Undo apply")
        press(dialog, "Undo the apply")
        expect(page.get_by_text("Undid the apply in 2 files.")).to_be_visible()
        assert user_files(calc) == before

        press(page, "Follow up")
        page.get_by_label("What else should be done?").fill("Add a docstring")
        look(page, "follow")
        press(dialog, "Start the follow-up")
        expect(page.get_by_role("link", name="follows fix-add")).to_be_visible()
        press(page, "Apply")
        press(dialog, "Apply the changes")
        expect(page.get_by_text("Applied to 2 files.")).to_be_visible()
    assert calc.read("calc.py") == f'"Sums."\n{FIXED}'


def test_a_plan_is_edited_and_approved_and_a_question_answered_from_the_first_screen(calc, page):
    asks = f"""
    def executor(call):
        return None if "Answer: Whole" in call.brief else work(status="blocked", question="Which numbers? {MARKUP}")
    """
    stand_in.install(calc, asks)
    calc.run(*RUN, "--check", PYTEST, "--approve-plan", code=1)
    dialog, plan = page.get_by_role("dialog"), page.get_by_label("The unfinished tasks")
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        expect(page.locator(".question")).to_contain_text("A plan to approve")
        look(page, "plan-waits")
        press(page, "Edit the plan")
        expect(plan).to_have_value(re.compile("title: Fix add"))
        edited = plan.input_value().replace("title: Fix add", "title: Mend the sum")
        plan.fill(f"{edited}  needs: [T9]\n")
        press(dialog, "Save the plan")
        expect(dialog.get_by_role("alert")).to_contain_text(re.compile("The plan stays as it was.*T9"))
        look(page, "plan-edit")
        page.reload()
        press(page, "Edit the plan")
        expect(plan).to_have_value(re.compile("T9"))
        plan.fill(edited)
        press(dialog, "Save the plan")
        expect(page.locator(".question")).to_contain_text("Mend the sum")
        assert len(stand_in.calls(calc)) == 1
        press(page, "Approve the plan")

        expect(page.locator(".asked")).to_contain_text(f"Which numbers? {MARKUP}")
        page.get_by_label("Your answer").press_sequentially("Whole numbers", delay=100)  # the page is redrawn meanwhile
        look(page, "question")
        press(page, "Send the answer")
        expect(page.get_by_role("region", name="Finished work")).to_contain_text("done")
    assert calc.json("report")["tasks"][0]["title"] == "Mend the sum"


def test_a_failing_test_goes_only_once_the_user_has_seen_the_change_and_allowed_it(calc, page):
    stand_in.install(calc, REMOVES_A_TEST)
    calc.write({"test_calc.py": calc.read("test_calc.py").replace("(0, 0) == 0", "(0, 0) == 7")}).commit_all()
    calc.run(*RUN, "--check", PYTEST, code=1)
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        follow(page, "See the change")
        expect(state(page)).to_have_text("waits for you")
        expect(page.locator(".removed", has_text="== 7")).to_be_visible()
        expect(page.locator(".beside")).to_contain_text(re.compile("It was failing.*It waits for your reply"))
        look(page, "tests-question")
        press(page, "Allow the change")
        expect(state(page)).to_have_text("done")
        expect(page.locator(".beside")).to_contain_text("You allowed it.")


def test_apply_leaves_unverified_work_out_at_first(calc, page):
    script = """
    def planner(call):
        return {"summary": "Two.", "tasks": [task(), task("Add notes", 2)]}

    def executor(call):
        return call.write({"notes.md": "Unverified."}) if call.task == "T2" else None
    """
    stand_in.install(calc, script)
    loop = calc.json(*RUN, "--no-check", "--max-cost", "1", code=1)["loop"]
    with serving(calc) as dashboard:
        page.goto(dashboard.url)
        expect(page.get_by_role("region", name="Stopped early")).to_contain_text("give a higher “Max cost, $”")
        page.goto(f"{dashboard.url}#/loop/{loop}/diff")
        expect(page.get_by_text("Not verified: T2.")).to_be_visible()
        for whole in (False, True):
            press(page, "Apply")
            expect(page.get_by_role("dialog")).to_contain_text("work that no verifier has passed")
            expect(page.get_by_role("checkbox", checked=True)).to_have_count(int(not whole))
            press(page, "Apply the changes")
            press(page, "Dismiss")
            assert (calc.read("calc.py"), (calc.root / "notes.md").exists()) == (FIXED, whole)
            expect(page.get_by_role("button", name="Undo apply")).to_be_visible()


def test_a_task_list_is_started_stopped_and_resumed_as_one_table_and_a_reply_takes_it_up(project, page):
    tickets.prepare(project, ["clash1", "clash2", "asks", "later"], {"later": ["asks"]})
    project.env["THINKS"] = "0.3"
    row = lambda name: page.get_by_role("row", name=f"Ticket {name}")  # noqa: E731
    with serving(project) as dashboard:
        page.goto(f"{dashboard.url}#/new")
        page.get_by_label("Task list").fill("tasks.json")
        page.get_by_label("A loop and a branch for each item").check()
        press(page, "Start run")
        press(page, "Stop")
        press(page, "Stop the batch")
        expect(page.get_by_text("Stopped by the user.").first).to_be_visible()
        expect(row("later")).not_to_contain_text("loop/")
        press(page, "Resume")
        press(page, "Resume the batch")
        expect(row("clash1")).to_contain_text(re.compile("It conflicts with loop/clash2.*checks only.*loop/clash1"))
        expect(row("later")).to_contain_text("It needs asks")
        expect(page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)

        follow(page, "Review")
        expect(page.get_by_role("table")).to_have_count(1)
        expect(row("asks")).to_contain_text("waits for you")
        expect(page.locator(".loop-row")).to_have_count(0)
        look(page, "batch")
        page.get_by_label("Your answer").fill("Blue")
        press(page, "Send the answer")
        expect(row("later").locator(".badge.good")).to_be_visible()
        expect(page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)
    assert [tickets.calls(project).count(f"{name} executor") for name in ("asks", "later")] == [2, 1]


def test_sixty_loops_are_found_by_their_goals(project, page):
    project.in_process = True
    for goal in (*(f"Fix the failing tests in {part}" for part in ("billing", "search", "login")), "Write a guide"):
        project.run("cancel", project.init("--no-check", goal=goal)["loop"])
    project.init("--no-check", goal="Fix the failing tests in export")
    for number in range(55):
        shutil.copytree(project.root / "loop-stack/write-guide", project.root / f"loop-stack/guide-{number}")
    goals = page.locator(".loop-row > a")
    with serving(project) as dashboard:
        page.goto(dashboard.url)
        follow(page, "All loops")
        expect(goals).to_have_count(50)
        press(page, "Show more")
        expect(goals).to_have_count(60)
        page.get_by_label("Search").fill("FAILING tests")
        expect(goals).to_have_text(
            [f"Fix the failing tests in {part}" for part in ("export", "login", "search", "billing")]
        )
        look(page, "list")
        page.get_by_label("State").select_option("Running")
        expect(goals).to_have_text(["Fix the failing tests in export"])
