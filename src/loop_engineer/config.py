"""`loop-engineer.yml`. Every key is optional, and a file written for `loopeng` loads unchanged."""

import difflib
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct, inspect

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.engine.settings import Check, Depth, Severity
from loop_engineer.request import MAX_AMOUNT
from loop_engineer.store.project import CONFIG

MAX_CONFIG = 100 * files.KB
MAX_NESTING = 20
Count = Annotated[int, Meta(ge=1, le=MAX_AMOUNT)]
Amount = Annotated[float, Meta(gt=0, le=MAX_AMOUNT)]
_FENCE = re.compile(r"^```[a-z]*[ \t]*$", re.MULTILINE | re.IGNORECASE)
_WRITERS = ("executor", "implementer", "fixer")
_IDLE = {
    "project.default_branch": "a loop starts from the branch that you are on",
    "workflow.name": "a loop is named after its goal",
    "workflow.require_human_approval_before_apply": "nothing is applied until you run `apply`",
    "roles.tester": "the engine runs the checks itself",
    "security": "we never push, commit only with --git yes, always redact, and are no sandbox",
}
WITHOUT_EFFECT = (*_IDLE, "project.", "quality_gates.require_")


class Project(Struct, frozen=True):
    root: str = "."
    default_branch: str | None = None


class Workflow(Struct, frozen=True):
    name: str | None = None
    depth: Depth = "full"
    researchers: Annotated[int, Meta(ge=2, le=4)] = 2
    max_turns: Count = 20
    max_cycles: Annotated[int, Meta(ge=1, le=20)] = 3  # attempts at a task
    stop_on_no_progress: bool = True
    check_timeout_seconds: Count = 30 * 60
    max_runtime_minutes: Amount = 8 * 60
    max_cost_usd: Amount = 25
    call_timeout_minutes: Amount = 45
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


class Config(Struct, frozen=True):
    version: Literal[1] = 1
    provider: str | None = None
    reviewers: tuple[str, ...] = ()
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
    given: set[str] = set()
    problems: list[str] = []
    document = _parse(files.read_text(path or root / CONFIG, MAX_CONFIG, name), name)
    tidy = _tidy({} if document is None else document, inspect.type_info(Config), "", given, problems)
    if not problems:
        try:
            return Loaded(msgspec.convert(tidy, Config, strict=False), name, frozenset(given))
        except msgspec.ValidationError as error:
            cause, _, where = str(error).partition(" - at `$.")
            problems.append(f"{where.rstrip('`') or 'the file'} is wrong. {cause}.")
    raise UserError("\n".join(f"{name}: {problem}" for problem in problems))


def values(part: Struct, above: str = "") -> Iterator[tuple[str, object]]:
    """Every setting, by its dotted key."""
    for key, value in msgspec.structs.asdict(part).items():
        if isinstance(value, Struct):
            yield from values(value, f"{above}{key}.")
        else:
            yield above + key, msgspec.to_builtins(value)


def _parse(text: str, name: str) -> object:
    import yaml

    text = _FENCE.sub("", text)  # as copied from a chat; the lines keep their numbers
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise UserError(f"{name} is nested more than {MAX_NESTING} levels deep.")
        node = yaml.compose(text, yaml.SafeLoader)
        sections = [node, *(value for _, value in node.value)] if isinstance(node, yaml.MappingNode) else []
        for keys in ([k.value for k, _ in s.value] for s in sections if isinstance(s, yaml.MappingNode)):
            if twice := next((key for index, key in enumerate(keys) if key in keys[:index]), None):
                raise UserError(f"{name}: {twice} is given twice. Keep one.")
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date or number that cannot be
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        fix = "Indent with spaces, not tabs." if "\t" in text else "Check the indentation and quotes there."
        if "\xa0" in text:
            fix = "The file holds no-break spaces, as text copied from a web page does. Replace them with plain ones."
        raise UserError(f"{name}{f', line {mark.line + 1}' if mark else ''}: {problem}. {fix}") from error


def _tidy(value: object, wanted: inspect.Type, key: str, given: set[str], problems: list[str]) -> object:
    """Take keys and choices in any letter case, an empty value as none, and one item as a list of one."""
    if isinstance(wanted, inspect.UnionType):
        fits = (t for t in wanted.types if isinstance(t, inspect.StructType) == isinstance(value, dict))
        wanted = next((t for t in fits if not isinstance(t, inspect.NoneType)), wanted.types[0])
    if isinstance(wanted, inspect.StructType) and isinstance(value, dict):
        fields, section = {field.name: field.type for field in wanted.fields}, {}
        for typed, item in value.items():
            plain, above = str(typed).strip().lower().replace("-", "_"), f"{key}." if key else ""
            if plain not in fields:
                problems.append(f"{above}{typed} is not a setting. {_suggestion(plain, list(fields))}")
            elif item is not None:
                given.add(above + plain)
                section[plain] = _tidy(item, fields[plain], above + plain, given, problems)
        return section
    if isinstance(wanted, inspect.VarTupleType):
        items = value if isinstance(value, list) else [value]
        return [_tidy(item, wanted.item_type, key, given, problems) for item in items if item is not None]
    if isinstance(wanted, inspect.LiteralType) and isinstance(value, str | int | float):
        choices = {str(choice): choice for choice in wanted.values}
        if (choice := str(value).strip().lower().removesuffix(".0")) in choices:
            return choices[choice]
        problems.append(f"{key} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    if isinstance(value, str) and re.search(r"[\0\ud800-\udfff]", value):
        problems.append(f"{key} holds an escape that is no character. Write the character itself.")
    if isinstance(wanted, inspect.StrType) and isinstance(value, int | float | date):
        return str(value).lower()
    return value


def _suggestion(key: str, known: list[str]) -> str:
    elsewhere = {dotted.rsplit(".", 1)[-1]: dotted for dotted, _ in values(Config())}
    if close := difflib.get_close_matches(key, known, 1, 0.7):
        return f"Did you mean {close[0]}?"
    if close := difflib.get_close_matches(key, elsewhere, 1, 0.8):
        return f"Did you mean {elsewhere[close[0]]}?"
    return f"The settings here are: {', '.join(known)}."
