"""What the world outside the engine reports: snapshots, runs of checks, gates, commits, spend."""

from typing import Literal

from msgspec import Struct, field

from loop_engineer.engine.modes import Stage
from loop_engineer.engine.results import Finding, Role, Texts
from loop_engineer.engine.settings import Check

GateKind = Literal["baseline", "reference", "task", "final"]


class Record(Struct, frozen=True, omit_defaults=True):
    """Stored in the journal: a field may be added with a default, and never renamed or removed."""


class Step(Record, frozen=True):
    id: int
    stage: Stage
    role: Role
    task: str | None = None
    index: int = field(default=0, name="seat")  # a researcher's focus, or which of several reviewers
    writes: bool = False
    tries: int = field(default=1, name="offer")  # counting this one
    problem: str | None = None  # what was wrong with the previous try


class Snapshot(Record, frozen=True):
    tree: str
    head: str | None = None
    branch: str | None = None
    left_out: Texts = ()  # files too large to hold


class Write(Record, frozen=True):
    """A task's own changes in one wave."""

    before: str
    after: str
    files: Texts


class LostWork(Record, frozen=True):
    """Files that held uncommitted work, and are back at the last commit."""

    paths: Texts
    patch: str  # brings it back; relative to the project
    listed: Texts = ()  # those that a result names


class Counts(Record, frozen=True):
    passed: int
    failed: int
    skipped: int


class CheckRun(Record, frozen=True):
    command: str
    status: Literal["passed", "failed", "timed out", "ran no test", "could not start"]
    log: str = ""  # relative to the loop's folder
    counts: Counts | None = None
    tests: str | None = None  # the store's name for the per-test results
    note: str = ""


class Problem(Record, frozen=True):
    """One reason why a gate failed. `text` is the same whenever the problem is; `output` need not be."""

    text: str
    task: str | None = None  # None where no one task can be blamed
    output: str = ""
    log: str = ""


class CheckedFinding(Record, frozen=True):
    finding: Finding
    doubt: str | None = None  # why it is unconfirmed


class Gate(Record, frozen=True):
    kind: GateKind
    tasks: Texts = ()
    runs: tuple[CheckRun, ...] = ()  # the loop's checks
    problems: tuple[Problem, ...] = field(default=(), name="faults")
    found: tuple[Check, ...] = ()  # checks that a build has grown
    findings: dict[str, tuple[CheckedFinding, ...]] = {}
    notes: dict[str, Texts] = {}  # for a task's reviewers and the report


class Failure(Record, frozen=True):
    """Why work goes back to whoever did it."""

    by: Literal["gate", "auditor", "verifier"]
    problems: tuple[Problem, ...] = field(name="faults")
    tree: str


class Commit(Record, frozen=True):
    sha: str | None = None
    problem: str | None = None
    command: str | None = None  # makes the commit by hand


class Usage(Record, frozen=True):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # None is unknown, not free
    seconds: float = 0


class Worktree(Record, frozen=True):
    top: str
    project: str  # the project's folder inside it
    branch: str
    base: str  # the commit that its branch started from
    search_paths: dict[str, Texts] = {}  # by variable: folders that programs there look in first
