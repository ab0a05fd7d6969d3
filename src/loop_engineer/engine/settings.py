"""What is fixed when a loop is created."""

import shlex
from typing import Literal

from msgspec import Struct

Mode = Literal["build", "patch", "research", "audit"]
Depth = Literal["auto", "full", "lean"]
Severity = Literal["critical", "high", "medium", "low", "info"]
Outcome = Literal["cancelled", "blocked", "exhausted", "partial", "done", "reviewed"]
Limit = Literal["cost", "minutes"]

SUCCESS: tuple[Outcome, ...] = ("done", "reviewed")

MAX_TRIES = 3
MAX_SPECIALISTS = 3
MAX_PLAN = 7
MAX_EDITED_PLAN = 50
MAX_RESEARCHERS = 4


class Check(Struct, frozen=True, omit_defaults=True):
    command: str
    junit: str | None = None  # where a runner other than pytest leaves its JUnit XML; may be a glob
    cwd: str = ""  # its folder, relative to the project

    @property
    def label(self) -> str:
        return f"cd {shlex.quote(self.cwd)} && {self.command}" if self.cwd else self.command


class Guidance(Struct, frozen=True, omit_defaults=True):
    """What a `.loop` file says besides its goal and its commands."""

    source: str | None = None  # the file, relative to the project
    memory: tuple[str, ...] = ()
    cover: tuple[str, ...] = ()  # what the plan must cover
    steps: tuple[str, ...] = ()  # how the author would go about it
    files: tuple[str, ...] = ()  # what researchers read first
    questions: tuple[str, ...] = ()
    strategy: str = ""
    review: tuple[str, ...] = ()  # checks in prose, for the final review
    may_write: bool = True  # these two bind headless writers
    may_run: bool = True


class Followed(Struct, frozen=True):
    """The loop whose result this one starts from."""

    loop: str
    uid: str
    account: str  # its goal, outcome and tasks, in short
    changed_tests: tuple[str, ...] = ()  # the existing ones that its verified work changed, with what it took over
    excused: tuple[str, ...] = ()  # those of them that kept it from `done`


class Item(Struct, frozen=True, omit_defaults=True):
    """An entry of a task list."""

    id: str
    title: str
    text: str = ""
    needs: tuple[str, ...] = ()
    open: bool = True
    url: str = ""  # of an issue
    by_position: bool = False  # it has no id of its own


class Backlog(Struct, frozen=True):
    """What a loop took from a task list."""

    source: str  # a file, relative to the project if it lies in it; or as it was typed
    items: tuple[Item, ...]  # each needs only others of these
    is_file: bool = False
    ticks: bool = False
    batch: str | None = None  # in a batch a loop has one item, which is its goal


class Measure(Struct, frozen=True):
    """A goal that is a number."""

    command: str
    target: str  # as it was typed, without spaces
    limit: float

    @property
    def sign(self) -> int:
        """1 where more is better."""
        return 1 if self.target.startswith(">") else -1


class Base(Struct, frozen=True):
    """What a worktree starts from, in place of the user's files."""

    commits: tuple[str, ...]  # merged, if there are several
    branch: str | None  # which a pull request targets


class Settings(Struct, frozen=True):
    goal: str
    mode: Mode = "build"
    depth: Depth = "full"
    git: bool = False
    branch: str | None = None
    stop: str = ""
    checks: tuple[Check, ...] = ()
    find_checks: bool = False  # its checks are detected, and each gate looks for more
    check_timeout: int = 30 * 60
    researchers: int = 2
    scout: bool = True
    max_turns: int = 20
    max_attempts: int = 3
    max_replans: int = 2
    stop_on_no_progress: bool = True
    reviewers: int = 1
    block_severities: tuple[Severity, ...] = ()
    guidance: Guidance = Guidance()
    notify: bool = True
    may_change_tests: tuple[str, ...] = ()  # globs: the user's word, given ahead
    allow_old_failures: bool = False
    approve_plan: bool = False
    follows: Followed | None = None
    backlog: Backlog | None = None
    base: Base | None = None
    measure: Measure | None = None

    @property
    def items(self) -> tuple[Item, ...]:
        """Those that the planner has to claim."""
        return self.backlog.items if self.backlog and not self.backlog.batch else ()
