"""Notifications, sent for real to servers on loopback. A scripted agent stands in for the models."""

import html
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import stand_in
import tickets
from scripted import FIXED, PROGRAM, work

from loop_engineer.api import notifications
from loop_engineer.engine.liveness import STUCK_SECONDS
from loop_engineer.notify import announce, channel_file, send, services
from loop_engineer.notify.send import Message
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import Folder

BOT = "123456789:AAmadeUpTokenForTestsOnly0123456789"
HOOK = "https://hooks.slack.com/services/T000/B000/madeUpSecret"
MARKUP = "@channel <!channel> <@U123> <b>bold</b> *star* [a](b) & C:\\new me@example.invalid"


class Inbox(ThreadingHTTPServer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.server.paths.append(self.path)
            self.send_response(403 if "refused" in self.path else 200)
            self.end_headers()
            self.wfile.write(b"ok" if "/T000/" in self.path else b'{"ok": true}')

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.posts, self.paths, self.address = [], [], f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/hidden-path"

    @property
    def words(self):
        return [post["title"].rpartition(": ")[2] for post in self.posts]


@pytest.fixture
def inbox(project, monkeypatch):
    """This process gets the project's scratch home too. What is meant for a real service would end at the inbox."""
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in list(os.environ):
            monkeypatch.delenv(name)
        project.env["https_proxy"] = f"http://{server.address}"
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


def loop_of(project):
    folder = Folder(project.root, project.loop)
    return folder, Journal(folder).state


def age(project):
    """Move the loop's past back by the time that makes a step stuck."""
    journal = loop_of(project)[0].journal
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    journal.write_text("".join(json.dumps({**line, "at": line["at"] - STUCK_SECONDS}) + "\n" for line in lines))


@pytest.mark.parametrize(("outcome", "tone"), [("done", "success"), ("partial", "failure"), ("cancelled", "warning")])
@pytest.mark.slow
def test_the_start_and_the_outcome_arrive_once_with_the_reason(calc, inbox, outcome, tone):
    notifications.add("url", inbox.url)
    calc.init("--check", "python -c 'import calc; assert calc.add(2, 3) == 5'")
    if outcome == "cancelled":
        calc.run("cancel")
    else:
        calc.drive(executor=calc.edits({"calc.py": FIXED}) if outcome == "done" else work(status="blocked"))
    assert inbox.words == ["started", outcome]  # sent by the command that ended the loop
    reason = calc.next()["reason"]
    assert len(inbox.posts) == 2
    assert inbox.posts[1]["message"].splitlines() == [reason, "Goal: Make add return the sum", "Project: project"]
    assert inbox.posts[1]["type"] == tone


def test_a_server_that_is_down_fails_no_command_and_is_tried_once_for_each_message(project, inbox):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, but not listening
        project.run("notify", "add", f"json://127.0.0.1:{closed.getsockname()[1]}/hidden-path")
        commands = [("init", "--goal", "Say hello", "--json"), ("next", "--json"), ("cancel",)]
        started, moved, ended = (project.run(*command) for command in commands)
    assert [done.stderr.count("was not sent") for done in (started, moved, ended)] == [1, 0, 1]
    assert "hidden-path" not in started.stderr
    assert project.json("status", json.loads(started.stdout)["loop"])["outcome"] == "cancelled"


def test_a_resumed_loop_ends_again_and_an_overtaken_caller_is_silent(project, inbox):
    notifications.add("url", inbox.url)
    project.init()
    live = loop_of(project)
    project.run("cancel")
    first_end = loop_of(project)
    announce.loop_changed(*live)
    announce.loop_changed(*first_end)
    project.run("resume")
    announce.loop_changed(*first_end)
    assert inbox.words == ["started", "cancelled"]
    project.run("cancel")
    assert inbox.words == ["started", "cancelled", "cancelled"]


def test_callers_at_once_send_one_message(project, inbox):
    project.init()
    notifications.add("url", inbox.url)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda loop: announce.loop_changed(*loop), [loop_of(project)] * 8))
    assert inbox.words == ["started"]


@pytest.mark.parametrize(("role", "then"), [("planner", "tried again"), ("executor", "waits for you")])
def test_a_stuck_step_is_told_once(project, inbox, role, then):
    project.init()
    step = project.drive(until=role)["steps"][0]
    notifications.add("url", inbox.url)
    age(project)
    project.next()
    project.next()
    assert inbox.words == ["waiting"]
    assert f"Step {step['id']} ({role}) has been silent for 30 minutes" in inbox.posts[0]["message"]
    assert then in inbox.posts[0]["message"]


