"""What releases left on disk besides the loops of `test_stored_loops.py`. Every later version must open it.

Each `data/NAME-RELEASE.tar.xz` holds a project and a home folder as that release's command line left them, with a
scripted agent in place of the models. Never make them again: they are worth something only because no later code
wrote them.

From commit 40db2dc, which is 0.1.0:

- `worktree`: `run` ended `done` in a worktree, and nothing was applied. The user has an uncommitted edit.
- `subfolder`: the project is `shop/` in its repository. With `--git yes`, T1 is committed and T2's executor has begun.
- `installs`: `install --all --allow` for the user and for the project, among the user's own files, by a program
  that was in `old/`.
- `channels`: `notify add` for two webhooks on loopback, the desktop and the sound. All but `hook` are disabled.

From 0.2.0:

- `night`: the sample project after a batch with two items done and one that asks a question, a loop `number` that met
  its target, and a loop `applied` whose fix is in the user's files.

Git's sample hooks were dropped, and what depends on the machine was replaced by placeholders, in names and in plain
files; no git object held any of it. `@TOP@` is the folder above the project and the home, and `@HASH@` the hash of the
project's path in the name of its worktrees' folder. `@SHA256-N@` is the manifest's hash of a text that holds a path;
`hashed.json` has those texts. `@PORT@` and `@SECRET@` belong to the webhooks.
"""

import hashlib
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from homes import HOSTS, tree
from scripted import BROKEN, FIXED, Project, work

SECRET = "not-a-" + "secret"
THEIRS = {
    ".claude/CLAUDE.md": b"My rules.\n",
    ".claude/settings.json": b'{\n  "model": "opus"\n}\n',
    "AGENTS.md": b"My rules.\n",
}


def unpack(name, project, release="40db2dc", **more):
    top = project.root.parent
    values = {"TOP": top, "HASH": hashlib.sha256(bytes(project.root)).hexdigest()[:8], **more}
    marks = {f"@{key}@": str(value) for key, value in values.items()}

    def filled(data):
        for mark, value in marks.items():
            data = data.replace(mark.encode(), value.encode())
        return data

    with tarfile.open(Path(__file__).parent / f"data/{name}-{release}.tar.xz") as archive:
        for member in archive:  # in order of name, so `hashed.json` comes before the manifest
            path = top / filled(member.name.encode()).decode()
            if member.isdir():
                path.mkdir(exist_ok=True)
                continue
            data = filled(archive.extractfile(member).read())
            if member.name == "hashed.json":
                marks |= {mark: hashlib.sha256(text.encode()).hexdigest() for mark, text in json.loads(data).items()}
            else:
                path.write_bytes(data)
                path.chmod(member.mode)
    return project


def test_a_run_that_was_not_applied_is_shown_kept_applied_and_cleaned(project):
    report = unpack("worktree", project).json("report", "apart")
    assert (report["outcome"], report["branch"]) == ("done", "loop/apart")
    assert report["tasks"][0]["files"] == ["calc.py", "new.md", "old.md"]
    assert "loop-engineer apply apart" in report["next"]
    assert "+    return a + b" in project.run("diff", "apart").stdout

    worktree = Path(report["worktree"])
    project.run("clean")
    assert ((worktree / "calc.py").read_text(), project.read("calc.py")) == (FIXED, BROKEN)

    project.run("apply", "apart")
    files = {path.name: path.read_text() for path in project.root.glob("*.md")}
    assert files == {"new.md": "Up to date.\n", "notes.md": "Notes, not committed.\n"}
    assert project.read("calc.py") == FIXED

    project.run("clean")
    assert not worktree.exists()
    assert "apart" not in project.git("worktree", "list") + project.git("branch")


@pytest.mark.slow
def test_a_half_finished_loop_in_a_subfolder_goes_on_to_its_end(project):
    shop = Project(unpack("subfolder", project).root / "shop", project.home)
    shop.loop = "half"
    assert [task["state"] for task in shop.json("status", "half")["tasks"]] == ["verified", "running"]

    def executor(step):
        shop.write({"calc.py": FIXED})
        return work("calc.py", "draft.md")

    shop.run("resume")
    assert shop.drive(executor=executor)["outcome"] == "done"
    tasks = shop.report()["tasks"]
    assert [task["files"] for task in tasks] == [["notes.md"], ["calc.py", "draft.md"]]
    committed = [project.git("show", "--name-only", "--format=", task["commit"]).split() for task in tasks]
    assert committed == [["shop/notes.md"], ["shop/calc.py", "shop/draft.md"]]
    assert "+Notes." in shop.run("diff", "half").stdout
    assert project.git("status", "--porcelain", "--untracked-files=no") == " M README.md\n"


