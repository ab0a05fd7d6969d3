"""A scripted stand-in for a coding agent. It is no model: it knows the jobs below by their titles, and nothing else.

Like any provider, it gets a step's brief on standard input, works in the current folder, and prints its result as JSON.
"""

import json
import re
import sys
from pathlib import Path

TOTAL = '''def total(prices, discount_percent=0):
    """The sum of the prices, less the discount."""
    return sum(prices) * (100 - {}) / 100
'''
TEST = """import unittest

from {module} import {function}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({call}, {expected!r})
"""


def job(module: str, code: str, name: str, call: str, expected: object) -> dict[str, str]:
    """The files to write: a module, and a new test of it."""
    test = TEST.format(module=module, function=call.partition("(")[0], name=name, call=call, expected=expected)
    return {f"{module}.py": code, f"test_{name}.py": test}


JOBS = {
    "Make the discount a percentage": job(
        "prices", TOTAL.format("discount_percent"), "discount", "total([30, 20], 10)", 45
    ),
    "Cap the discount at 100%": job("prices", TOTAL.format("min(discount_percent, 100)"), "cap", "total([50], 120)", 0),
    "Format prices": job("money", 'def show(price):\n    return f"${price:.2f}"\n', "money", "show(4.5)", "$4.50"),
    "Add sales tax": job("tax", "def with_tax(price):\n    return price * 108 / 100\n", "tax", "with_tax(50)", 54),
    "Offer free shipping": job(
        "shipping", "def shipping(total):\n    return 0 if total >= 50 else 5\n", "shipping", "shipping(50)", 0
    ),
    "Put items in a cart": job("cart", "def add(cart, item):\n    return [*cart, item]\n", "cart", "add([], 3)", [3]),
    "Print a receipt": job(
        "receipt", 'def receipt(cart):\n    return f"Total: {sum(cart)}"\n', "receipt", "receipt([3])", "Total: 3"
    ),
    "Find duplicates faster": {"stock.py": "def has_duplicates(codes):\n    return len(set(codes)) < len(codes)\n"},
}
QUESTIONS = {"Offer free shipping": "Is shipping free from a total of 50?"}  # any answer is taken for a yes


def plan(brief: str) -> dict[str, object]:
    """A task for each item of a list that the brief offers, or else one for the goal."""
    goal = re.findall(r"## The user's goal\n.*\n(.*)", brief)[0].strip(" .")
    items = re.findall(r"^Item (\S+): (.*)", brief, re.MULTILINE)
    usual = {"group": 1, "criteria": ["The tests show it"], "proof": "tests"}
    tasks = [{"title": title, "items": [id], **usual} for id, title in items] or [{"title": goal, **usual}]
    return {"summary": "Scripted plan.", "tasks": tasks}


def work(brief: str) -> dict[str, object]:
    title = re.findall(r"^Title: (.*)", brief, re.MULTILINE)[0]
    if title not in JOBS:
        return {"summary": f"The stand-in is a script, and knows only: {'; '.join(JOBS)}.", "status": "blocked"}
    if title in QUESTIONS and "Answer:" not in brief:
        return {"summary": "Scripted question.", "status": "blocked", "question": QUESTIONS[title]}
    for name, text in JOBS[title].items():
        Path(name).write_text(text, "utf-8")
    return {"summary": f"Scripted: wrote {' and '.join(JOBS[title])}.", "status": "done", "files": list(JOBS[title])}


def review(brief: str) -> dict[str, object]:
    return {"summary": "Scripted approval.", "verdict": "pass", "evidence": ["Scripted: no model looked at this."]}


if __name__ == "__main__":
    text = sys.stdin.buffer.read().decode()
    role = text.split()[3]  # a brief begins "# Step 2: executor T1"
    print(json.dumps({"planner": plan, "executor": work}.get(role, review)(text)))
