"""`make bench`: what a loop costs, and how fast the program is. docs/performance.md has the method."""

import sys
import tempfile
from pathlib import Path

from bench import backlog, cost, dashboard, gate, snapshots, speed

PARTS = {"cost": cost, "speed": speed, "snapshots": snapshots, "gate": gate, "backlog": backlog, "dashboard": dashboard}


def main(names):
    missed = False
    for name in names or PARTS:
        print(f"\n| {name.capitalize()} | Measured | Target | |\n|---|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory(prefix="loop-engineer-bench-") as folder:
            for what, figure, target, unit in PARTS[name].measure(Path(folder).resolve()):
                missed |= (miss := target is not None and figure > target)
                limit = "" if target is None else f"{target}{unit}"
                print(f"| {what} | {round(figure, 1):g}{unit} | {limit} | {'missed' if miss else ''} |", flush=True)
    return missed


sys.exit(main(sys.argv[1:]))
