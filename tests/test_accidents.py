"""Seeded rounds of what users, agents and kills do to one loop. LOOP_ENGINEER_ROUNDS=500 runs that many."""

import os
import random
import re
import subprocess
from contextlib import suppress

import accidents
import pytest
import stand_in
from scripted import PROGRAM, RUN, user_files

SCRIPT = """
from accidents import Team
team = Team({seed}, {root!r}, {kills})
planner, executor, verifier = team.planner, team.executor, team.verifier
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("LOOP_ENGINEER_ROUNDS", "8"))))
def test_nothing_of_the_users_is_lost_and_what_is_delivered_passes(project, seed, record_property):
    chance = random.Random(seed)
    in_place, commits, kills = seed % 2, chance.random() < 0.6, seed % 8 < 2
    project.write({name: "".join(f"{name} {n}\n" for n in range(12)) for name in accidents.FILES})
    project.write({"check.sh": accidents.CHECK, ".gitignore": "built/\n"}).commit_all()
    stand_in.install(project, SCRIPT.format(seed=seed, root=str(project.root), kills=kills))
    accidents.user_acts(project.root, project.home, chance, 5, project.env)

    flags = ("--check", "sh check.sh", "--git", "yes" if commits else "no", *["--in-place"] * in_place)
    said = run_to_an_end(project, (*RUN, *flags), chance, kills)
    report = project.json("report", "fix-add")
    record_property("outcome", f"{report['outcome']}{', but' * bool(report['caveat'])}")
    if report["outcome"] == "done" and commits:
        project.git("clone", "-q", "--branch", report["branch"] or "main", ".", "../clone")
        assert passes(project.root.with_name("clone")) or says_why_not(project)
    if not in_place:
        accidents.user_acts(project.root, project.home, chance, 2, project.env)
        apply_and_undo(project, ["--verified"] * chance.randint(0, 1), done=report["outcome"] == "done")

    # In a worktree nothing may be missing at all. In the user's folder an agent can destroy things, and we name copies.
    kept = accidents.text_in(project.root)
    if in_place:
        said += project.run("report", "fix-add").stdout.replace("\\", "") + project.run("diff", "fix-add").stdout
        copies = (path for name in re.findall(r"[\w.-]+\.patch", said) for path in project.root.rglob(name))
        kept += said + "".join(path.read_text() for path in copies)
    kept += project.git("log", "--all", "--reflog", "-p", "-m") + project.git("diff", "--cached")
    log = accidents.notes(project.home)
    kept += "".join(line for entry in log for line in entry.get("discarded", ()))
    assert [entry for entry in log if entry.get("wrote", "") not in kept] == []


def run_to_an_end(project, command, chance, kills):
    """Returns all that the product printed. A blocked loop is resumed, as a user would."""
    said, project.in_process = "", not kills
    for number in range(8):
        if kills and number == 0 and chance.random() < 0.5:
            with suppress(subprocess.TimeoutExpired):  # which kills it
                argv, seconds = [PROGRAM, *command], chance.uniform(0.6, 2.5)
                subprocess.run(argv, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, timeout=seconds)
        else:
            done = project.run(*command, code=None)
            said += done.stdout + done.stderr
            assert done.returncode != 2, said
        if not (loops := project.json("status")["loops"] if (project.root / "loop-stack").exists() else []):
            continue
        if loops[0]["outcome"] not in (None, "blocked") or (loops[0]["outcome"] and number > 2):
            break
        command = ("run", "--resume", "fix-add")
    project.in_process = True
    return said


def apply_and_undo(project, flags, done):
    before, staged, shown = user_files(project), project.git("ls-files", "-s"), project.run("diff", "fix-add").stdout
    applied = project.run("apply", "fix-add", *flags, code=None)
    after = user_files(project)
    if applied.returncode:
        assert "conflict" in applied.stderr and after == before
        return
    changed = [path for path in {*before, *after} if before.get(path) != after.get(path) and not os.path.isdir(path)]
    assert flags or all(os.path.relpath(path, project.root) in shown for path in changed)
    assert not done or passes(project.root) or says_why_not(project)
    if changed:
        project.run("apply", "fix-add", "--undo")
    assert (user_files(project), project.git("ls-files", "-s")) == (before, staged)


def passes(folder):
    return not subprocess.run(["sh", "check.sh"], cwd=folder, timeout=60).returncode


def says_why_not(project):
    return ": done, but " in project.run("report", "fix-add").stdout.splitlines()[0]
