"""The dashboard's form in Chromium. A scripted stand-in plays the provider."""

import re

import pytest
import stand_in
from browsing import follow, look, press
from dashboard import serving
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


@pytest.fixture
def dashboard(project, page):
    """The form is open, in a project without git."""
    stand_in.install(project)
    with serving(project) as dashboard:
        page.goto(f"{dashboard.url}#/new")
        yield dashboard


def field(page, label):
    return page.get_by_label(label, exact=True)


def dry_run(page):
    """What the form sent, and the plan that came back."""
    with page.expect_response(lambda reply: reply.request.method == "POST") as caught:
        press(page, "Dry run")
    expect(page.get_by_role("dialog")).to_contain_text("nothing was started")
    page.keyboard.press("Escape")
    return caught.value.request.post_data_json, caught.value.json()["plan"]


def refused(page, label, words):
    press(page, "Start run")
    expect(field(page, label)).to_have_accessible_description(re.compile(words))
    expect(field(page, label)).to_be_focused()
    expect(page.get_by_role("alert")).not_to_contain_text("--")


def test_what_is_typed_outlasts_a_reload(dashboard, page):
    goal = "A long goal.\n" * 200
    field(page, "Goal").fill(goal)
    page.get_by_role("radio", name="Patch").check()
    page.reload()
    expect(field(page, "Goal")).to_have_value(goal)
    expect(page.get_by_role("radio", name="Patch")).to_be_checked()
    press(page, "Clear the form")
    page.reload()
    expect(field(page, "Goal")).to_have_value("")


def test_a_complaint_stands_beside_its_field_in_the_forms_words_and_goes_with_the_fix(dashboard, page):
    field(page, "Goal").fill("  ")
    refused(page, "Goal", "The goal is missing.*“Goal”")
    field(page, "Goal").fill("Fix add")
    expect(page.get_by_role("alert")).to_have_count(0)
    field(page, "Checks").fill("pytest && ruff")
    refused(page, "Checks", "checks run without a shell")
    look(page, "form-check")
    field(page, "Checks").fill("")
    field(page, "Task list").fill("TODO.md")
    refused(page, "Task list", "TODO.md")
    field(page, "Task list").fill("")
    page.get_by_text("More options").click()
    field(page, "Commit each verified task").check()
    page.get_by_text("More options").click()
    refused(page, "Commit each verified task", "^“Commit each verified task” needs a git repository")
    look(page, "form-git")
    field(page, "Commit each verified task").uncheck()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert dashboard.ask("loops")["loops"] == []


def test_it_follows_the_config_and_the_providers_and_sends_only_what_was_changed(project, dashboard, page):
    field(page, "Goal").fill("Fix add")
    expect(page.get_by_label("Every role: provider")).to_contain_text("codex (not installed)")
    project.write({"loop-engineer.yml": "workflow: {depht: lean}\n"})
    expect(page.get_by_role("status")).to_contain_text("Did you mean depth")
    project.write({"loop-engineer.yml": "workflow: {depth: lean}\nquality_gates: {block_severities: [high]}\n"})
    stand_in.install(project, program="codex")
    expect(page.get_by_role("radio", name="Lean")).to_be_checked()
    expect(page.get_by_role("checkbox", name="high", include_hidden=True)).to_be_checked()
    page.get_by_label("Every role: provider").select_option(label="codex")
    sent, plan = dry_run(page)
    assert (sent, plan["depth"]) == ({"goal": "Fix add", "provider": "codex::", "dry_run": True}, "lean")


def test_a_number_is_read_as_meant_or_refused(dashboard, page):
    field(page, "Goal").fill("Fix add")
    for label, name, meant, unclear in (
        ("Max cost, $", "max_cost", {"2,50": 2.5, " $3 ": 3, "0.125": 0.125}, ("two", "1,000", "-1", "0", "1e3")),
        ("Max minutes", "max_minutes", {"1h": 60, "1H 30m": 90, "45 min": 45, "1,5 hours": 90}, ("1:30", "2d")),
        ("Max turns", "max_turns", {"7": 7}, ("2.5", "many")),
    ):
        for typed in unclear:
            field(page, label).fill(typed)
            refused(page, label, "above 0|could mean 1000 or 1")
        for typed, value in meant.items():
            field(page, label).fill(typed)
            assert dry_run(page)[1]["limits"][name] == value
    assert dashboard.ask("loops")["loops"] == []


def test_each_role_says_truly_who_does_it(project, dashboard, page):
    project.write({"loop-engineer.yml": "roles: {planner: {provider: claude, model: haiku}}\n"})
    field(page, "Goal").fill("Fix add")
    page.get_by_text("A different model for some roles").click()
    for role, model in (("Executor", "opus"), ("Verifier", "sonnet")):
        page.get_by_label(f"{role}: provider").select_option("claude")
        page.get_by_label(f"{role}: model").fill(model)
    truths = {
        "Fixer": ("As for the executor", "claude:opus"),
        "Final judge": ("As for the verifier", "claude:sonnet"),
        "Planner": ("claude haiku, as configured", "claude:haiku"),
        "Auditor": ("As for every role", "claude"),
    }
    used = dry_run(page)[1]["providers"]
    for role, (label, spec) in truths.items():
        expect(page.get_by_label(f"{role}: provider").locator(":checked")).to_have_text(label)
        assert used[role.lower().replace(" ", "-")] == spec
    look(page, "form-roles")


def test_a_start_whose_reply_is_lost_makes_one_loop_and_only_its_button_spins(project, dashboard, page):
    held = []
    page.route(
        "**/api/loops", lambda route: held.append(route) if route.request.method == "POST" else route.continue_()
    )
    field(page, "Goal").fill("Fix add")
    press(page, "Dry run")
    expect(page.locator("[aria-busy]")).to_have_text("Dry run")
    held.pop().continue_()
    press(page.get_by_role("dialog"), "Close")
    press(page, "Start run")
    expect(page.locator("[aria-busy]")).to_have_text("Start run")
    assert held[0].fetch().ok
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text("No reply came")
    page.unroute("**/api/loops")
    page.reload()
    press(page, "Start run")
    expect(page.locator(".head .badge")).to_have_text("reviewed")
    assert [row["loop"] for row in dashboard.ask("loops")["loops"]] == ["fix-add"]
    follow(page, "New run")
    expect(field(page, "Goal")).to_have_value("")
