"""What each role answers."""

from typing import Literal

from msgspec import Struct

from loop_engineer.engine.settings import Severity

Role = Literal[
    "resource-scout", "researcher", "planner", "agent-factory", "executor", "auditor", "verifier", "memory-keeper"
]
Texts = tuple[str, ...]
ProofKind = Literal["tests", "checks", "review"]


class Resource(Struct, frozen=True, omit_defaults=True):
    name: str
    usage: str
    kind: str = ""


class PlannedTask(Struct, frozen=True, omit_defaults=True):
    title: str
    group: int
    criteria: Texts
    paths: Texts = ()
    needs: Texts = ()
    checks: Texts = ()
    may_change_tests: Texts = ()
    specialist: str = ""
    proof: ProofKind | None = None  # how it shows that it works; only "tests" demands anything
    research: bool = False  # these two count at depth auto
    audit: bool = False
    items: Texts = ()  # of the task list, by id
    id: str = ""  # in a revised plan, the task that this one is


class Declaration(Struct, frozen=True):
    """A writer's word that it changed existing tests on purpose."""

    test: str  # a file, folder, glob or test id
    why: str


class Finding(Struct, frozen=True, omit_defaults=True):
    severity: Severity
    title: str
    file: str = ""
    line: int | None = None
    quote: str = ""
    fix: str = ""


class _Result(Struct, frozen=True, omit_defaults=True, kw_only=True, tag=True, tag_field="$"):
    summary: str


class Research(_Result, frozen=True, kw_only=True):
    context: str = ""
    tools: str = ""
    requirements: str = ""
    approach: str = ""
    prior_attempts: str = ""
    criteria: Texts = ()
    standards: Texts = ()
    sources: Texts = ()
    resources: tuple[Resource, ...] = ()


class Work(_Result, frozen=True, kw_only=True):
    status: Literal["done", "blocked"]
    files: Texts = ()
    learnings: Texts = ()
    disputes: Texts = ()
    test_changes: tuple[Declaration, ...] = ()
    commit_message: str = ""
    question: str = ""


class Deliverable(Research, frozen=True, kw_only=True):
    """A researcher who writes."""

    status: Literal["done", "blocked"]
    files: Texts = ()
    learnings: Texts = ()
    disputes: Texts = ()
    test_changes: tuple[Declaration, ...] = ()
    commit_message: str = ""
    question: str = ""


class Resources(_Result, frozen=True, kw_only=True):
    resources: tuple[Resource, ...] = ()


class Plan(_Result, frozen=True, kw_only=True):
    tasks: tuple[PlannedTask, ...] = ()
    out_of_scope: Texts = ()  # checks
    research: Texts = ()  # questions, in place of tasks


class Specialist(_Result, frozen=True, kw_only=True):
    name: str
    instructions: str


class Audit(_Result, frozen=True, kw_only=True):
    verdict: Literal["clean", "warn", "block"]
    findings: tuple[Finding, ...] = ()


class Verdict(_Result, frozen=True, kw_only=True):
    verdict: Literal["pass", "fail"]
    evidence: Texts = ()
    gaps: Texts = ()
    tests_verdict: Literal["justified", "unjustified"] | None = None


class Learnings(_Result, frozen=True, kw_only=True):
    learnings: Texts = ()
    global_learnings: Texts = ()


Result = Research | Work | Deliverable | Resources | Plan | Specialist | Audit | Verdict | Learnings
Writing = Work | Deliverable

_SHAPES: dict[Role, type[Result]] = {
    "resource-scout": Resources,
    "researcher": Research,
    "planner": Plan,
    "agent-factory": Specialist,
    "executor": Work,
    "auditor": Audit,
    "verifier": Verdict,
    "memory-keeper": Learnings,
}


def shape(role: Role, writes: bool) -> type[Result]:
    return Deliverable if writes and role == "researcher" else _SHAPES[role]


class Unusable(Exception):
    """A result that cannot be taken. The message goes to the agent that gets the step next."""
