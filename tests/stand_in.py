"""Stand-in programs for the hosts' command lines: a script, not a model, prints each host's documented output.

`install` puts one on a project's PATH. Its `script` is Python text that may define a function per role, such as
`def executor(call)`. That returns the step's result, or None for the usual one: fix `add`, and approve of everything.
"""

import json
import os
import re
import sys
import textwrap
import time
from pathlib import Path

from scripted import FIXED, task, verdict, work


def install(project, script="", program="claude", logged_in=True):
    folder = project.home / "bin"
    folder.mkdir(exist_ok=True)
    (folder / f"{program}.py").write_text(textwrap.dedent(script), "utf-8")
    (folder / program).write_text(
        f"#!{sys.executable} -S\nimport sys\nsys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        f"import stand_in\nstand_in.main({logged_in})\n"
    )
    (folder / program).chmod(0o755)
    if not project.env["PATH"].startswith(str(folder)):
        project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"


def calls(project):
    """Each call so far: `program`, `args`, `role`, `task`, `brief`, `cwd` and `pid`."""
    return _logged(project.home)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Call:
    cost = 0.25
    wait_until = staticmethod(wait_for)

    def __init__(self):
        self.program, self.args, self.home = Path(sys.argv[0]).name, sys.argv[1:], Path.home()
        pointer = re.match(r"Read (.+\.md) and", self.args[-1])
        self.brief = (Path(pointer[1]).read_bytes() if pointer else sys.stdin.buffer.read()).decode()
        self.role, self.task = re.match(r"# Step \d+: ([a-z-]+) ?(T\d+)?", self.brief).groups()
        facts = {key: getattr(self, key) for key in ("program", "args", "role", "task", "brief")}
        with (self.home / "calls.jsonl").open("ab", buffering=0) as log:
            log.write(json.dumps({**facts, "cwd": os.getcwd(), "pid": os.getpid()}).encode() + b"\n")
        same = [
            (self.program, self.role, self.task) == (c["program"], c["role"], c["task"]) for c in _logged(self.home)
        ]
        self.count = sum(same)  # 1 for the first call of this role and task

    def write(self, files):
        """Returns an executor's result."""
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, "utf-8")
        return work(*files)

    def wait_for(self, name):
        """Hold the step until the test makes this file in the scratch home."""
        wait_for((self.home / name).exists, 120)

    def say(self, *events):
        for event in events:
            print(json.dumps(event), flush=True)

    def answer(self, result):
        text = result if isinstance(result, str) else json.dumps(result)
        self.say(*_ANSWERS[self.program](text, self.cost))

    def fail(self, message, status=None):
        """As Claude Code does: its `subtype` still says success."""
        self.say(
            {"type": "result", "subtype": "success", "is_error": True, "result": message, "api_error_status": status}
        )
        sys.exit(1)


def _claude(text, cost):
    usage = {"model": {"inputTokens": 100, "outputTokens": 10}}
    return [{"type": "result", "is_error": False, "result": text, "total_cost_usd": cost, "modelUsage": usage}]


def _codex(text, cost):
    return [
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 10}},
    ]


def _cursor(text, cost):
    said = ["Let me look.", text]
    return [
        *({"type": "assistant", "message": {"content": [{"type": "text", "text": one}]}} for one in said),
        {"type": "result", "subtype": "success", "is_error": False, "result": "".join(said)},
    ]


def _antigravity(text, cost):
    return [{"status": "SUCCESS", "response": text, "usage": {"input_tokens": 100, "output_tokens": 10}}]


_ANSWERS = {"claude": _claude, "codex": _codex, "cursor-agent": _cursor, "agy": _antigravity}


def _logged(home):
    log = home / "calls.jsonl"
    return [json.loads(row) for row in log.read_text().split("\n")[:-1]] if log.exists() else []


def _usual(call):
    if call.role == "executor":
        return call.write({"calc.py": FIXED})
    return {
        "planner": {"summary": "Planned.", "tasks": [task()]},
        "auditor": {"summary": "Read it all.", "verdict": "clean"},
        "verifier": verdict("pass"),
    }.get(call.role, {"summary": "Looked."})


def main(logged_in):
    if sys.argv[1] == "--version":
        return print("1.2.3 (stand-in)")
    if sys.argv[1] in ("auth", "login", "status", "models"):
        marker = Path(f"{sys.argv[0]}.logged-in")
        if sys.argv[-1] == "login":
            return marker.touch()
        logged_in = logged_in or marker.exists()
        print(json.dumps({"loggedIn": logged_in, "isAuthenticated": logged_in}))
        sys.exit(not logged_in)
    call, script = Call(), {"task": task, "verdict": verdict, "work": work, "FIXED": FIXED, "time": time, "Path": Path}
    exec(Path(f"{sys.argv[0]}.py").read_text("utf-8"), script)
    result = script.get(call.role.replace("-", "_"), lambda call: None)(call)
    return call.answer(_usual(call) if result is None else result)
