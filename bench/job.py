"""The reference job: five tasks in groups of 2, 2 and 1, done by a script whose results have a model's length."""

import json
import random
import re

from scripted import Project

GOAL = "Add invoices to the shop: a model, storage, totals with tax, a PDF export and a command to list them."
WORDS = [
    "invoice",
    "total",
    "tax",
    "rounding",
    "storage",
    "export",
    "module",
    "test",
    "customer",
    "currency",
    "decimal",
    "format",
    "command",
    "error",
]
FILES = {f"shop/module{n}.py": f"VALUE = {n}\n" for n in range(100)}


def project(folder, name):
    return Project(folder / name / "project", folder / name / "home").write(FILES).commit_all()


def text(size):
    return " ".join(random.choices(WORDS, k=size // 8)) + "."


def texts(count, size):
    return [text(size) for _ in range(count)]


def result(project, role, task):
    if role == "planner":
        tasks = [
            {"title": text(60), "group": group, "criteria": texts(4, 100), "paths": [f"shop/T{n}.py"]}
            for n, group in enumerate((1, 1, 2, 2, 3), 1)
        ]
        return {"summary": text(300), "tasks": tasks}
    if role == "executor":
        project.write({f"shop/{task}.py": f"# {text(2000)}\n"})
    sections = {key: text(500) for key in ("context", "tools", "requirements", "approach")}
    return {"summary": text(300)} | {
        "researcher": {**sections, "criteria": texts(4, 100), "standards": texts(2, 100)},
        "resource-scout": {"resources": [{"name": f"tool{n}", "usage": text(80)} for n in range(8)]},
        "executor": {"status": "done", "files": [f"shop/{task}.py"], "learnings": texts(1, 120)},
        "auditor": {"verdict": "clean"},
        "verifier": {"verdict": "pass", "evidence": texts(4, 120)},
        "memory-keeper": {"learnings": texts(2, 120), "global_learnings": texts(1, 120)},
    }[role]


def orchestrator(project, host="claude"):
    """Follows the text of `next` as a host's agent would. Yields each answer, with the briefs that it hands out."""
    while True:
        answer = project.run("next", project.loop, "--platform", host).stdout
        paths = re.findall(r'"Read (\S+\.md) and do', answer)
        yield answer, (briefs := [project.read(path) for path in paths])
        if " has ended: " in answer:
            return
        for path, brief in zip(paths, briefs, strict=True):
            role, task = re.match(r"# Step \d+: (\S+) ?(T\d+)?", brief).groups()
            project.write({path.removesuffix(".md") + ".json": json.dumps(result(project, role, task))})
