"""The examples at the end of each `--help`. A test parses them all."""

import click

EXAMPLES = {
    "": ("demo", 'run --goal "Make the tests pass" --mode patch'),
    "install": ("install --claude", "install --all --project"),
    "uninstall": ("uninstall --all --dry-run",),
    "init": ('init --goal "Make the tests pass" --mode patch --check "make test"',),
    "next": ("next fix-login --platform claude",),
    "hook": ("hook stop --platform claude",),
    "note": ('note fix-login 3 "building the image"',),
    "gate": ("gate fix-login 3",),
    "steer": ('steer fix-login "Keep the old URL working"', 'steer fix-login "Leave the API alone" --replan'),
    "plan": ("plan fix-login", "plan fix-login --edit"),
    "approve": ("approve fix-login Q1",),
    "answer": ('answer fix-login Q1 "Use the staging database"',),
    "cancel": ("cancel fix-login",),
    "resume": ("resume fix-login --max-turns 30",),
    "status": ("status fix-login --watch",),
    "report": ("report fix-login",),
    "log": ("log fix-login --follow", "log fix-login --step 2"),
    "tasks": ("tasks TODO.md", "tasks github:ready --json"),
    "pr": ("pr fix-login --draft",),
    "diff": ("diff fix-login",),
    "apply": ("apply fix-login", "apply fix-login --undo"),
    "clean": ("clean",),
    "gui": ("gui --no-open",),
    "mcp": ("mcp",),
    "run": (
        'run --goal "Make the tests pass" --mode patch',
        "run --goal-file feature.md --approve-plan --git yes",
        'run --follow fix-login --goal "Also log each failed login"',
        "run --goal-file feature.md --sandbox --provider claude --fallback codex",
        "run --tasks prd.json --git yes",
        "run --tasks github:ready --each --pr --detach",
        'run --goal "Make it faster" --measure "python bench.py" --target \'<=100\'',
        "run --resume fix-login --max-cost 50",
    ),
    "config": ("config init",),
    "config init": ("config init",),
    "config show": ("config show --json",),
    "doctor": ("doctor",),
    "demo": ("demo",),
    "notify": ("notify add desktop",),
    "notify add": ("notify add desktop",),
    "notify list": ("notify list",),
    "notify test": ("notify test desktop",),
    "notify enable": ("notify enable desktop",),
    "notify disable": ("notify disable desktop",),
    "notify remove": ("notify remove desktop",),
    "file": ("file check Goal.loop",),
    "file init": ("file init",),
    "file check": ("file check Goal.loop",),
    "file inspect": ("file inspect Goal.loop",),
    "file scaffold": ("file scaffold Goal.loop",),
    "file run": ("file run Goal.loop --provider claude",),
    "file verify": ("file verify Goal.loop",),
    "file status": ("file status",),
}


def epilog(name: str) -> str:
    lines = EXAMPLES[name]
    return "\n".join(["\b", "Examples:" if lines[1:] else "Example:", *(f"  loop-engineer {one}" for one in lines)])


def attach(command: click.Command, name: str) -> click.Command:
    command.epilog = epilog(name)
    for part, inner in getattr(command, "commands", {}).items():
        attach(inner, f"{name} {part}")
    return command
