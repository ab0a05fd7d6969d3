"""`loop-engineer.yml`. Every key is optional, and a file written for `loopeng` loads unchanged."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from loop_engineer.base import files, yaml_file
from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Check, Depth, Severity
from loop_engineer.request import MAX_AMOUNT
from loop_engineer.store.project import CONFIG

MAX_CONFIG = 100 * files.KB
Count = Annotated[int, Meta(ge=1, le=MAX_AMOUNT)]
Amount = Annotated[float, Meta(gt=0, le=MAX_AMOUNT)]
_WRITERS = ("executor", "implementer", "fixer")
_IDLE = {
    "project.default_branch": "a loop starts from the branch that you are on",
    "workflow.name": "a loop is named after its goal",
    "workflow.require_human_approval_before_apply": "nothing is applied until you run `apply`",
    "roles.tester": "the engine runs the checks itself",
    "security": "we push only for a pull request, commit only with --git yes, and always redact; see `sandbox`",
}
WITHOUT_EFFECT = (*_IDLE, "project.", "quality_gates.require_")


class Project(Struct, frozen=True):
    root: str = "."
    default_branch: str | None = None


class Workflow(Struct, frozen=True):
    name: str | None = None
    depth: Depth = "auto"
    researchers: Annotated[int, Meta(ge=2, le=4)] = 2
    max_turns: Count = 20
    max_cycles: Annotated[int, Meta(ge=1, le=20)] = 3  # attempts at a task
    stop_on_no_progress: bool = True
    check_timeout_seconds: Count = 30 * 60
    max_runtime_minutes: Amount = 8 * 60
    max_cost_usd: Amount = 25
    call_timeout_minutes: Amount = 90
    idle_timeout_minutes: Amount = 15
    require_human_approval_before_apply: bool | None = None


class RoleConfig(Struct, frozen=True):
    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    permissions: Literal["read-only", "workspace-write", "predefined-commands"] | None = None


class Roles(Struct, frozen=True):
    resource_scout: RoleConfig | None = None
    researcher: RoleConfig | None = None
    planner: RoleConfig | None = None
    agent_factory: RoleConfig | None = None
    executor: RoleConfig | None = None
    fixer: RoleConfig | None = None
    auditor: RoleConfig | None = None
    verifier: RoleConfig | None = None
    final_judge: RoleConfig | None = None
    memory_keeper: RoleConfig | None = None
    # The names that `loopeng` uses.
    analyst: RoleConfig | None = None
    implementer: RoleConfig | None = None
    reviewer: RoleConfig | None = None
    tester: RoleConfig | None = None


class QualityGates(Struct, frozen=True):
    block_severities: tuple[Severity, ...] = ()
    require_tests_pass: bool = True
    require_clean_review: bool = True


class Commands(Struct, frozen=True):
    install: str = ""
    build: str = ""
    test: str = ""
    lint: str = ""
    typecheck: str = ""


class Security(Struct, frozen=True):
    network_access: bool | None = None
    allow_package_install: bool | None = None
    allow_commit: bool | None = None
    allow_push: bool | None = None
    redact_secrets: bool | None = None


class SandboxConfig(Struct, frozen=True):
    enabled: bool = False
    writable: tuple[str, ...] = ()


class OwnProvider(Struct, frozen=True):
    command: tuple[str, ...]


class Config(Struct, frozen=True):
    version: Literal[1] = 1
    provider: str | None = None
    reviewers: tuple[str, ...] = ()
    providers: dict[str, OwnProvider] = {}
    sandbox: SandboxConfig = SandboxConfig()
    checks: tuple[str | Check, ...] = ()
    commands: Commands = Commands()
    workflow: Workflow = Workflow()
    roles: Roles = Roles()
    quality_gates: QualityGates = QualityGates()
    project: Project = Project()
    security: Security = Security()

    @property
    def all_checks(self) -> tuple[Check, ...]:
        named = (self.commands.build, self.commands.test, self.commands.lint, self.commands.typecheck)
        given = [Check(one) if isinstance(one, str) else one for one in (*named, *self.checks)]
        return tuple({check.label: check for check in given if check.command.strip()}.values())


class Loaded(NamedTuple):
    config: Config = Config()
    name: str = CONFIG
    given: frozenset[str] = frozenset()  # dotted keys that the file sets

    @property
    def warnings(self) -> list[str]:
        """Keys that load, for `loopeng`'s sake, and cannot do what they say."""
        gates = self.config.quality_gates
        idle = dict(_IDLE)
        for role, given in msgspec.structs.asdict(self.config.roles).items():
            rights = "workspace-write" if role in _WRITERS else "read-only"
            if given and role != "tester" and given.permissions not in (None, rights):
                idle[f"roles.{role}.permissions"] = f"this role is always {rights}"
        if self.config.project.root != ".":
            idle["project.root"] = "the project is the folder that holds this file"
        if not gates.require_tests_pass:
            idle["quality_gates.require_tests_pass"] = "a loop is never done while a check fails"
        if not gates.require_clean_review:
            idle["quality_gates.require_clean_review"] = "a task is never verified against its review"
        return [f"{self.name}: {key} has no effect: {why}." for key, why in idle.items() if key in self.given]


def load(root: Path, path: Path | None = None) -> Loaded:
    if path is None and not (root / CONFIG).exists():
        if (other := root / CONFIG.replace(".yml", ".yaml")).exists():
            raise UserError(f"{other.name} would be ignored. Rename it to {CONFIG}.")
        return Loaded()
    name = str(path or CONFIG)
    document = yaml_file.parse(files.read_text(path or root / CONFIG, MAX_CONFIG, name), name)
    elsewhere = {dotted.rsplit(".", 1)[-1]: dotted for dotted, _ in values(Config())}
    config, given = yaml_file.convert(document, Config, name, "setting", elsewhere)
    if "workflow.depth" not in given and given & {"workflow.researchers", "quality_gates.block_severities"}:
        config = replace(config, workflow=replace(config.workflow, depth="full"))
        given.add("workflow.depth")
    return Loaded(config, name, frozenset(given))


def values(part: Struct, above: str = "") -> Iterator[tuple[str, object]]:
    """Every setting, by its dotted key."""
    for key, value in msgspec.structs.asdict(part).items():
        if isinstance(value, Struct):
            yield from values(value, f"{above}{key}.")
        else:
            yield above + key, msgspec.to_builtins(value)