def test_an_apply_of_0_2_0_keeps_its_proof_and_can_be_undone(project):
    report = unpack("night", project, "0.2.0").json("report", "applied")
    assert (report["outcome"], report["tasks"][0]["proof_tests"]) == ("done", ["test_discount.py::Test::test_discount"])
    assert "Scripted: wrote prices.py" in project.run("log", "applied", "--step", "2").stdout
    assert project.git("status", "--porcelain", "*.py") == " M prices.py\n?? test_discount.py\n"
    project.run("apply", "applied", "--undo")
    assert project.git("status", "--porcelain", "*.py") == ""


def test_a_number_of_0_2_0_is_shown_and_applied(project):
    report = unpack("night", project, "0.2.0").run("report", "number").stdout
    assert "19900" in report.replace(",", "") and "<=200" in report.replace(" ", "")
    project.run("apply", "number")
    assert "len(set(codes))" in project.read("stock.py")


@pytest.mark.processes
def test_a_batch_of_0_2_0_takes_its_answer_and_repeats_nothing(project):
    before = unpack("night", project, "0.2.0").json("status", "batch-backlog")["items"]
    assert [row["outcome"] for row in before] == ["done", "done", "blocked"]
    project.run("answer", "offer-free-shipping", "Q1", "Yes")
    after = project.json("run", "--tasks", "BACKLOG.md", "--each", "--no-sandbox")["items"]
    assert after[:2] == before[:2] and (after[2]["loop"], after[2]["outcome"]) == ("offer-free-shipping", "done")
    assert "total >= 50" in project.git("show", "loop/offer-free-shipping:shipping.py")
    project.run("apply", "format-prices")
    assert ":.2f" in project.read("money.py")


def contents(folder):
    """Each file's bytes, and None for each folder."""
    return {name: entry and entry[0] for name, entry in tree(folder).items() if name != ".gitconfig"}


@pytest.mark.parametrize("scope", [[], ["--project"]], ids=["user", "project"])
def test_an_update_knows_every_installed_file_for_ours(project, scope):
    done = unpack("installs", project).json("install", "--update", *scope)
    assert sorted(one["host"] for one in done["hosts"]) == HOSTS
    assert [change for change in done["changes"] if change["action"] == "kept"] == []
    old = bytes(project.root.parent / "old")
    files = contents(project.root if scope else project.home)
    assert [name for name, data in files.items() if data and old in data] == []
    assert b"loop-engineer next" in files[".claude/settings.json"]  # --allow is remembered


@pytest.mark.parametrize("update", [False, True], ids=["at-once", "after-an-update"])
def test_uninstall_leaves_only_the_users_own_files(project, update):
    unpack("installs", project)
    for scope in (["--project"], []):
        if update:
            project.run("install", "--update", *scope)
        project.run("uninstall", "--all", *scope)
    assert contents(project.root) == contents(project.home) == {".claude": None, **THEIRS}


@pytest.fixture
def webhook():
    """A server on loopback, with the `paths` that were posted to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.paths.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_stored_channels_are_listed_switched_and_sent_to(project, webhook):
    def listed():
        return [(one["name"], one["kind"], one["enabled"]) for one in project.json("notify", "list")["channels"]]

    unpack("channels", project, PORT=webhook.server_port, SECRET=SECRET)
    local = [("desktop", "desktop", False), ("sound", "sound", False)]
    assert listed() == [("hook", "url", True), ("quiet", "url", False), *local]
    project.run("notify", "test")
    assert webhook.paths == [f"/{SECRET}"]

    project.run("notify", "disable", "hook")
    project.run("notify", "enable", "quiet")
    assert listed() == [("hook", "url", False), ("quiet", "url", True), *local]
    project.run("notify", "test")
    assert webhook.paths == [f"/{SECRET}", "/quiet"]
