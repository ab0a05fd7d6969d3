"""A backlog of unrelated tickets, and a script that works them as a provider. It stands in for a model."""

import json
import sys

CHECK = "sh check.sh"
AGENT = r"""
import json, os, re, sys, time
brief = sys.stdin.read()
role, name = brief.split()[3], re.search(r"Ticket (\w+)", brief)[1]
with open(os.path.expanduser("~/.cache/calls"), "a") as log:
    log.write(f"{name} {role}\n")
time.sleep(float(os.environ.get("THINKS", 0)))
result = {"summary": f"Wrote {name}, for @someone. Fixes #1.", "status": "done"}
result |= {"verdict": "pass", "evidence": ["Saw it."]}
result["tasks"] = [{"title": f"Write {name}", "group": 1, "criteria": ["It is there"]}]
if role == "executor":
    needed = re.findall(r"after (\w+)", brief.split("```")[1])
    path = "both.txt" if name.startswith("clash") else f"{name}.txt"
    with open(path, "w") as file:
        file.write(name + "".join(open(f"{one}.txt").read() for one in needed) + "\n")
    result["files"] = [path]
    if name == "asks" and "Answer:" not in brief:
        result |= {"status": "blocked", "question": "Which colour?"}
print(json.dumps(result))
"""


def prepare(project, names, needs=None):
    """`needs` maps a ticket to those that it needs. The check fails once a ticket named `fails` is written."""
    needs = needs or {}
    rows = [
        {
            "id": name,
            "title": f"Ticket {name}",
            "description": " ".join(f"after {one}" for one in needs.get(name, ())),
            "dependencies": needs.get(name, []),
        }
        for name in names
    ]
    (project.home / ".cache").mkdir(exist_ok=True)
    (project.home / "agent.py").write_text(AGENT)
    config = {
        "provider": "script",
        "providers": {"script": {"command": [sys.executable, "-S", str(project.home / "agent.py")]}},
        "checks": [CHECK],
    }
    files = {
        "tasks.json": json.dumps({"tasks": rows}),
        "check.sh": "test ! -e fails.txt\n",
        "loop-engineer.yml": json.dumps(config),
    }
    return project.write(files).commit_all()


def calls(project):
    return (project.home / ".cache/calls").read_text().splitlines()
