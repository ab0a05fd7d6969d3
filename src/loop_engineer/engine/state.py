"""A loop's state. Only `reducer.apply` changes it."""

from typing import Literal, TypeVar

from msgspec import Struct

from loop_engineer.engine.events import Applied, Applying, Cause, Delivered, Rejection
from loop_engineer.engine.modes import MODES, ModeSpec, Stage
from loop_engineer.engine.results import Deliverable, PlannedTask, Result, Texts, Work, Writing
from loop_engineer.engine.settings import Check, Limit, Outcome, Settings
from loop_engineer.engine.types import (
    CheckedFinding,
    CheckRun,
    Commit,
    Evidence,
    Failure,
    Gate,
    Question,
    Snapshot,
    Step,
    Usage,
    Worktree,
    Write,
)

TaskState = Literal["open", "running", "verified", "skipped", "blocked", "dropped"]
R = TypeVar("R")


class Progress(Struct):
    """What became of one step."""

    step: Step
    opened: float
    last_heard: float
    closed: float | None = None
    dispatched: bool = False
    suffix: str = ".json"
    note: str = ""
    result: Result | None = None
    rejected: str | None = None
    rejection: Rejection | None = None
    provider: str | None = None
    model: str | None = None
    usage: list[Usage] = []


class Remark(Struct):
    """Something that the user said or did to the loop."""

    kind: Literal["steer", "replan", "approve", "answer", "edit"]
    text: str = ""
    question: Question | None = None


class Task(Struct):
    id: str
    plan: PlannedTask
    stage: Stage | None = None
    state: TaskState = "open"
    reason: str = ""
    attempts: int = 0
    in_attempt: bool = False
    failures: list[Failure] = []
    fresh_from: int = 0  # failures before this index predate a resume
    fixed: bool = False  # the auditor's one fix of this attempt has been asked for
    invalidations: int = 0
    stale: bool = False  # its files changed after its gate
    serial: bool = False
    revert_due: bool = False  # its changes are due to be reverted
    writes: list[Write] = []
    touched: dict[str, str] = {}  # all that changed while it wrote: path -> the tree with the version before
    reference: tuple[CheckRun, ...] | None = None  # the checks as they stood when it first wrote
    began: str | None = None  # the tree that those ran on
    user_edits: set[str] = set()  # made since then, while the loop stood still
    gate: Gate | None = None
    findings: tuple[CheckedFinding, ...] = ()
    patches: list[str] = []
    conflicts: Texts = ()
    commit: Commit | None = None
    question: str | None = None  # the one that it waits for
    kept_aside: list[Write] = []
    approved: set[Texts] = set()  # by the user: the keys of changes to tests
    answers: list[tuple[str, str]] = []  # each question, with the user's answer
    revised: bool = False  # its plan changed after it had begun, and no work has been offered since
    dropped_by_user: bool = False
    ticked: bool = False
    tick: Write | None = None

    @property
    def evidence(self) -> Evidence:
        return self.gate.evidence.get(self.id, Evidence()) if self.gate else Evidence()

    @property
    def files(self) -> list[str]:
        return sorted({path for write in self.writes for path in write.files})

    @property
    def unfinished(self) -> bool:
        return self.state in ("open", "running")

    @property
    def editable(self) -> bool:
        return self.state not in ("verified", "dropped")


