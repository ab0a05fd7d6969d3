"""A scripted agent: it stands in for the models, and reaches the product only through its command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("loop-engineer"))
PYTEST = "python -m pytest -q -p no:cacheprovider"
RUN = ("run", "--goal", "Fix add", "--mode", "patch", "--depth", "lean", "--provider", "claude")
BROKEN = "def add(a, b):\n    return 0\n"
FIXED = "def add(a, b):\n    return a + b\n"
TESTS = """from calc import add


def test_add():
    assert add(2, 3) == 5


def test_zero():
    assert add(0, 0) == 0
"""


def environment(home):
    """Nothing of this machine's but its programs."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def task(title="Fix add", group=1, **more):
    return {"title": title, "group": group, "criteria": [f"{title} is done"], **more}


def work(*files, **more):
    return {"summary": "Did the task.", "status": "done", "files": list(files), **more}


def verdict(word, *gaps):
    return {"summary": f"It is a {word}.", "verdict": word, "evidence": ["Read the files."], "gaps": list(gaps)}


def user_files(project):
    """Each file's bytes and mode, outside our state and git's."""
    paths = (path for path in project.root.rglob("*") if not {"loop-stack", ".git"} & set(path.parts))
    return {
        str(p): (os.readlink(p) if p.is_symlink() else p.is_file() and p.read_bytes(), p.lstat().st_mode) for p in paths
    }


class Project:
    """A folder with a scratch home beside it."""

    def __init__(self, root, home, in_process=False):
        self.root, self.home, self.env, self.in_process = root, home, environment(home), in_process
        self.loop = None
        self.seen = []  # every step handed out so far, each with the `text` of its brief
        root.mkdir(parents=True, exist_ok=True)
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit_all(self):
        for args in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "start", "--allow-empty")):
            self.git(*args)
        return self

    def run(self, *args, code=0, cwd=None, stdin="", timeout=120):
        """`code=None` accepts any exit code."""
        argv, cwd = [PROGRAM, *args], cwd or self.root
        if self.in_process:
            import in_process

            done = in_process.run(argv, cwd, self.env, stdin)
        else:
            done = subprocess.run(
                argv, cwd=cwd, env=self.env, input=stdin, capture_output=True, encoding="utf-8", timeout=timeout
            )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def init(self, *args, goal="Make add return the sum", mode="patch", depth="lean"):
        status = self.json("init", "--goal", goal, "--mode", mode, *(("--depth", depth) if depth else ()), *args)
        self.loop = status["loop"]
        return status

    def next(self, *args):
        status = self.json("next", self.loop, *args)
        for step in status["steps"]:
            if step["state"] == "new":
                step["text"] = self.read(step["brief"])
                self.seen.append(step)
        return status

    def answer(self, step, result):
        """A dict is written as JSON, and text or bytes as they are."""
        self.write({step["result"]: json.dumps(result) if isinstance(result, dict) else result})

    def drive(self, tasks=None, until=None, **roles):
        """Answer steps until the loop ends, or until a step of the role `until` is handed out.

        A role's script is a result, or a function of the step that returns one. The others approve of everything.
        """
        usual = {
            "planner": {"summary": "Planned.", "tasks": tasks or [task()]},
            "executor": work(),
            "auditor": {"summary": "Read it all.", "verdict": "clean"},
            "verifier": verdict("pass"),
            "agent_factory": {"summary": "Knows sums.", "name": "arithmetic-expert", "instructions": "Mind the carry."},
        }
        for _ in range(200):
            status = self.next()
            if status["outcome"] or any(step["role"] == until for step in status["steps"]):
                return status
            for step in (step for step in status["steps"] if step["state"] == "new"):
                script = {**usual, **roles}.get(step["role"].replace("-", "_"), {"summary": "Looked."})
                self.answer(step, script(step) if callable(script) else script)
        raise AssertionError("the loop did not end")

    def edits(self, *attempts):
        """An executor's script: each call writes the next set of files, and the last set is repeated."""
        left = list(attempts)

        def script(step):
            files = left.pop(0) if len(left) > 1 else left[0]
            self.write(files)
            return work(*files)

        return script

    def briefs(self, role, task=None):
        return [step["text"] for step in self.seen if step["role"] == role and task in (None, step["task"])]

    def report(self):
        return self.json("report", self.loop)

    def view(self, name):
        return self.read(f"{self.json('status', self.loop)['dir']}/{name}")
