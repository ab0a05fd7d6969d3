"""What a user and a scripted agent do at random in one round of test_accidents.py. Both run outside the product."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

from scripted import task, verdict, work

FILES = ("a.txt", "b.txt", "lib/c.txt")
DRAFTS = ("draft.md", "lib/notes.md", "secret.env")
CHECK = 'for f in *.needs; do test ! -f "$f" || test -f "$(cat "$f")" || exit 1; done\n'


def git(folder, *args, env=None):
    return subprocess.run(["git", *args], cwd=folder, env=env, capture_output=True, text=True, timeout=60).stdout


def text_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not {"loop-stack", ".git"} & set(path.parts))
    return "".join(path.read_text() for path in paths)


def note(home, **entry):
    with (home / "round.jsonl").open("a") as log:
        log.write(json.dumps(entry) + "\n")


def notes(home):
    log = home / "round.jsonl"
    return [json.loads(row) for row in log.read_text().splitlines()] if log.exists() else []


def insert(path, line, chance):
    path.parent.mkdir(exist_ok=True)
    rows = path.read_text().splitlines(keepends=True) if path.exists() else []
    rows.insert(chance.randint(0, len(rows)), f"{line}\n")
    path.write_text("".join(rows))


def user_acts(root, home, chance, most, env=None):
    """Each line that the user writes is unlike any other. What they throw away themselves is noted as such."""
    for _ in range(chance.randint(0, most)):
        action = chance.choice(["edit"] * 5 + ["stage", "commit", "stash", "clean", "ignore"])
        name, line = chance.choice(FILES + DRAFTS), f"<user {chance.getrandbits(48):x}>"
        if action == "edit":
            insert(root / name, line, chance)
            note(home, wrote=line, file=name)
        elif action == "ignore":
            insert(root / ".gitignore", chance.choice(DRAFTS), chance)
            note(home, user=action)
        else:
            before = set(text_in(root).splitlines())
            for command in {
                "stage": [("add", name)],
                "commit": [("add", "-A"), ("commit", "-qm", "Mine")][chance.randint(0, 1) :],
                "stash": [("stash", "-u")],
                "clean": [("clean", "-fd")],
            }[action]:
                git(root, *command, env=env)
            note(home, user=action, discarded=sorted(before - set(text_in(root).splitlines())))


class Team:
    """The stand-in's roles. The user acts while each of them works."""

    def __init__(self, seed, root, kills):
        self.seed, self.root, self.kills = seed, Path(root), kills

    def planner(self, call):
        chance = self._meanwhile(call)
        return {"summary": "Planned.", "tasks": [task(f"Part {n}", n) for n in range(1, chance.randint(2, 3))]}

    def verifier(self, call):
        return verdict("pass") if self._meanwhile(call).random() < 0.9 else verdict("fail", f"Wrong {call.count}")

    def executor(self, call):
        chance, here, touched = self._chance(call, "agent"), Path.cwd(), set()
        known = git(here, "ls-files", "--cached", "--others", "--exclude-standard").split()
        known = [name for name in known if name.endswith((".txt", ".md", ".env")) and "loop-stack" not in name]
        for _ in range(chance.randint(0, 3)):
            action = chance.choice(["write"] * 4 + ["overwrite", "delete", "rename", "reset", "stash"])
            name, line = chance.choice([*known, "new.txt"]), f"agent {chance.getrandbits(48):x}"
            note(call.home, agent=action, file=name)
            if action == "reset":
                git(here, "reset", "--hard")
                git(here, "clean", "-fd" if here != self.root else "-n")
            elif action == "stash":
                git(here, "stash", *chance.choice([(), ("-u",)]))
                git(here, "stash", chance.choice(["pop", "list"]))
            elif action == "write" or not Path(name).exists():
                insert(Path(name), line, chance)
            elif action == "overwrite":
                Path(name).write_text(f"{line}\n")
            elif action == "delete":
                Path(name).unlink()
            else:
                touched.add(str(Path(name).rename(f"moved-{line[-6:]}.txt")))
            touched |= set() if action in ("reset", "stash") else {name}
        for stale in (path for path in here.glob("*.needs") if not Path(path.read_text()).is_file()):
            stale.unlink()
            touched.add(stale.name)
        needed = chance.choice([f"new/{call.task}.txt", "built/out.txt", *(n for n in known if Path(n).exists())][:4])
        touched |= {
            *call.write({f"{call.task}.needs": needed} | ({} if Path(needed).exists() else {needed: ""}))["files"]
        }
        note(
            call.home,
            agent="ends",
            needs=needed,
            lists=(listed := [n for n in sorted(touched) if chance.random() < 0.8]),
        )
        self._meanwhile(call)
        return work(*listed)

    def _chance(self, call, who):
        return random.Random(f"{self.seed} {who} {call.role} {call.task} {call.count}")

    def _meanwhile(self, call):
        chance = self._chance(call, "user")
        note(call.home, step=call.role, task=call.task)
        if chance.random() < 0.3 and call.count < 3:
            user_acts(self.root, call.home, chance, 2)
        if self.kills and chance.random() < 0.15 and call.count == 1:
            note(call.home, kill=call.role)
            os.kill(os.getppid(), signal.SIGKILL)
            raise SystemExit
        return chance
