"""The CPU that the runs across a change add to a task's gate, over that of one full run of the tests."""

import shlex
import statistics

from scripted import PROGRAM, PYTEST, Project, task, work

from bench.speed import usage

MODULES, ROUNDS = 20, 3
CODE = "def total(n):\n    return sum(range(n)) + {}\n"
TEST = "from m{0} import total\n\n\ndef test_total():\n"
TEST += "    for n in range(4000):\n        assert total(n) == n * (n - 1) // 2 + {1}\n"
NEW = "\n\ndef test_none():\n    assert total(0) == 1\n"
FILES = {"Makefile": f"test:\n\t{PYTEST}\n"}
for number in range(MODULES):
    FILES |= {f"m{number}.py": CODE.format(0), f"test_m{number}.py": TEST.format(number, 0)}
# The first needs no run but the check's own. The second changes a behaviour, with its test, and so needs all three.
PLAIN, CHANGE = (
    {"m0.py": CODE.format("0  # the same")},
    {"m0.py": CODE.format(1), "test_m0.py": TEST.format(0, 1) + NEW},
)


def gate(folder, check, files):
    project = Project(folder / "project", folder / "home").write(FILES).commit_all()
    project.init("--check", check)
    (step,) = project.drive([task(may_change_tests=["test_m0.py"])], until="executor")["steps"]
    project.write(files).answer(step, work(*files))
    seconds = usage(project, [PROGRAM, "next"])[0]
    runs = {path.name.split("-")[2] for path in project.root.glob("loop-stack/*/steps/gate-*-*-*.log")}
    assert runs == ({"clean", "proof", "old"} if files is CHANGE else set()), runs
    return seconds, usage(project, ["env", *shlex.split(check)])[0]


def measure(folder):
    for label, check, target in (("narrowed", PYTEST, 1), ("under make, so not narrowed", "make test", 3)):
        ratios = []
        for number in range(ROUNDS):
            (plain, first), (crossed, second) = (
                gate(folder / f"{target}-{number}-{len(files)}", check, files) for files in (PLAIN, CHANGE)
            )
            ratios.append((crossed - plain) / statistics.mean((first, second)))
        yield f"Added by the three runs, {label}", statistics.median(ratios), target, "×"
