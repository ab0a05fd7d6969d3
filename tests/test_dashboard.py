"""The dashboard over HTTP: whom it lets in, what it refuses, and what it says of a loop. Scripts play the models."""

import json
import re
import socket
from pathlib import Path

import psutil
import pytest
import stand_in
from dashboard import serving
from scripted import BROKEN, FIXED, PYTEST, TESTS, Project, task, work

import loop_engineer.web

RUN = {"goal": "Make add return the sum", "mode": "patch", "depth": "lean", "checks": [PYTEST]}
STATIC = Path(loop_engineer.web.__file__).with_name("static")


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A dashboard in whose project nothing may ever start."""
    base = tmp_path_factory.mktemp("idle").resolve()
    project = Project(base / "project", base / "home").write({"calc.py": BROKEN, "test_calc.py": TESTS}).commit_all()
    stand_in.install(project)
    with serving(project) as dashboard:
        yield dashboard
    assert not (project.root / "loop-stack").exists()
    assert not stand_in.calls(project)


def tags_and_text(node):
    if isinstance(node, str):
        return set(), node
    parts = [tags_and_text(child) for child in node["children"]]
    return {node["tag"]}.union(*(tags for tags, _ in parts)), "".join(text for _, text in parts)


@pytest.mark.parametrize("path", ["", "main.js", "api/loops"])
def test_every_request_needs_the_token(idle, path):
    assert idle.send(path).status == 200
    for prefix in ("/", "/wrong/", f"{idle.prefix[:-2]}/", f"{idle.prefix[:-1]}x/", "/%C3%A9/"):
        reply = idle.send(prefix + path)
        assert reply.status == 403
        assert idle.prefix[1:-1] not in reply.text


def test_a_run_is_not_started_without_the_token(idle):
    assert idle.send("/api/loops", RUN).status == 403


@pytest.mark.parametrize("host", ["example.invalid", "127.0.0.1.example.invalid", "localhost@example.invalid", ""])
def test_a_foreign_host_is_refused_even_with_the_token(idle, host):
    assert idle.send("api/loops", Host=host).status == 403
    assert idle.send("api/loops", RUN, Host=host, Origin=f"http://{host}").status == 403


@pytest.mark.parametrize("origin", ["http://example.invalid", "http://127.0.0.1:1", "null", None])
def test_only_its_own_page_may_post(idle, origin):
    assert idle.send("api/loops", RUN, Origin=origin).status == 403
    assert idle.send("api/loops", Origin=origin).status == (403 if origin else 200)


def test_a_tunnel_may_end_on_another_port(idle):
    reply = idle.send("api/loops", RUN | {"dry_run": True}, Host="localhost:9", Origin="http://localhost:9")
    assert reply.status == 200


@pytest.mark.parametrize("path", ["", "api/loops", "api/loops/none", "nothing", "/"])
def test_every_answer_carries_the_content_policy(idle, path):
    headers = idle.send(path).headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert (headers["x-content-type-options"], headers["referrer-policy"]) == ("nosniff", "no-referrer")
    assert "access-control-allow-origin" not in headers


def test_the_page_names_no_other_site():
    found = {url for path in STATIC.iterdir() for url in re.findall(r"https?://[^\s\"')]+", path.read_text("utf-8"))}
    assert found == {"http://www.w3.org/2000/svg"}  # a namespace, never fetched


@pytest.mark.parametrize("path", ["../guard.py", "%2e%2e/guard.py", "..%2fguard.py", "..%5cguard.py"])
def test_no_file_outside_the_page_is_served(idle, path):
    assert idle.send(path).status == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "goal"),
        (RUN | {"goal": " \n"}, "The goal is empty"),
        (RUN | {"goal": "x" * 200_000}, "100 KB"),
        (RUN | {"goal": "x" * 1_050_000}, "1 MB"),
        (RUN | {"mode": "reserch"}, "mode"),
        (RUN | {"dryrun": True}, "dryrun"),
        (RUN | {"checks": ["pytest && ruff"]}, "without a shell"),
        (RUN | {"checks": ["git push"]}, "should only look"),
        (RUN | {"no_check": True}, "contradict"),
        (RUN | {"provider": "nobody"}, "not a provider"),
        (RUN | {"provider": "claude:--dangerous"}, "not a model's name"),
        (RUN | {"roles": {"boss": "claude"}}, "not a role"),
        (RUN | {"block_severities": ["grave"]}, "block_severities"),
        (RUN | {"max_turns": 0}, "max_turns"),
        (RUN | {"max_cost": -1}, "above 0"),
        (b"{", "cannot be used"),
        (b'{"goal": "\xff"}', "cannot be used"),
        (b'{"goal": "\\ud800"}', "cannot be used"),
        (b'{"goal": ' + b"[" * 100_000, "cannot be used"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_form_input_gets_its_cause_and_starts_nothing(idle, body, cause):
    assert cause in idle.refused("loops", body)


def test_a_dry_run_shows_the_crew_and_limits(idle):
    order = RUN | {"provider": "claude::", "roles": {"planner": "claude:opus:high"}, "max_turns": 4, "dry_run": True}
    answer = idle.ask("loops", order)
    plan = answer["plan"]
    assert (answer["loop"], plan["limits"]["max_turns"], plan["checks"]) == (None, 4, [PYTEST])
    assert (plan["providers"]["planner"], plan["providers"]["executor"]) == ("claude:opus:high", "claude")
    assert idle.ask("loops")["loops"] == []


def test_it_listens_on_loopback_alone_with_a_new_token_each_launch(idle, project):
    port = int(idle.host.split(":")[1])
    sockets = [one for child in psutil.Process().children() for one in child.net_connections()]
    assert {one.laddr.ip for one in sockets if one.laddr.port == port} == {"127.0.0.1"}
    with serving(project) as other:
        assert other.send(idle.prefix).status == 403


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = project.run("gui", "--no-open", "--port", str(taken.getsockname()[1]), code=2)
    assert "Choose another" in done.stderr


def test_it_finds_the_loops_above_but_not_outside_the_repository(calc):
    (calc.root.parent / "loop-stack").mkdir()
    below = calc.write({"docs/a.md": ""}).root / "docs"
    with serving(calc, cwd=below) as dashboard:
        assert dashboard.ask("loops")["root"] == str(calc.root)


@pytest.mark.slow
def test_a_host_loop_shows_its_attempts_steps_logs_diff_and_report(calc):
    goal = "Fix <script>alert(1)</script> [a link](http://example.invalid) ![x](y)"
    loop = calc.init("--check", PYTEST, goal=goal)["loop"]
    path, wrong = f"loops/{loop}", "def add(a, b):\n    return 1\n"
    with serving(calc) as dashboard:
        assert dashboard.ask(f"{path}/diff")["text"] == ""
        calc.drive([task(goal)], executor=calc.edits({"calc.py": wrong}, {"calc.py": FIXED}))
        shown = dashboard.ask(path)
        assert (shown["state"], shown["goal"], shown["headless"], shown["spend"]) == ("done", goal, False, [])
        entries = {entry["key"]: entry for entry in shown["timeline"]}
        rounds = shown["tasks"][0]["rounds"]
        assert [[f"{entries[key]['stage']} {entries[key]['verdict']}" for key in keys] for keys in rounds] == [
            ["work answered", "gate failed"],
            ["research answered", "work answered", "gate passed", "verify pass"],
        ]
        assert [entry["failing"] for entry in entries.values() if entry["role"] == "checks"] == [1, 2, 0, 0]

        first, gate, second, review = (
            dashboard.ask(f"{path}/timeline/{key}") for key in (*rounds[0], rounds[1][1], rounds[1][3])
        )
        assert first["brief"]["text"] == calc.briefs("executor")[0]
        assert first["result"]["files"] == ["calc.py"]
        assert (first["logs"], first["faults"]) == (gate["logs"], gate["faults"])
        assert "2 failed" in gate["logs"][-1]["text"]
        assert "2 passed" in second["logs"][-1]["text"]
        assert review["logs"] == second["logs"]

        assert dashboard.ask(f"{path}/diff")["text"] == calc.run("diff", loop).stdout
        tags, text = tags_and_text(dashboard.ask(f"{path}/report"))
        assert f"T1, verified: {goal}" in text
        assert "table" in tags
        assert not tags & {"a", "img", "script"}
        assert "nothing to resume" in dashboard.refused(f"{path}/resume", {})


@pytest.mark.slow
def test_no_file_outside_a_loops_steps_is_shown(calc):
    loop, secret = calc.init("--check", PYTEST)["loop"], calc.home / "secret"
    secret.write_text("for nobody")
    (step,) = calc.next()["steps"]
    journal = calc.root / "loop-stack" / loop / "journal.jsonl"
    with serving(calc) as dashboard:
        assert dashboard.ask(f"loops/{loop}/timeline/1")["brief"]
        assert dashboard.ask(f"loops/{loop}/timeline/g1")["logs"]
        for key in ("..", "001-planner.md", "..%5cjournal.jsonl", "0", "-1", "g0", "9" * 5000):
            assert "no such step" in dashboard.refused(f"loops/{loop}/timeline/{key}")
        assert dashboard.send(f"api/loops/{loop}/timeline/..%2fjournal.jsonl").status == 404
        for name in ("..", ".global", "%00"):
            assert "There is no loop" in dashboard.refused(f"loops/{name}")

        (calc.root / step["brief"]).unlink()
        (calc.root / step["brief"]).symlink_to(secret)
        journal.write_text(re.sub(r'"log":"[^"]+"', '"log":"../../../home/secret"', journal.read_text()))
        assert dashboard.ask(f"loops/{loop}/timeline/1")["brief"] is None
        assert dashboard.ask(f"loops/{loop}/timeline/g1")["logs"] == []


def test_a_host_loop_is_steered_stopped_and_resumed_without_a_run(calc):
    path = f"loops/{calc.init('--no-check')['loop']}"
    calc.next()
    with serving(calc) as dashboard:
        assert "one remark" in dashboard.refused(f"{path}/steer", {"text": " "})
        assert dashboard.send(f"api/{path}/cancel").status == 404  # a GET changes nothing
        dashboard.ask(f"{path}/steer", {"text": "Keep the signature."})
        assert dashboard.ask(f"{path}/cancel", {})["outcome"] == "cancelled"
        assert dashboard.ask("loops")["loops"][0]["state"] == "cancelled"
        assert not dashboard.ask(f"{path}/resume", {"max_turns": 7})["headless"]
        shown = dashboard.ask(path)
        assert (shown["state"], shown["max_turns"]) == ("running", 7)
        assert [entry["verdict"] for entry in shown["timeline"]] == ["stopped", "waiting"]
    assert "Keep the signature." in calc.next()["steps"][0]["text"]


def test_a_damaged_loop_or_config_spoils_nothing_else(calc):
    good, bad = (calc.init("--no-check")["loop"] for _ in range(2))
    calc.write({f"loop-stack/{bad}/journal.jsonl": "{}\n", "loop-engineer.yml": "workflow:\n  max_trns: 3\n"})
    with serving(calc) as dashboard:
        assert [(row["loop"], row["state"]) for row in dashboard.ask("loops")["loops"]] == [
            (good, "running"),
            (bad, "unreadable"),
        ]
        assert "is damaged" in dashboard.refused(f"loops/{bad}")
        assert "max_turns" in dashboard.ask("choices")["problem"]


@pytest.mark.processes
def test_a_killed_run_shows_as_interrupted_and_resumes(calc):
    stand_in.install(calc, "def executor(call):\n    if call.count == 1:\n        call.wait_for('never')\n")
    calc.write({"loop-engineer.yml": "quality_gates:\n  block_severities: [low]\n"})
    with serving(calc) as dashboard:
        loop = dashboard.ask("loops", RUN | {"block_severities": []})["loop"]
        (call,) = stand_in.wait_for(lambda: [one for one in stand_in.calls(calc) if one["role"] == "executor"])
        created = json.loads(calc.read(f"loop-stack/{loop}/journal.jsonl").split("\n")[0])["events"][0]
        assert created["settings"]["block_severities"] == []
        assert dashboard.ask(f"loops/{loop}")["state"] == "running"
        assert "is driving" in dashboard.refused(f"loops/{loop}/resume", {})

        psutil.Process(call["pid"]).parent().kill()
        stand_in.wait_for(lambda: dashboard.ask("loops")["loops"][0]["state"] == "interrupted")
        assert dashboard.ask(f"loops/{loop}")["state"] == "interrupted"
        assert dashboard.ask(f"loops/{loop}/resume", {})["headless"]
    assert stand_in.wait_for(lambda: calc.json("status", loop)["outcome"]) == "done"  # with the dashboard closed


@pytest.mark.processes
def test_the_login_button_starts_the_providers_own_login(project):
    stand_in.install(project, logged_in=False)
    stand_in.install(project, program="agy")
    with serving(project) as dashboard:
        before = dashboard.ask("providers/claude")
        assert (before["logged_in"], before["can_log_in"], before["version"]) == (False, True, "1.2.3")
        assert "not logged in" in dashboard.refused("loops", RUN | {"provider": "claude"})
        dashboard.ask("providers/claude/login", {})
        stand_in.wait_for(lambda: dashboard.ask("providers/claude")["logged_in"])
        failing = project.home / "bin/codex"
        failing.write_text("#!/bin/sh\nexit 1\n")
        failing.chmod(0o755)
        dashboard.ask("providers/codex/login", {})
        stand_in.wait_for(lambda: dashboard.ask("providers/codex")["login_failed"])
        assert not dashboard.ask("providers/claude")["login_failed"]
        assert "needs a terminal" in dashboard.refused("providers/antigravity/login", {})
        assert "not a provider" in dashboard.refused("providers/sh/login", {})


@pytest.mark.slow
def test_a_gate_whose_checks_pass_and_which_sends_the_work_back_has_failed(calc):
    loop = calc.init("--check", PYTEST)["loop"]
    skipped = "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add")
    calc.drive(executor=calc.edits({"test_calc.py": skipped}, {"test_calc.py": TESTS, "calc.py": FIXED}))
    with serving(calc) as dashboard:
        gates = [one for one in dashboard.ask(f"loops/{loop}")["timeline"] if one["stage"] == "gate"]
        assert [one["verdict"] for one in gates] == ["failed", "passed"]
        assert "is now skipped" in dashboard.ask(f"loops/{loop}/timeline/{gates[0]['key']}")["faults"][0]


@pytest.mark.slow
def test_the_index_has_every_kind_of_change_under_any_name(calc):
    text = "".join(f"line {n}\n" for n in range(30))
    calc.write({"old one.txt": text, "run.sh": "true\n", "gone.txt": "x\n", "link": "a file\n"}).commit_all()
    path = f"loops/{calc.init('--no-check')['loop']}/files"
    files = {"old one.txt": None, 'b/new "é"\t.txt': text + "@@ -1 +9 @@\r\nend", "gone.txt": None, ":empty": ""}

    def executor(step):
        calc.write(files | {"link": None, "long.js": "x" * 5000})
        (calc.root / "link").symlink_to("calc.py")
        (calc.root / "run.sh").chmod(0o755)
        return work(*files, "link", "run.sh", "long.js")

    calc.drive(executor=executor)
    with serving(calc) as dashboard:
        found = dashboard.ask(path)["files"]
        assert [
            [one[key] for key in ("path", "old_path", "status", "new_mode", "added", "removed")] for one in found
        ] == [
            [":empty", None, "added", None, 0, 0],
            ['b/new "é"\t.txt', "old one.txt", "renamed", None, 2, 0],
            ["gone.txt", None, "deleted", None, 0, 1],
            ["link", None, "changed", "120000", 1, 1],
            ["long.js", None, "added", None, 1, 0],
            ["run.sh", None, "changed", "100755", 0, 0],
        ]
        renamed, gone, long = (dashboard.ask(f"{path}/{found[n]['before']}/{found[n]['after']}") for n in (1, 2, 4))
        added = [(one["number"], one["text"]) for one in renamed["lines"] if one["kind"] == "added"]
        assert (added, renamed["cut"], long["cut"]) == ([(31, "+@@ -1 +9 @@"), (32, "+end")], False, True)
        assert [one["text"] for one in gone["lines"]] == ["@@ -1 +0,0 @@", "-x"]
        for name in ("HEAD", "--output=x", "main:calc.py"):
            assert "Choose one from its index" in dashboard.refused(f"{path}/{name}")


def test_a_plan_from_a_stale_page_does_not_undo_an_edit_made_since(project):
    project.init("--approve-plan", "--check", "true", depth=None)
    project.drive()
    with serving(project) as dashboard:
        shown = dashboard.ask(path := f"loops/{project.loop}/plan")
        first, second = (shown | {"text": shown["text"].replace("title: Fix add", f"title: {word}")} for word in "AB")
        dashboard.ask(path, first)
        assert "changed while you edited" in dashboard.refused(path, second)
