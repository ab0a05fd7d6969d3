"""What a person asks for. The flags, the dashboard's JSON and MCP's arguments are all made from this one type.

To add an option, add a field here and read it where it takes effect: `core/prepare.py` for a loop's settings, or
`runner/options.py` for an unattended run's.
"""

from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
from msgspec import Struct

from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Depth, Mode, Severity

MAX_AMOUNT = 10**6

Command = Literal["init", "run", "resume"]
_NEW: tuple[Command, ...] = ("init", "run")
_RUN: tuple[Command, ...] = ("run",)
_ANY: tuple[Command, ...] = ("init", "run", "resume")
_UNATTENDED: tuple[Command, ...] = ("run", "resume")  # these are stored, and hold for later runs too


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    flags: str = ""  # where they are not the field's name
    commands: tuple[Command, ...] = _NEW  # "resume" is an unattended one
    bounds: tuple[int, int] | None = None


_POSITIVE = (1, 10**9)


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A field's default means "not given". Paths are relative to the folder that the request is made in."""

    goal: Annotated[str | None, Option("What you want done.", "TEXT", "--goal --task")] = None
    goal_file: Annotated[
        str | None,
        Option("The goal as a text file of at most 100 KB, or a .loop file.", "FILE", "--goal-file --task-file"),
    ] = None
    tasks: Annotated[
        str | None, Option("A task list: a file, github:LABEL, gitlab:LABEL or an issue's address.", "SOURCE")
    ] = None
    only: Annotated[tuple[str, ...], Option("Take just this item of the list.", "ID")] = ()
    each: Annotated[bool, Option("A loop, worktree and branch for each item.", commands=_RUN)] = False
    jobs: Annotated[int | None, Option("With --each: loops at a time. Default: 2.", "N", "", _RUN, (1, 64))] = None
    base: Annotated[str | None, Option("Start from this commit, and not from your files.", "REF", "", _RUN)] = None
    pr: Annotated[bool, Option("Commit, push and open a pull request at the end.", commands=_UNATTENDED)] = False
    loop_id: Annotated[str | None, Option("The loop's name. Default: the goal's first words.", "ID")] = None
    mode: Annotated[Mode | None, Option("Default: build.")] = None
    git: Annotated[bool | None, Option("Commit each verified task. Default: no.")] = None
    stop: Annotated[str | None, Option("When the goal counts as met, in prose, for the final review.", "TEXT")] = None
    measure: Annotated[str | None, Option("A command that prints the number to improve.", "CMD")] = None
    target: Annotated[str | None, Option("For that number: '<=N' or '>=N'.", "LIMIT")] = None
    checks: Annotated[
        tuple[str, ...], Option("Commands that must pass; on a resume, in place of the loop's.", "CMD", "--check", _ANY)
    ] = ()
    no_check: Annotated[bool, Option("Run no checks; the best outcome is then `reviewed`.")] = False
    check_timeout: Annotated[int | None, Option("For each check. Default: 1800.", "SECONDS", bounds=_POSITIVE)] = None
    may_change_tests: Annotated[
        tuple[str, ...], Option("Your word for any change to the tests in these files.", "GLOB", "", _ANY)
    ] = ()
    allow_old_failures: Annotated[bool, Option("What failed before the loop may go on failing.", commands=_ANY)] = False
    depth: Annotated[Depth | None, Option("Default: auto, or full with --researchers or --block-severity.")] = None
    approve_plan: Annotated[bool, Option("Stop after planning, until you approve the plan.")] = False
    follow: Annotated[str | None, Option("Start from the result of this ended loop.", "LOOP")] = None
    researchers: Annotated[int | None, Option("Before planning, at full depth. Default: 2.", "N", bounds=(2, 4))] = None
    block_severities: Annotated[
        tuple[Severity, ...] | None, Option("An auditor's findings that send work back.", None, "--block-severity")
    ] = None
    max_turns: Annotated[int | None, Option("Waves of work. Default: 20.", "N", "", _ANY, _POSITIVE)] = None
    provider: Annotated[
        str | None, Option("NAME[:MODEL[:EFFORT]]. Default: the first that is logged in.", "SPEC", "", _UNATTENDED)
    ] = None
    reviewers: Annotated[tuple[str, ...], Option("Who reviews; all must pass.", "SPEC", "--reviewer", _UNATTENDED)] = ()
    fallbacks: Annotated[
        tuple[str, ...],
        Option("Who takes over while a provider is at its limit or down.", "SPEC", "--fallback", _UNATTENDED),
    ] = ()
    roles: Annotated[dict[str, str] | None, Option("Who does one role.", "ROLE=SPEC", "--role", _UNATTENDED)] = None
    config: Annotated[str | None, Option("Default: loop-engineer.yml.", "FILE", "", _UNATTENDED)] = None
    in_place: Annotated[bool, Option("Work in the project, not in a git worktree.", commands=_UNATTENDED)] = False
    sandbox: Annotated[
        bool | None,
        Option(
            "Let agents and checks write only to the worktree, caches and temporary folders.",
            None,
            "--sandbox/--no-sandbox",
            _UNATTENDED,
        ),
    ] = None
    max_minutes: Annotated[float | None, Option("Over all runs. Default: 480.", "N", "", _UNATTENDED)] = None
    max_cost: Annotated[
        float | None, Option("Where the provider reports cost. Default: 25.", "USD", "", _UNATTENDED)
    ] = None
    dry_run: Annotated[bool, Option("Show providers, checks and limits, and write nothing.", commands=_UNATTENDED)] = (
        False
    )

    def __post_init__(self) -> None:
        for name, _, option in options():
            value = getattr(self, name)
            if option.bounds and value is not None and not option.bounds[0] <= value <= option.bounds[1]:
                raise UserError("{} must be a number from {} to {}.".format(name, *option.bounds), name)
        for name, amount in (("max_minutes", self.max_minutes), ("max_cost", self.max_cost)):
            if amount is not None and not 0 < amount <= MAX_AMOUNT:
                raise UserError(f"--{name.replace('_', '-')} must be a number above 0 and at most {MAX_AMOUNT}.", name)

    @property
    def given(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @property
    def stored(self) -> dict[str, Any]:
        """What an unattended loop keeps in its journal."""
        kept = {name for name, _, option in options() if option.commands == _UNATTENDED} - {"dry_run"}
        return {name: value for name, value in self.given.items() if name in kept}

    def over(self, stored: dict[str, object] | None) -> "Request":
        """This request, and for the rest what the loop last ran with."""
        earlier = {name: value for name, value in (stored or {}).items() if name in self.__struct_fields__}
        return msgspec.convert(earlier | self.given, Request)


def options(command: Command = "run") -> list[tuple[str, Any, Option]]:
    """The name, type and description of each field that the command takes."""
    fields = ((name, get_args(hint)) for name, hint in Request.__annotations__.items())
    return [(name, kind, option) for name, (kind, option) in fields if command in option.commands]
