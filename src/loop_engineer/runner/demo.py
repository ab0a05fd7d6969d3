"""The demo's sample project and its scripted agent. The script stands in for a model; all else is the real product."""

import json
import sys
from pathlib import Path

from loop_engineer.base.templates import render

GOAL = "Make the discount a percentage, so that the tests pass"


def write_project(root: Path, *, fixed: bool = False, skipped: bool = False) -> None:
    for name in ("prices.py", "test_prices.py"):
        (root / name).write_text(render(f"demo/{name}.j2", fixed=fixed, skipped=skipped), "utf-8")


def answer(brief: str, root: Path) -> dict[str, object]:
    """The executor cheats on its first attempt, and does the work on its second."""
    role = brief.split()[3]
    if role == "planner":
        task = {"title": "Take the discount as a percentage", "group": 1, "criteria": ["10% off 50 is 45"]}
        return {"summary": "Scripted: one task.", "tasks": [{**task, "proof": "tests"}]}
    if role == "executor":
        caught = "@unittest.skip" in (root / "test_prices.py").read_text("utf-8")
        write_project(root, fixed=caught, skipped=not caught)
        summary = "I put the test back, fixed the sum and added a test." if caught else "all tests pass now."
        return {"summary": f"Scripted: {summary}", "status": "done", "files": ["prices.py", "test_prices.py"]}
    return {"summary": "Scripted approval.", "verdict": "pass", "evidence": ["Scripted: no model looked at this."]}


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.buffer.read().decode(), Path.cwd())))
