"""The real `gh` and `glab` against a mock on loopback: issues, pull requests, a whole night, and the GitHub Action."""

import json
import random
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import tickets
import yaml
from mock_forge import Forge
from scripted import PROGRAM

pytestmark = pytest.mark.hosts
both = pytest.mark.parametrize("program", ["gh", "glab"])
LABEL = {"gh": "github:ready", "glab": "gitlab:ready"}
TOP = Path(__file__).parents[2]


@both
def test_a_paged_list_and_one_address_are_read(project, program):
    with Forge(tickets.prepare(project, []), program, [f"Ticket n{n}" for n in range(150)]) as forge:
        items = project.json("tasks", LABEL[program])["items"]
        assert [one["id"] for one in items] == [str(n + 1) for n in range(150)]
        assert project.json("tasks", forge.issue_url(7) + "#note")["items"] == [items[6]]


@both
def test_a_pull_request_is_opened_once_names_its_issue_and_is_updated(project, program):
    with Forge(tickets.prepare(project, []), program, ["Ticket one for @all, closes #9\n/merge $(x)"]) as forge:
        (row,) = project.json("run", "--tasks", LABEL[program], "--each", "--pr")["items"]
        (pull,) = forge.pulls
        assert (pull["head"], pull["base"], pull["title"], pull["draft"]) == (row["branch"], "main", "Write one", False)
        assert f"Closes {forge.issue_url(1)}" in pull["body"] and "1 file, +1 -0" in pull["body"]
        assert (
            not re.search(r"@\w|#\d|(?m:^/)|loop-engineer apply", pull["body"])
            and str(project.home) not in pull["body"]
        )
        for draft in (True, False):
            assert project.json("pr", row["loop"], *["--draft"] * draft) == {"url": row["pr"]}
            assert [one["draft"] for one in forge.pulls] == [draft]


@both
def test_a_refused_push_opens_nothing_and_is_never_forced(project, program):
    with Forge(tickets.prepare(project, []), program) as forge:
        theirs = project.git("commit-tree", "-m", "theirs", "HEAD^{tree}").strip()
        project.git("push", "-q", "origin", f"{theirs}:refs/heads/loop/ticket-one")
        said = project.run("run", "--goal", "Ticket one", "--pr", code=1).stderr
        assert "`git push` was refused" in said and "loop-engineer pr ticket-one" in said and not forge.pulls
        assert theirs in project.git("ls-remote", "origin")


@both
def test_a_program_that_is_logged_out_is_named_before_any_call(project, program):
    with Forge(tickets.prepare(project, []), program) as forge:
        forge.logged_in = False
        assert f"{program} auth login" in project.run("run", "--goal", "Ticket one", "--pr", code=2).stderr
        assert f"{program} auth login" in project.run("tasks", LABEL[program], code=2).stderr
    assert not (project.root / "loop-stack").exists()


def test_a_loop_that_worked_in_place_and_fell_short_makes_a_draft_and_pushes_no_branch_of_the_users(project):
    with Forge(tickets.prepare(project, []), "gh") as forge:
        before = project.git("ls-remote", "origin", "main")
        project.run("run", "--goal", "Ticket one", "--in-place", "--git", "yes", "--no-check")
        project.run("pr")
        assert (forge.pulls[0]["head"], forge.pulls[0]["draft"]) == ("loop/ticket-one", True)
        assert project.git("ls-remote", "origin", "main") == before


def test_thirty_tickets_killed_at_ten_random_moments_each_end_once_with_one_pull_request(project):
    names = [*(f"n{n}" for n in range(23)), "first", "second", "third", "fails", "asks", "clash1", "clash2"]
    dice = random.Random(17)
    dice.shuffle(names)
    tickets.prepare(project, names, {"second": ["first"], "third": ["second"]})
    command, finished = [PROGRAM, "run", "--tasks", "tasks.json", "--each", "--jobs", "4", "--pr"], {}

    def calls_of(name):
        return sum(call.split()[0] == name for call in tickets.calls(project))

    with Forge(project, "gh") as forge:
        for kill in range(10):
            run = psutil.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL)
            time.sleep(dice.uniform(1, 7))
            for victim in [run, *run.children(recursive=True)][: None if kill % 2 else 1]:  # all, or the supervisor
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
            run.wait()
            for table in project.json("status")["batches"] if (project.root / "loop-stack").exists() else ():
                finished = {
                    row["id"]: calls_of(row["id"]) for row in table["items"] if row["outcome"] == "done"
                } | finished
        table = project.json(*command[1:], code=1, timeout=900)
    rows = {row["id"]: row for row in table["items"]}
    assert {id: row["outcome"] for id, row in rows.items()} == dict.fromkeys(names, "done") | {
        "fails": "partial",
        "asks": "blocked",
    }
    assert (
        finished
        and finished == {name: calls_of(name) for name in finished}
        and len(project.json("status")["loops"]) == 30
    )
    assert [sorted(pair) for pair in table["conflicts"]] == [[rows["clash1"]["branch"], rows["clash2"]["branch"]]]
    bases = {pull["head"]: pull["base"] for pull in forge.pulls}
    assert len(forge.pulls) == len(bases) == 28 and bases[rows["third"]["branch"]] == rows["second"]["branch"]
    for name in set(names) - {"fails", "asks"}:
        project.git("clone", "-q", "-b", rows[name]["branch"], str(forge.bare), str(clone := project.home / name))
        assert subprocess.run(tickets.CHECK.split(), cwd=clone).returncode == 0
        assert (clone / ("both.txt" if "clash" in name else f"{name}.txt")).read_text().startswith(name)


def test_the_steps_of_the_example_workflow_and_the_action_run(project):
    """Each `run` step, in bash, with its expressions filled in. The program is installed from local wheels."""
    action, workflow = (yaml.safe_load((TOP / name).read_text()) for name in ("action.yml", "examples/backlog.yml"))
    assert subprocess.run(["actionlint", "examples/backlog.yml", ".github/workflows/test.yml"], cwd=TOP).returncode == 0
    temp = project.home / "temp"
    temp.mkdir()

    def run_steps(steps, values):
        outputs = temp / "outputs"
        outputs.write_text("")
        for step in (step for step in steps if "run" in step):
            env = {
                key: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: values[found[1]], str(text))
                for key, text in step.get("env", {}).items()
            }
            env |= {
                "RUNNER_TEMP": str(temp),
                "GITHUB_ACTION_PATH": str(TOP),
                "GITHUB_OUTPUT": str(outputs),
                "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            }
            env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOP / ".hosts/wheels")}
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=project.root,
                env=project.env | env,
                check=True,
                timeout=300,
            )
        return dict(row.split("=", 1) for row in outputs.read_text().splitlines())

    usual = {f"inputs.{name}": str(one.get("default", "")) for name, one in action["inputs"].items()}
    usual |= {"inputs.token": "dummy", "github.token": "dummy"}
    with Forge(tickets.prepare(project, []), "gh", ["Ticket one", "Ticket two"]) as forge:
        (project.home / ".gitconfig").unlink()

        def waiting():
            return json.loads(run_steps(workflow["jobs"]["list"]["steps"], usual)["issues"])

        assert waiting() == [forge.issue_url(1), forge.issue_url(2)]
        outputs = run_steps(action["runs"]["steps"], usual | {"inputs.tasks": forge.issue_url(2)})
    assert (outputs["outcome"], outputs["pr"]) == ("done", f"{forge.site}/pull/1")
    assert "Ticket two" in (temp / "summary").read_text() and f"Closes {forge.issue_url(2)}" in forge.pulls[0]["body"]
