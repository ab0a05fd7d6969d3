"""What the world outside the engine reports: snapshots, runs of checks, gates, commits, spend."""

from typing import Literal

from msgspec import Struct, field

from loop_engineer.engine.modes import Stage
from loop_engineer.engine.results import Finding, Role, Texts
from loop_engineer.engine.settings import Check

Reminder = Literal["declare", "misspelt", "prove", "put back", "commit"]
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
    whole: bool = False  # this verifier of a task judges the whole goal too


class Snapshot(Record, frozen=True):
    tree: str
    head: str | None = None
    branch: str | None = None
    left_out: Texts = ()  # files too large to hold
    place: str = ""  # where the project is in the tree: "" or ending in "/"


class Write(Record, frozen=True):
    """A task's own changes in one wave."""

    before: str
    after: str
    files: Texts


class LostWork(Record, frozen=True):
    """Files that held uncommitted work, and are back at the last commit; or that lost some of its lines."""

    paths: Texts
    patch: str  # brings it back; relative to the project
    listed: Texts = ()  # those that a result names
    partly: bool = False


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
    tested: bool = False  # it was seen to run a test
    flaky: bool = False  # this is its second run, and the first had failed


class Problem(Record, frozen=True):
    """One reason why a gate failed. `text` is the same whenever the problem is; `output` need not be."""

    text: str
    task: str | None = None  # None where no one task can be blamed
    output: str = ""
    log: str = ""
    old: bool = False  # it was there before the loop


class ChangedTest(Record, frozen=True):
    """What a task did to one existing test, or to a check's definition."""

    test: str  # its file, and its name if it has one
    path: str
    kind: Literal["kept", "edited", "weakened", "skipped", "removed"]  # of one that is kept, nothing was lost
    what: str
    failing: bool = False  # it was failing, and its old form is not known to pass now
    replaced: bool = False  # it was removed from a file that gained another test
    old_form: Literal["", "passes", "fails"] = ""  # on the new code, where that was run
    related: Texts = ()  # changed data or settings that may be the cause
    version: str = ""  # of the file, where `what` may not say all that was done to it

    @property
    def key(self) -> Texts:
        """What an approval holds for."""
        return self.test, self.what, self.version


class Evidence(Record, frozen=True):
    """What a gate found by running a task's tests across its change."""

    changes: tuple[ChangedTest, ...] = ()
    behaviour: Texts = ()  # the old tests that the new code fails, a line for each message
    proof: Texts = ()  # tests that fail without the change, and pass with it
    weak: bool = False  # without the change, all of those only fail to import or compile
    unknown: str = ""  # why the runs could not be trusted
    pins: dict[str, tuple[str, Texts]] = {}  # by file: a tree with its old form, and the tests edited with no ruling


class Question(Record, frozen=True):
    id: str
    kind: Literal["tests", "question", "plan"]
    task: str | None
    text: str
    about: tuple[ChangedTest, ...] = ()


class CheckedFinding(Record, frozen=True):
    finding: Finding
    doubt: str | None = None  # why it is unconfirmed


class Gate(Record, frozen=True):
    kind: GateKind
    tasks: Texts = ()
    runs: tuple[CheckRun, ...] = ()  # the loop's checks
    problems: tuple[Problem, ...] = field(default=(), name="faults")
    found: tuple[Check, ...] = ()  # checks that the project has gained
    findings: dict[str, tuple[CheckedFinding, ...]] = {}
    notes: dict[str, Texts] = {}  # for a task's reviewers and the report
    evidence: dict[str, Evidence] = {}
    samples: tuple[float, ...] = ()  # of the measured number


class Failure(Record, frozen=True):
    """Why work goes back to whoever did it."""

    by: Literal["gate", "auditor", "verifier", "commit hook"]
    problems: tuple[Problem, ...] = field(name="faults")
    tree: str
    reminders: tuple[Reminder, ...] = ()  # each is given once, and uses no attempt


class Commit(Record, frozen=True):
    sha: str | None = None
    problem: str | None = None
    command: str | None = None  # makes the commit by hand
    by_hook: bool = False  # the problem is what a hook of the user's said


class Usage(Record, frozen=True):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # None is unknown, not free
    seconds: float = 0


class Inherited(Record, frozen=True):
    """The work of a followed loop that a worktree began with, and that the user's checkout may lack."""

    origin: str  # the tree from before all that work
    named: Texts = ()  # its ignored and large files
    since: float = 0  # when the first of those loops began


class Worktree(Record, frozen=True):
    top: str
    project: str  # the project's folder inside it
    branch: str
    base: str  # the commit that its branch started from
    search_paths: dict[str, Texts] = {}  # by variable: folders that programs there look in first
    supplied: Texts = ()  # the user's ignored files and folders of which it got copies
    inherited: Inherited | None = None