def test_a_wait_is_told_once_on_one_line_without_secrets(project, inbox):
    project.init(goal=f"Use the bot {BOT}\n\nand " + "more " * 500)
    notifications.add("url", inbox.url)
    for _ in range(2):
        announce.waiting(*loop_of(project), "Usage limit\nuntil 14:00. API_KEY=abcd1234efgh")
    [post] = inbox.posts
    why, goal, _ = post["message"].splitlines()
    assert why == "Usage limit until 14:00. API_KEY=[REDACTED]"
    assert goal.startswith("Goal: Use the bot [REDACTED] and more") and len(goal) == len("Goal: ") + announce.MAX_LINE


@pytest.mark.processes
def test_a_server_that_never_finishes_is_cut_off_and_holds_up_no_other(project, inbox, capsys):
    """It answers a byte at a time, which no socket timeout ends."""

    def trickle():
        with server.accept()[0] as connection, pytest.raises(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while True:
                connection.sendall(b"x")
                time.sleep(0.1)

    project.init()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        thread = threading.Thread(target=trickle, daemon=True)
        thread.start()
        notifications.add("url", f"json://127.0.0.1:{server.getsockname()[1]}", name="slow")
        notifications.add("url", inbox.url)
        announce.loop_changed(*loop_of(project))
        thread.join(30)
    assert not thread.is_alive() and send.SECONDS < 10
    assert f"slow: No answer within {send.SECONDS} seconds" in capsys.readouterr().err
    announce.loop_changed(*loop_of(project))
    assert inbox.words == ["started"] and not capsys.readouterr().err


@pytest.mark.processes
def test_without_a_channel_nothing_is_written_and_apprise_is_not_imported(project, inbox):
    project.init()
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = project.run("cancel").stderr
    assert "notify.announce" in imports and "apprise" not in imports
    assert not loop_of(project)[0].runtime("notified").exists() and not channel_file.path().parent.exists()


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"version": 2}', "a newer loop-engineer")])
def test_a_file_that_cannot_be_read_is_kept_and_fails_no_loop(project, inbox, text, cause):
    notifications.add("sound")
    channel_file.path().write_text(text)
    assert cause in project.run("notify", "add", "desktop", code=2).stderr
    assert cause in project.run("init", "--goal", "Say hello").stderr
    assert channel_file.path().read_text() == text


def test_channels_are_managed_from_the_command_line_and_no_secret_is_shown(project, inbox):
    said = project.run("notify", "add", "Telegram", "--to", "-10042", stdin=f"\ufeff{BOT}\r\n\r\n").stdout
    said += project.run("notify", "add", inbox.url).stdout
    said += project.run("notify", "add", "url", f"json://{inbox.address}/refused-secret").stdout
    said += project.run("notify", "disable", "TELEGRAM").stdout
    tested = project.run("notify", "test", code=1).stdout
    assert tested.startswith("json: sent\njson-2: failed.") and "403" in tested
    said += tested + project.run("notify", "list").stdout + project.run("notify", "remove", "json-2").stdout
    assert not any(secret in said for secret in (BOT[10:], "hidden-path", "refused-secret"))
    assert project.json("notify", "list")["channels"] == [
        {"name": "telegram", "kind": "telegram", "enabled": False, "address": "tgram://****/-10042"},
        {"name": "json", "kind": "url", "enabled": True, "address": "json://****"},
    ]
    project.run("notify", "enable", "telegram")
    assert channel_file.load()[0] == channel_file.Channel("telegram", "telegram", f"tgram://{BOT}/-10042", "-10042")
    assert channel_file.path().is_relative_to(project.home) and channel_file.path().stat().st_mode & 0o777 == 0o600


def test_a_failed_send_gives_the_services_reason(inbox):
    """Apprise returns its reasons from version 2 on."""
    problem = services.deliver(f"json://{inbox.address}/refused-secret", Message("Title", "Body", "info"))
    assert "403" in problem and "refused-secret" not in problem


def test_a_disabled_channel_hears_nothing(project, inbox):
    notifications.set_enabled(notifications.add("url", inbox.url).name, False)
    notifications.add("url", f"json://{inbox.address}/other")
    project.init()
    assert inbox.paths == ["/other"]


def test_a_secret_typed_at_the_prompt_is_not_echoed(project, inbox):
    ours, theirs = os.openpty()
    argv = [PROGRAM, "notify", "add", "slack"]
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as child:
        screen = b""
        while b"not shown" not in screen:
            screen += os.read(ours, 1000)
        os.write(ours, HOOK.encode() + b"\n")
        try:
            assert child.wait(60) == 0
        finally:
            child.kill()
        screen += os.read(ours, 1000)
    os.close(ours), os.close(theirs)
    assert b"madeUpSecret" not in screen and channel_file.load()[0].url == HOOK


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((BOT,), "The kinds: telegram, slack"),
        (("telegram", BOT), "needs a chat id"),
        (("telegram", "madeUp", "42"), "no Telegram bot token"),
        (("slack", "xoxb-madeUp"), "needs a recipient"),
        (("slack", HOOK, "#dev"), "Leave the recipient"),
        (("slack", "https://example.invalid/madeUp"), "cannot use that URL"),
        (("url", "nothing://madeUp"), "cannot use that URL"),
        (("url", "json://a\njson://b"), "one line"),
        (("url", ""), "Give the Apprise URL"),
        (("desktop", "madeUp"), "takes no secret"),
        (("desktop", "", "", "a b"), "name is up to 40"),
        (("desktop", "", "", "Sound"), "is taken"),
        (("sound",), "already stored"),
    ],
)
def test_a_bad_channel_is_refused_without_repeating_its_secret(inbox, arguments, cause):
    notifications.add("sound")
    with pytest.raises(notifications.UserError, match=cause) as refusal:
        notifications.add(*arguments)
    assert "madeUp" not in str(refusal.value) and len(channel_file.load()) == 1