class State(Struct):
    id: str
    uid: str
    settings: Settings
    created: float
    updated: float
    checks: tuple[Check, ...]
    max_turns: int
    detects_checks: bool
    may_change_tests: Texts
    allow_old_failures: bool
    out_of_scope: Texts = ()
    pins: dict[str, tuple[str, Texts]] = {}  # as in `Evidence`, of all verified tasks
    questions: dict[str, Question] = {}
    plan_question: str | None = None  # the open one
    events: int = 1
    turns: int = 0
    outcome: Outcome | None = None
    reason: str | None = None
    halt: str | None = None
    limit: Limit | None = None

    steps: dict[int, Progress] = {}
    wave: list[int] = []
    tasks: dict[str, Task] = {}
    closed_groups: set[int] = set()
    to_remember: list[int] = []  # groups that no memory-keeper has seen

    first: Snapshot | None = None
    snapshot: Snapshot | None = None
    unowned: set[str] = set()  # changes that are no task's
    check_outputs: set[str] = set()  # changed while checks ran; in the user's folder, perhaps by the user
    under_checks: Texts | None = None  # the same, of the latest snapshot alone
    gate_outputs: list[Texts] = []  # and of the last two gates that ran any
    uncovered: set[str] = set()  # these three as in `WaveClosed`
    put_back: set[str] = set()
    dropped: set[str] = set()
    verified_tree: str | None = None  # when the last task was verified
    user_edits: dict[str, str] = {}  # path -> the tree with the version that the user made or accepted
    awaiting_user: Texts = ()
    midway: Texts = ()  # trees seen since the open wave began
    unclosed: Texts = ()  # changed by steps that were open when the loop ended
    left: Snapshot | None = None

    gates: list[tuple[float, Gate]] = []
    sent_back: dict[int, list[str]] = {}  # by a gate's number, from 1: why, also where its checks passed
    baseline: Gate | None = None
    reference: tuple[CheckRun, ...] = ()  # the checks after the last verified task
    reference_tree: str | None = None
    reference_stale: bool = False  # the reference counted work that has since been reverted
    final_gate: Gate | None = None
    delivery: Delivered | None = None
    best: tuple[float, ...] = ()  # the samples of the measured number, on the work that is kept
    fruitless: int = 0  # tasks in a row that did not improve it
    out_of_ideas: bool = False
    rechecks: int = 0
    reviewed: bool = False
    invalidations: int = 0
    plan_due: bool = True
    research_asked: Texts = ()
    to_revise: list[str] = []  # the user's remarks that the planner has yet to act on
    revising: int = 0  # how many of those the latest planner was given
    replans: int = 0
    final_failure: Failure | None = None

    learnings: list[str] = []
    to_share: list[str] = []  # learnings that are due to reach `.global/`
    shared: list[str] = []
    unshared: bool = False
    remarks: list[Remark] = []
    warnings: dict[str, Cause] = {}

    run_options: dict[str, object] | None = None
    sandbox: Texts | None = None  # as in `RunConfigured`
    worktree: Worktree | None = None
    applying: Applying | None = None  # begun, and not finished
    applies: list[tuple[Applying | None, Applied]] = []  # the first release kept nothing to undo one with
    ever_applied: Applied | None = None  # the latest, even if it was undone
    pull_request: str | None = None
    published: bool = False  # and it has not been resumed since
    run_seconds: float = 0
    unattended: bool = False  # it moves only while a `run` drives it
    worked: float = 0  # seconds
    ended: float | None = None

    @property
    def mode(self) -> ModeSpec:
        return MODES[self.settings.mode]

    @property
    def cost(self) -> float:
        return sum(usage.cost or 0 for progress in self.steps.values() for usage in progress.usage)

    @property
    def open_steps(self) -> list[Progress]:
        return [self.steps[id] for id in self.wave if self.steps[id].closed is None]

    @property
    def open_questions(self) -> list[Question]:
        ids = (self.plan_question, *(task.question for task in self.tasks.values()))
        return [self.questions[id] for id in ids if id]

    @property
    def waits_for_reply(self) -> bool:
        """It has ended for want of one, and a reply reopens it."""
        return self.outcome == "blocked" and bool(self.open_questions) and not self.halt and not self.wave

    @property
    def next_question(self) -> str:
        return f"Q{len(self.questions) + 1}"

    @property
    def steering(self) -> list[str]:
        """What every later step is told."""
        return [
            one.text
            for one in self.remarks
            if one.kind in ("steer", "replan") or (one.kind == "answer" and one.question and not one.question.task)
        ]

    @property
    def wanted(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.state != "dropped"]

    @property
    def all_verified(self) -> bool:
        return all(task.state == "verified" for task in self.wanted)

    @property
    def is_revising(self) -> bool:
        """The planner's tasks take the place of the unfinished ones."""
        return bool(self.revising and self.tasks)

    @property
    def tree(self) -> str:
        assert self.snapshot, "a snapshot precedes every wave and gate"
        return self.snapshot.tree

    @property
    def applied(self) -> Applied | None:
        return self.applies[-1][1] if self.applies else None

    @property
    def origin(self) -> str:
        """The user's files, before the work of this loop and of those that it took over."""
        assert self.first
        return self.worktree.inherited.origin if self.worktree and self.worktree.inherited else self.first.tree

    @property
    def last_commit(self) -> str | None:
        """Of its own, or of a loop whose branch it took over."""
        made = [task.commit for task in self.tasks.values()] + [self.delivery.commit if self.delivery else None]
        inherited = self.worktree and self.worktree.inherited and self.first and self.first.head != self.worktree.base
        return self.snapshot.head if self.snapshot and (inherited or any(one and one.sha for one in made)) else None

    @property
    def place(self) -> str:
        return self.first.place if self.first else ""

    @property
    def files(self) -> set[str]:
        return {path for task in self.tasks.values() for path in task.files}

    @property
    def ticked_files(self) -> set[str]:
        return {path for task in self.tasks.values() if task.tick for path in task.tick.files}

    def results(self, shape: type[R], task: str | None = None, stage: Stage | None = None) -> list[R]:
        """The results of one shape, oldest first; of one task or stage, if given."""
        return [
            progress.result
            for progress in self.steps.values()
            if isinstance(progress.result, shape)
            and task in (None, progress.step.task)
            and stage in (None, progress.step.stage)
        ]

    def writings(self, task: str) -> list[Writing]:
        return [*self.results(Work, task), *self.results(Deliverable, task)]
