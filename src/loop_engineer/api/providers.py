"""What the form offers, how each provider stands, and each provider's own login."""

import shutil
import threading
from pathlib import Path
from typing import get_args

from msgspec import Struct, field

from loop_engineer import config
from loop_engineer.base import process
from loop_engineer.base.errors import UserError
from loop_engineer.core import prepare
from loop_engineer.engine.settings import Severity
from loop_engineer.providers import PROVIDERS, how_to_install, locate, probe
from loop_engineer.providers.base import Provider
from loop_engineer.request import Request
from loop_engineer.runner import models

LOGIN_SECONDS = 10 * 60


class ProviderInfo(Struct):
    name: str
    program: str
    installed: bool
    takes_effort: bool
    fix: str  # how to install it, if it is not


class Choices(Struct, kw_only=True):
    providers: list[ProviderInfo]
    roles: list[str]
    efforts: tuple[str, ...]
    severities: tuple[Severity, ...]
    follows: dict[str, str]  # a role that is given no provider has that of the role which it follows
    provider: str | None = None  # these three are the config's
    role_providers: dict[str, str] = {}
    reviewers: tuple[str, ...] = ()
    problem: str | None = None  # with the project's config
    checks: list[str] = []
    sandbox: bool = False
    block_severities: tuple[Severity, ...] = ()
    workflow: config.Workflow = config.Workflow()


class ProviderStatus(Struct):
    name: str
    installed: bool
    version: str | None
    logged_in: bool | None
    fix: str = field(name="mend")
    can_log_in: bool
    logging_in: bool
    login_failed: bool
    broken: bool


def choices(root: Path) -> Choices:
    found = Choices(
        providers=list(map(_info, PROVIDERS.values())),
        roles=list(models.ROLE_KEYS),
        follows=models.FOLLOWS,
        efforts=models.EFFORTS,
        severities=get_args(Severity),
    )
    try:
        usual = prepare.prepare(Request(goal="any"), root)
        known = models.known(usual.loaded.config, root).values()
    except UserError as error:
        found.problem = str(error)
    else:
        found.providers, found.sandbox = list(map(_info, known)), usual.loaded.config.sandbox.enabled
        found.provider, found.reviewers = usual.loaded.config.provider, usual.loaded.config.reviewers
        found.role_providers = models.configured(usual.loaded.config)
        found.checks = [check.label for check in usual.settings.checks]
        found.block_severities, found.workflow = usual.settings.block_severities, usual.loaded.config.workflow
    return found


def _info(provider: Provider) -> ProviderInfo:
    missing = [name for name in (provider.server, provider.program) if name and not shutil.which(name)]
    fix = how_to_install(provider, missing[0]) if missing else ""
    return ProviderInfo(provider.name, provider.program, not missing, provider.takes_effort, fix)


class Logins:
    """A login talks to the user through their browser. We give it no input and keep none of its output."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self._started: dict[str, process.Child] = {}

    def status(self, name: str) -> ProviderStatus:
        provider, under_way = _named(self._root, name), self._under_way(name)
        failed = name in self._started and bool(self._started[name].returncode)
        found, info = probe(provider), _info(provider)
        facts = (info.installed, found.version, found.logged_in, info.fix or found.fix)
        return ProviderStatus(name, *facts, bool(found.path and provider.login), under_way, failed, found.broken)

    def begin(self, name: str) -> ProviderStatus:
        provider = _named(self._root, name)
        if not (path := locate(provider)):
            raise UserError(f"{name} is not installed. {how_to_install(provider, provider.program)}")
        if not provider.login:
            raise UserError(f"The login of {name} needs a terminal. {provider.login_hint}")
        with self._lock:
            if not self._under_way(name):
                self._started[name] = child = process.start([path, *provider.login], self._root)
                timer = threading.Timer(LOGIN_SECONDS, child.terminate)
                timer.daemon = True
                timer.start()
        return self.status(name)

    def end(self) -> None:
        """Not their process trees: one may hold the user's browser."""
        for child in self._started.values():
            child.terminate()

    def _under_way(self, name: str) -> bool:
        return name in self._started and self._started[name].poll() is None


def _named(root: Path, name: str) -> Provider:
    known = PROVIDERS if name in PROVIDERS else models.known(config.load(root).config, root)
    if name not in known:
        raise UserError(f"That is not a provider. Choose from: {', '.join(known)}.")
    return known[name]