def deliver(inbox, monkeypatch, *channel):
    """Send through Apprise's own plugin, whose service's address is set to the inbox."""
    notifications.add(*channel)
    url, base = channel_file.load()[0].url, f"http://{inbox.address}"
    for name, value in {"webhook_url": base, "api_url": base + "/{}", "notify_url": base + "/bot"}.items():
        monkeypatch.setattr(type(services.service(url)), name, value, raising=False)
    assert services.deliver(url, Message("Loop x: done", MARKUP, "success")) is None
    [post] = inbox.posts
    return post


def assert_plain(text):
    assert "@channel" not in text and "<" not in text and "&lt;!" not in text and "me@example" in text
    assert html.unescape(text).replace("\u2060", "").replace("\xa0", " ").strip() == MARKUP


@pytest.mark.parametrize(
    ("channel", "recipient"),
    [
        (("slack", HOOK), None),
        (("slack", "xoxb-1-madeUp", "#dev"), "#dev"),
        (("slack", "xoxb-1-madeUp", "U012AB3CD"), "U012AB3CD"),
        (("url", "slack://xoxb-1-madeUp/dev"), "#dev"),
    ],
)
def test_slack_gets_plain_text(inbox, monkeypatch, channel, recipient):
    post = deliver(inbox, monkeypatch, *channel)
    assert (post.get("channel"), post["mrkdwn"]) == (recipient, False)
    assert_plain(post["attachments"][0]["text"])


def test_telegram_gets_plain_text(inbox, monkeypatch):
    post = deliver(inbox, monkeypatch, "telegram", BOT, "-10042")
    assert (inbox.paths, post["chat_id"], post["parse_mode"]) == ([f"/bot{BOT}/sendMessage"], -10042, "HTML")
    assert_plain(post["text"].removeprefix("<b>Loop x: done</b>"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other programs")
def test_the_desktop_gets_plain_text_and_a_missing_program_is_named(project, inbox, tmp_path, monkeypatch):
    """Scripts that write down their arguments stand in for notify-send and the sound player."""
    project.init(goal=MARKUP)
    notifications.add("desktop"), notifications.add("sound")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [delivery.problem.split()[:2] for delivery in notifications.send_test()] == [
        ["Install", "notify-send:"],
        ["Install", "canberra-gtk-play"],
    ]
    for name in ("notify-send", "paplay"):
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.said"\n')
        (tmp_path / name).chmod(0o755)
    announce.loop_changed(*loop_of(project))
    assert (tmp_path / "notify-send.said").read_text().splitlines()[1:4] == [
        "--",
        f"Loop {project.loop}: started",
        "Goal: @channel &lt;!channel&gt; &lt;@U123&gt; &lt;b&gt;bold&lt;/b&gt; *star* [a](b) &amp; C:\\\\new "
        "me@example.invalid",
    ]
    assert (tmp_path / "paplay.said").read_text().endswith("complete.oga\n")


@pytest.mark.processes
def test_a_detached_batch_is_shown_and_cancelled_as_one_and_sends_one_summary(project, inbox):
    each = ("run", "--tasks", "tasks.json", "--each")
    tickets.prepare(project, list("abc")).env["THINKS"] = "60"
    project.run("notify", "add", "url", inbox.url)
    batch = project.json(*each, "--detach")["batch"]
    stand_in.wait_for(lambda: (project.home / ".cache/calls").exists() and len(tickets.calls(project)) == 2)
    assert project.json("status")["batches"][0]["state"] == "running" and "2 running" in project.run("status").stdout
    assert "Another `run` is driving" in project.run(*each, code=2).stderr
    assert "2 cancelled, 1 not started" in project.run("cancel").stdout
    stand_in.wait_for(lambda: inbox.posts)
    project.env["THINKS"] = "0"
    project.run(*each)
    assert [post["title"] for post in inbox.posts] == [
        f"Batch {batch}: 2 cancelled, 1 not started",
        f"Batch {batch}: 3 done",
    ]
