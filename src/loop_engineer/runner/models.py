"""Who does which step: the provider, model and effort of each role."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base.errors import UserError, about
from loop_engineer.config import Config, RoleConfig
from loop_engineer.engine.stages import REVIEWS
from loop_engineer.engine.state import State
from loop_engineer.engine.types import Step
from loop_engineer.providers import PROVIDERS, locate, own, probe
from loop_engineer.providers.base import Provider
from loop_engineer.request import Request

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
_UNSET = ("", "default", "auto")
# Each role, with the keys under `roles` that can fill it, best first. The later ones include `loopeng`'s names.
ROLE_KEYS = {
    "resource-scout": ("resource_scout",),
    "researcher": ("researcher", "analyst"),
    "planner": ("planner",),
    "agent-factory": ("agent_factory",),
    "executor": ("executor", "implementer"),
    "fixer": ("fixer", "executor", "implementer"),
    "auditor": ("auditor", "reviewer"),
    "verifier": ("verifier", "reviewer"),
    "final-judge": ("final_judge", "verifier", "reviewer"),
    "memory-keeper": ("memory_keeper",),
}
FOLLOWS = {"fixer": "executor", "final-judge": "verifier"}


class Unavailable(UserError):
    """A provider is missing or logged out."""

    exit_code = 3


class Spec(NamedTuple):
    provider: Provider
    model: str | None = None
    effort: str | None = None

    def __str__(self) -> str:
        return ":".join([self.provider.name, self.model or "", self.effort or ""]).rstrip(":")


class Models(NamedTuple):
    by_role: Mapping[str, Spec]
    reviewers: Sequence[Spec] = ()
    picked: str | None = None  # the provider that we chose, where nobody named one
    fallbacks: Sequence[Spec] = ()

    def for_step(self, state: State, step: Step) -> Spec:
        if self.reviewers and step.stage in REVIEWS:
            return self.reviewers[step.index]
        if step.role == "executor" and step.task and state.tasks[step.task].failures:
            return self.by_role["fixer"]
        return self.by_role["final-judge" if step.stage == "final" else step.role]

    @property
    def specs(self) -> list[Spec]:
        return list({str(spec): spec for spec in (*self.by_role.values(), *self.reviewers, *self.fallbacks)}.values())

    @property
    def providers(self) -> list[Provider]:
        return list({spec.provider.name: spec.provider for spec in self.specs}.values())


def known(config: Config, root: Path) -> dict[str, Provider]:
    """Ours, and the commands that the config names."""
    for name in config.providers:
        if name in PROVIDERS or not re.fullmatch(r"\w[\w.-]*", name):
            raise UserError(f"providers.{name} needs another name: one word, and none of {', '.join(PROVIDERS)}.")
    return PROVIDERS | {name: own.provider(name, one.command, root) for name, one in config.providers.items()}


def _parse(providers: Mapping[str, Provider], text: str) -> Spec:
    """NAME[:MODEL[:EFFORT]]. A model's name may hold colons of its own, as `qwen3:8b` does."""
    name, *rest = (part.strip() for part in text.split(":"))
    tail = rest[-1].lower() if len(rest) > 1 else None
    has_effort = tail is not None and bool(tail in _UNSET or difflib.get_close_matches(tail, EFFORTS, 1, 0.75))
    return _spec(providers, name, ":".join(rest[:-1] if has_effort else rest), tail if has_effort else None)


@about("provider")
def assemble(config: Config, root: Path, request: Request, picked: str | None = None) -> Models:
    """Flags win over the file: --provider fills every role that `roles` does not name."""
    providers = known(config, root)
    parse, spec = partial(_parse, providers), partial(_spec, providers)
    provider, roles = request.provider, request.roles or {}
    if unknown := roles.keys() - ROLE_KEYS.keys():
        raise UserError(f"{min(unknown)!r} is not a role. Choose from: {', '.join(ROLE_KEYS)}.")
    usual = parse(text) if (text := provider or config.provider) else None
    by_role = {}
    for role, keys in ROLE_KEYS.items():
        given = _role_config(config, keys)
        if text := roles.get(role) or roles.get(FOLLOWS.get(role, "")):
            by_role[role] = parse(text)
        elif given.provider and not provider:
            named = parse(given.provider)
            by_role[role] = spec(named.provider.name, given.model or named.model, given.effort or named.effort)
        else:
            if not usual:
                usual = parse(picked := picked or first_ready(providers).name)
            given = RoleConfig() if provider else given
            by_role[role] = spec(usual.provider.name, given.model or usual.model, given.effort or usual.effort)
    with about("reviewers"):
        reviewers = [parse(text) for text in request.reviewers or config.reviewers]
    with about("fallbacks"):
        return Models(by_role, reviewers, picked, [parse(text) for text in request.fallbacks])


def configured(config: Config) -> dict[str, str]:
    """What the config says for the roles that it names, as far as it says it."""
    given = {role: _role_config(config, keys) for role, keys in ROLE_KEYS.items()}
    said = {role: " ".join(filter(None, (one.provider, one.model, one.effort))) for role, one in given.items()}
    return {role: text for role, text in said.items() if text}


def _role_config(config: Config, keys: Sequence[str]) -> RoleConfig:
    return next(filter(None, (getattr(config.roles, key) for key in keys)), RoleConfig())


def first_ready(providers: Mapping[str, Provider]) -> Provider:
    """One that says it is logged in; else one that cannot say."""
    installed = [provider for provider in providers.values() if locate(provider) and provider.name != "ollama"]
    unsure = []
    for provider in installed:
        if (logged_in := probe(provider, with_version=False).logged_in) is None:
            unsure.append(provider)
        elif logged_in:
            return provider
    if unsure:
        return unsure[0]
    if installed:
        raise Unavailable(f"No provider is logged in. {' '.join(provider.login_hint for provider in installed)}")
    programs = ", ".join(dict.fromkeys(provider.program for provider in PROVIDERS.values()))
    raise Unavailable(f"No provider is installed: none of {programs} is on PATH. `loop-engineer demo` needs none.")


@about("provider")
def require(models: Models) -> None:
    for provider in models.providers:
        found = probe(provider, with_version=False)
        if not found.path or found.logged_in is False:
            raise Unavailable(f"{provider.name} is not {'logged in' if found.path else 'installed'}. {found.fix}")


def _spec(providers: Mapping[str, Provider], name: str, model: str | None, effort: str | None) -> Spec:
    if not (provider := providers.get(name.lower()) or providers.get(name.lower().removesuffix("-cli"))):
        raise UserError(f"{name!r} is not a provider. Choose from: {', '.join(providers)}.")
    model, effort = (model or "").strip(), (effort or "").strip().lower()
    if effort not in (*EFFORTS, *_UNSET):
        raise UserError(f"{effort!r} is not an effort. Choose from: {', '.join(EFFORTS)}.")
    if model.startswith("-") or not model.isprintable():
        raise UserError(f"{model!r} is not a model's name.")
    return Spec(provider, None if model.lower() in _UNSET else model, None if effort in _UNSET else effort)
