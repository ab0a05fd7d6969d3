"""Model calls, waves, and the bytes that models must read."""

import random

from bench import job

KB = 1024
TARGETS = {"auto": (12, 8, 55, None), "full": (28, 15, None, 20)}


def measure(folder):
    random.seed(1)
    for depth, (calls, waves, read, orchestrator) in TARGETS.items():
        project = job.project(folder, depth)
        project.run("install", "--claude")
        project.init("--check", "true", goal=job.GOAL, mode="build", depth=depth)
        answers, handed = zip(*job.orchestrator(project), strict=True)
        assert " has ended: done" in answers[-1], answers[-1]
        briefs = [brief for wave in handed for brief in wave]
        skill = (project.home / ".claude/skills/loop-engineer/SKILL.md").stat().st_size
        roles = sum((project.home / f".claude/agents/loop-{brief.split()[3]}.md").stat().st_size for brief in briefs)
        sizes = [len(brief.encode()) for brief in briefs]
        yield f"`{depth}`: model calls", len(briefs), calls, ""
        yield f"`{depth}`: waves", sum(map(bool, handed)), waves, ""
        yield f"`{depth}`: skill, a role for each call, and briefs", (skill + roles + sum(sizes)) / KB, read, " KB"
        yield (
            f"`{depth}`: what the orchestrator reads",
            (skill + len("".join(answers).encode())) / KB,
            orchestrator,
            " KB",
        )
        yield f"`{depth}`: largest brief", max(sizes) / KB, 12, " KB"
