"""What a journal holds. Facts come from outside; decisions come from the rules and are stored too, so that a
later version with other rules still reads an old loop as it happened.

Class and field names are the stored format; `tag` and `name` keep it where the code has a plainer word.
"""

from typing import Literal

from msgspec import field

from loop_engineer.engine.modes import Stage
from loop_engineer.engine.results import PlannedTask, Result, Texts
from loop_engineer.engine.settings import Check, Limit, Outcome, Settings
from loop_engineer.engine.types import (
    Commit,
    Failure,
    Gate,
    LostWork,
    Question,
    Record,
    Snapshot,
    Step,
    Usage,
    Worktree,
    Write,
)

Author = Literal["others", "checks", "loop"]
# Code branches on these, and never on a message's words. Format 1 stored none, so its events have the default.
Rejection = Literal["unusable", "no result", "call failed", "unavailable", "stuck", "stopped"]
Cause = Literal[
    "other", "no result", "files", "checks", "branch", "lost work", "commits", "tests", "sandbox", "provider"
]


class _Event(Record, frozen=True, tag=True, tag_field="event"):
    pass


class Created(_Event, frozen=True):
    loop: str
    uid: str  # tells this loop from an earlier one of the same name, in commit trailers
    settings: Settings


class SnapshotTaken(_Event, frozen=True, tag="Seen"):
    """A snapshot taken while no step was open, and who changed what since the last one."""

    snapshot: Snapshot
    changed: Texts = ()
    by: Author = "others"


class WaveOpened(_Event, frozen=True):
    steps: tuple[Step, ...]


class StepRetried(_Event, frozen=True, tag="Offered"):
    """A step that takes the place of a rejected one in the open wave."""

    step: Step


class StepsDispatched(_Event, frozen=True, tag="Shown"):
    steps: tuple[int, ...]
    suffix: str = ".json"  # of their result files


class Noted(_Event, frozen=True):
    step: int
    text: str


class Answered(_Event, frozen=True):
    step: int
    result: Result


class Rejected(_Event, frozen=True):
    step: int
    problem: str
    kind: Rejection = "unusable"


class WaveClosed(_Event, frozen=True):
    snapshot: Snapshot
    changed: Texts = ()
    owned: dict[str, Texts] = {}
    lost: tuple[LostWork, ...] = ()
    commits: Texts = ()  # made while it was open
    uncovered: Texts = ()  # they look new only because git no longer ignores them
    # In a worktree, the files where it undid uncommitted work:
    put_back: dict[str, Texts] = {}  # that work is back. By the task whose result lists them, or ""
    dropped: Texts = ()  # a task did it again and said so, and so it stands
    undone: LostWork | None = None  # what steps that only read did to a worktree's files


class UnownedTestChanges(_Event, frozen=True):
    """What the test guard would have refused, had a task done it."""

    changes: Texts
    paths: Texts


class Gated(_Event, frozen=True):
    gate: Gate


class Planned(_Event, frozen=True):
    """A task with the id of an earlier one takes its place; the others are new."""

    tasks: tuple[PlannedTask, ...]
    out_of_scope: Texts = ()
    dropped: Texts = ()
    by_user: bool = False


class ResearchAsked(_Event, frozen=True):
    """The planner wants these questions answered first."""

    questions: Texts


class Batched(_Event, frozen=True):
    """These tasks now run together."""

    tasks: Texts


class Moved(_Event, frozen=True):
    task: str
    stage: Stage


class TaskRejected(_Event, frozen=True, tag="SentBack"):
    """The work must be done again. An auditor's first block in an attempt is a fix, and uses none."""

    task: str
    failure: Failure
    uses_attempt: bool = True


class ReviewInvalidated(_Event, frozen=True, tag="Voided"):
    """A gate or verdict on files that have changed since. No task means the final review."""

    task: str | None = None


class BatchSplit(_Event, frozen=True, tag="SetAside"):
    """A shared wave broke the gate: its tasks are reverted and redone singly."""

    tasks: Texts


class TaskFinished(_Event, frozen=True, tag="Settled"):
    task: str
    state: Literal["verified", "skipped", "blocked", "dropped"]
    reason: str = ""


class Reverted(_Event, frozen=True, tag="TakenOut"):
    task: str
    patch: str | None = None  # relative to the loop's folder
    conflicts: Texts = ()


class Asked(_Event, frozen=True):
    """Only the user can decide. A task waits with its work kept aside; for a plan, all wait."""

    question: Question


class Replied(_Event, frozen=True):
    question: str
    answer: str | None = None  # None approves


class Restored(_Event, frozen=True):
    """Work that was kept aside is back; with no `write`, it no longer fits the files."""

    task: str
    write: Write | None = None


