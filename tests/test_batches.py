"""`run --each`: a loop for each ticket, under a supervisor that can be killed and started again."""

import pytest
import stand_in
import tickets

pytestmark = pytest.mark.processes
EACH = ("run", "--tasks", "tasks.json", "--each")


def outcomes(table):
    return {row["id"]: row["outcome"] for row in table["items"]}


def test_each_ticket_starts_from_the_commit_or_what_it_needs_and_the_same_command_goes_on(project):
    names = ["both", "one", "two", "asks", "waits", "clash1", "clash2"]
    tickets.prepare(project, names, {"both": ["one", "two"], "waits": ["asks"]}).write({"fails.txt": "uncommitted"})
    table = project.json(*EACH, code=1)
    assert outcomes(table) == dict.fromkeys(names, "done") | {"asks": "blocked", "waits": "blocked"}
    rows = {row["id"]: row for row in table["items"]}
    assert project.git("show", f"{rows['both']['branch']}:both.txt") == "bothone\ntwo\n\n"
    assert [rows["clash1"]["branch"], rows["clash2"]["branch"]] in table["conflicts"]
    assert not [pair for pair in table["conflicts"] if rows["one"]["branch"] in pair]
    assert f"answer {rows['asks']['loop']} Q1" in project.run("status", table["batch"]).stdout
    before = tickets.calls(project)
    project.run("answer", rows["asks"]["loop"], "Q1", "Blue")
    assert set(outcomes(project.json(*EACH)).values()) == {"done"}
    assert {call.split()[0] for call in tickets.calls(project)[len(before) :]} == {"asks", "waits"}
    assert project.git("status", "--porcelain", "--untracked-files=no") == ""


def test_an_item_with_no_id_is_known_by_its_title_when_the_list_shifts(project):
    tickets.prepare(project, []).write({"TODO.md": "- [ ] Ticket old\n"}).run("run", "--tasks", "TODO.md", "--each")
    project.write({"TODO.md": "- [ ] Ticket new $(touch x) `y` ../z\n- [ ] Ticket old\n"})
    rows = project.json("run", "--tasks", "TODO.md", "--each")["items"]
    assert [row["branch"] for row in rows] == ["loop/ticket-new-touch-x", "loop/ticket-old"] and len(
        tickets.calls(project)
    ) == 6


def test_the_cost_limit_holds_for_the_total(project):
    stand_in.install(tickets.prepare(project, list("abcdef")))
    flags = (*EACH, "--provider", "claude", "--no-sandbox")
    table = project.json(*flags, "--max-cost", "2", code=1)
    assert 2 <= table["cost"] <= 2.25 and "higher --max-cost" in table["reason"] and None in outcomes(table).values()
    assert project.json(*flags, "--max-cost", "9")["cost"] == 6 * 0.75


def test_a_usage_limit_pauses_all_and_a_lost_login_starts_no_more(project):
    script = """
    def planner(call):
        with (call.home / "times").open("a") as log:
            print(time.time(), file=log)
        if call.count == 2:
            time.sleep(1)
        if call.count == 1:
            call.fail("Rate limit. Try again in 6s", 429)
    def executor(call):
        with (call.home / "work").open("a") as log:
            print(time.time(), file=log)
        call.fail("Login expired")
    """
    stand_in.install(tickets.prepare(project, list("abcd")), script)
    table = project.json(*EACH, "--provider", "claude", "--no-sandbox", code=1)
    first, work = (float((project.home / name).read_text().split()[0]) for name in ("times", "work"))
    assert work - first >= 6 and "claude auth login" in table["reason"]
    assert list(outcomes(table).values()) == ["blocked", "blocked", None, None]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--goal x --each", "needs a list"),
        ("--tasks tasks.json --each --git no", "needs commits"),
        ("--tasks tasks.json --each --in-place", "cannot go with --in-place"),
        ("--tasks tasks.json --each --base nowhere", "is not a branch"),
        ("--tasks tasks.json --jobs 3", "Add --each"),
        ("--tasks tasks.json --each --pr", "needs a remote"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_anything_is_written(project, flags, cause):
    assert cause in tickets.prepare(project, ["a"]).run("run", *flags.split(), code=2).stderr
    assert not (project.root / "loop-stack").exists()


def test_an_id_or_title_that_is_used_again_for_other_work_is_a_new_ticket(project):
    tickets.prepare(project, [])
    for name in ("login", "billing"):
        rows = f"# Ticket {name}\n- [ ] Add tests\n- [ ] US-1: Make {name}\n"
        table = project.write({"TODO.md": rows}).json("run", "--tasks", "TODO.md", "--each")
    assert [row["loop"] for row in table["items"]] == ["add-tests-2", "us1-make-billing"]


def test_what_an_item_needs_is_found_after_its_branch_is_renamed_and_clean_spares_a_question(project):
    tickets.prepare(project, ["one", "two", "asks"], {"two": ["one"]})
    project.git("branch", "-m", project.json(*EACH, "--only", "one")["items"][0]["branch"], "feature/one")
    _, two, asks = project.json(*EACH, code=1)["items"]
    assert project.git("show", f"{two['branch']}:two.txt") == "twoone\n\n"
    assert f"{asks['loop']} waits for your reply" in project.run("clean").stdout


def test_a_batch_is_refused_before_any_call_if_git_could_not_commit(project):
    tickets.prepare(project, ["one"])
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "git config user.name" in project.run(*EACH, code=2).stderr
    assert not (project.root / "loop-stack").exists()


def test_a_batch_says_which_limits_are_totals_and_is_not_taken_for_a_loop(project):
    said = tickets.prepare(project, ["one"]).run(*EACH)
    assert "minutes for all items together; each item at 20 turns" in said.stdout + said.stderr
    assert "batch-tasks is a batch" in project.run("apply", "batch-tasks", code=2).stderr


def test_a_finished_item_says_that_a_later_check_has_not_run_on_it(project):
    assert tickets.prepare(project, ["one"]).json(*EACH)["items"][0]["caveat"] is None
    assert "`false` has not run on it" in project.json(*EACH, "--check", "false")["items"][0]["caveat"]
