"""The dashboard in Chromium, with real hosts against the scripted model and the real `gh` against a mock."""

import threading

import psutil
import pytest
import stand_in
import tickets
from browsing import look, press
from dashboard import serving
from headless import Team, worktree
from mock_forge import Forge
from playwright.sync_api import expect
from real_hosts import connect
from scripted import PYTEST
from scripted_model import ScriptedModel

pytestmark = pytest.mark.hosts
PRICES = {"input": 100, "output": 500}  # dollars for a million tokens; Claude Code knows its own


def working_in(folder):
    return [one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(folder)]


@pytest.mark.parametrize("page", ["1280-light"], indirect=True)
@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_a_hosts_cost_is_shown_and_stop_ends_its_processes(calc, page, name):
    team, resumed = Team(calc, name), threading.Event()
    slow = Team(calc, name, executor=["python -c 'import time; time.sleep(100)'"])
    with ScriptedModel(lambda request: (team if resumed.is_set() else slow)(request)) as model:
        connect(calc, name, model.url)
        if name == "opencode":
            config = calc.home / ".config/opencode/opencode.json"
            config.write_text(
                config.read_text().replace('"model": {}', f'"model": {{"cost": {PRICES}}}'.replace("'", '"'))
            )
        with serving(calc) as dashboard:
            page.goto(f"{dashboard.url}#/new")
            page.get_by_label("Goal", exact=True).fill("Fix add")
            page.get_by_label("Checks", exact=True).fill(PYTEST)
            page.get_by_label("Every role: provider").select_option(name)
            press(page, "Start run")
            stand_in.wait_for(lambda: "executor" in slow.last, 120)
            expect(page.get_by_role("log")).to_contain_text("calc.py")
            stand_in.wait_for(
                lambda: any("time.sleep" in " ".join(one.cmdline()) for one in working_in(worktree(calc)))
            )
            look(page, f"host-{name}")
            press(page, "Stop")
            press(page, "Stop the loop")
            expect(page.get_by_role("dialog")).to_be_hidden()
            expect(page.locator(".head .badge")).to_have_text("cancelled")
            assert not working_in(worktree(calc))

            resumed.set()
            press(page, "Resume")
            press(page, "Resume the loop")
            expect(page.locator(".head .badge")).to_have_text("done", timeout=180_000)
            spend = calc.json("report")["spend"]
            assert len(spend) == 3 and all(one["cost"] > 0 for one in spend)
            total = sum(one["cost"] for one in spend)
            expect(page.locator(".figures")).to_contain_text(f"${total:.2f}" if total >= 0.005 else "<$0.01")
            look(page, f"host-{name}-done")


def test_a_pull_request_is_opened_and_updated(project, page):
    with Forge(tickets.prepare(project, []), "gh") as forge, serving(project) as dashboard:
        loop = project.json("run", "--goal", "Ticket one", "--git", "yes")["loop"]
        page.goto(f"{dashboard.url}#/loop/{loop}")
        press(page, "Open a pull request")
        page.get_by_label("As a draft").check()
        look(page, "pull-request")
        press(page, "Push the branch")
        expect(page.get_by_role("link", name="Pull request 1")).to_have_attribute("href", f"{forge.site}/pull/1")
        assert [(one["head"], one["draft"]) for one in forge.pulls] == [(f"loop/{loop}", True)]
        press(page, "Dismiss")
        press(page, "Update the pull request")
        press(page, "Push the branch")
        press(page, "Dismiss")
        assert [one["draft"] for one in forge.pulls] == [False]