class Amended(_Event, frozen=True):
    """What the user gave with a resume."""

    checks: tuple[Check, ...] = ()  # in place of the loop's
    may_change_tests: Texts = ()
    allow_old_failures: bool = False


class Committed(_Event, frozen=True):
    task: str
    commit: Commit


class Ticked(_Event, frozen=True):
    """The items that a verified task completed are ticked in their file; with no `write`, nothing changed."""

    task: str
    write: Write | None = None


class Published(_Event, frozen=True):
    """The loop's pull request is opened or brought up to date."""

    url: str


class Reopened(_Event, frozen=True):
    """A verified task goes back to its writer, since a hook refused its commit."""

    task: str


class Delivered(_Event, frozen=True):
    """What leaves the loop's folder, as commits or by `apply`, has been held against what was checked."""

    caveat: str | None = None  # why the checks may fail there
    commit: Commit | None = None  # of what no task's commit holds


class GroupClosed(_Event, frozen=True):
    group: int


class Learned(_Event, frozen=True):
    learnings: Texts = ()
    for_all: Texts = ()


class Shared(_Event, frozen=True):
    """Learnings and the scout's resources have reached `.global/`."""


class Reviewed(_Event, frozen=True):
    """The whole goal passed its final review."""


class FinalFailed(_Event, frozen=True, tag="FellShort"):
    """The final gate or review failed."""

    failure: Failure
    replan: bool


class Warned(_Event, frozen=True):
    text: str
    kind: Cause = "other"


class Halted(_Event, frozen=True):
    """The loop needs a person. It ends once its open steps have closed."""

    reason: str
    asks_about: Texts = ()  # files that a resume accepts as they then stand
    kind: Cause = "other"


class Ended(_Event, frozen=True):
    outcome: Outcome
    reason: str
    changed: Texts = ()  # by steps that were still open
    left: Snapshot | None = None  # as those steps left the files
    limit: Limit | None = None  # the run's own, if it was that


class Paused(_Event, frozen=True):
    """Nobody has worked on this live loop since its previous event."""


class Resumed(_Event, frozen=True):
    max_turns: int
    user_edits: Texts = field(default=(), name="released")  # what the user changed while the loop stood still
    # By task: its `touched` for those paths, with the user's edits in. Under "", the same for changes of no task.
    bases: dict[str, dict[str, str]] = {}
    retries: bool = True  # skipped tasks get fresh attempts
    midway: str | None = None  # the files now, if a writing step was cut off; nobody knows whose changes those are


class Steered(_Event, frozen=True):
    text: str
    replan: bool = False


class RunConfigured(_Event, frozen=True):
    """The headless runner's own settings, opaque to the engine, for `run --resume`."""

    options: dict[str, object]
    sandbox: Texts | None = None  # if agents and checks run in one: the further folders that they may write to


class WorktreeMade(_Event, frozen=True):
    worktree: Worktree


class Applying(_Event, frozen=True):
    """Recorded before `apply` writes, with all that it takes to undo it."""

    write: Write  # on the user's files
    modes: dict[str, int] = {}  # of those files and their folders, where they existed


class Applied(_Event, frozen=True):
    """The worktree's changes, up to this tree, are in the project."""

    tree: str
    named: Texts = ()  # the ignored and large files among them
    source: str | None = None  # the loop's latest snapshot at that time
    verified_only: bool = False
    beside: Texts = ()  # where the user's files then differed from those that were checked


class Unapplied(_Event, frozen=True):
    """The latest `apply`, finished or not, is undone."""


class Called(_Event, frozen=True):
    step: int
    provider: str
    model: str | None = None


class Spent(_Event, frozen=True):
    step: int
    usage: Usage


class TimeUsed(_Event, frozen=True, tag="Ran"):
    """Wall time that the runner has used since its last such event."""

    seconds: float


_OfSteps = ResearchAsked | WaveOpened | StepRetried | StepsDispatched | Noted | Answered | Rejected | WaveClosed
_OfFiles = Ticked | SnapshotTaken | UnownedTestChanges | Gated | Reverted | Restored | Committed | Delivered
_OfTasks = (
    Planned | Batched | Moved | TaskRejected | ReviewInvalidated | BatchSplit | TaskFinished | Reopened | GroupClosed
)
_OfLoop = Created | Learned | Shared | Reviewed | FinalFailed | Warned | Halted | Ended | Paused | Resumed | Steered
_OfRunner = RunConfigured | WorktreeMade | Applying | Applied | Unapplied | Called | Spent | TimeUsed
_OfUser = Asked | Replied | Amended | Published
Event = _OfUser | _OfSteps | _OfFiles | _OfTasks | _OfLoop | _OfRunner
