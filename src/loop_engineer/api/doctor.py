"""Look at all that a loop depends on, and name the fix for each fault."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from loop_engineer import config, providers
from loop_engineer.api import projects
from loop_engineer.base import sandbox
from loop_engineer.base.errors import UserError
from loop_engineer.checks import validate
from loop_engineer.core import prepare
from loop_engineer.git import command as git
from loop_engineer.hosts import catalog, diagnostics, manifest, restrictions
from loop_engineer.hosts.catalog import Host
from loop_engineer.hosts.diagnostics import Diagnostic, ScopedManifest
from loop_engineer.hosts.render import PLUGIN_VARIABLE
from loop_engineer.request import Request
from loop_engineer.runner import models

OLDEST_GIT = (2, 31)


def diagnose() -> Iterator[Diagnostic]:
    yield (verdict := _git())
    has_git = verdict.state == "ok"
    root = projects.root_for(Path.cwd()) if has_git else Path.cwd()
    manifests: list[ScopedManifest] = []
    for scope in (manifest.Scope(root, user=True), manifest.Scope(root, user=False)):
        try:
            manifests.append((scope, manifest.load(scope)))
        except UserError as error:
            yield _refused("install", error)
            manifests.append((scope, manifest.Manifest()))
    yield from diagnostics.of_program(manifests)
    installed, hosts = diagnostics.installed(manifests), catalog.hosts()
    with ThreadPoolExecutor(len(hosts)) as pool:  # some take seconds to say their version
        probes = list(pool.map(_probe, hosts))
    for host, probe in zip(hosts, probes, strict=True):
        if host in installed or probe.path:
            yield from _host(host, probe, host in installed or os.environ.get(PLUGIN_VARIABLE) == host.name)
        if host in installed:
            yield from diagnostics.of_host(host, manifests)
            if has_git and (hidden := restrictions.hidden_briefs(host, root)):
                yield Diagnostic(host.name, "fail", *hidden)
    yield from (own := list(_own_providers(root)))
    if not installed and not own and not any(probe.path for probe in probes):
        fix = "Install one, then run `loop-engineer install` with its flag, such as --cursor."
        yield Diagnostic("hosts", "fail", "No coding agent is on PATH, and none has our files.", fix)
    yield _sandbox()
    if has_git:
        yield from _checks()


def _own_providers(root: Path) -> Iterator[Diagnostic]:
    with suppress(UserError):  # a broken config is named with the checks
        for name, provider in models.known(config.load(root).config, root).items():
            if name not in providers.PROVIDERS:
                found = providers.probe(provider)
                text = f"Your own provider runs {found.path}." if found.path else "Your own provider cannot start."
                yield Diagnostic(name, "ok", text) if found.path else Diagnostic(name, "fail", text, found.fix)


def _sandbox() -> Diagnostic:
    if sys.platform == "darwin":
        return Diagnostic("sandbox", "ok", "`run --sandbox` uses the host's own, where it has one.")
    if why := sandbox.obstacle():
        cause, _, fix = why.rpartition(". ")
        return Diagnostic("sandbox", "warn", f"`run` can have none: {cause}.", f"{fix}.")
    return Diagnostic("sandbox", "ok", "bubblewrap works, so `run --sandbox` can hold agents and checks.")


def _git() -> Diagnostic:
    try:
        said = git.text(git.git(Path.cwd(), "--version"))
    except UserError as error:
        return _refused("git", error)
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        return Diagnostic("git", "fail", f"{said} is too old.", "Install git {}.{} or later.".format(*OLDEST_GIT))
    return Diagnostic("git", "ok", said)


def _probe(host: Host) -> providers.Probe:
    provider = providers.PROVIDERS.get(host.name)
    probe = providers.probe(provider) if provider else providers.Probe(None)
    # An editor's launcher is only looked for: calling it might open a window.
    return probe if probe.path else providers.Probe(next(filter(None, map(shutil.which, host.programs)), None))


def _host(host: Host, probe: providers.Probe, installed: bool) -> Iterator[Diagnostic]:
    name = " ".join(filter(None, (host.title, probe.version)))
    if not probe.path:
        fix = f"An editor needs none. For `loop-engineer run`, put `{host.programs[0]}` on PATH."
        yield Diagnostic(host.name, "warn", f"{name} has no program on PATH.", fix)
    elif probe.broken:
        yield Diagnostic(host.name, "fail" if installed else "warn", f"{name} does not start.", probe.fix)
    elif probe.logged_in is False:
        yield Diagnostic(host.name, "fail" if installed else "warn", f"{name} is not logged in.", probe.fix)
    else:
        login = "logged in" if probe.logged_in else "login unknown"
        yield Diagnostic(host.name, "ok", f"{name} at {probe.path}, {login}.")
    if not installed:
        fix = f"Run `loop-engineer install --{host.name}`."
        yield Diagnostic(host.name, "warn", "We have installed nothing there.", fix)


def _checks() -> Iterator[Diagnostic]:
    try:
        prepared = prepare.prepare(Request(goal="Any goal", mode="patch"), Path.cwd())
    except UserError as error:
        yield _refused("checks", error)
        return
    for warning in prepared.loaded.warnings:
        yield Diagnostic("checks", "warn", warning)
    for check in prepared.settings.checks:
        if obstacle := validate.obstacle(check, prepared.root):
            yield Diagnostic("checks", "fail", obstacle, "Install it, or name other checks in loop-engineer.yml.")
        else:
            yield Diagnostic("checks", "ok", check.label)
    if not prepared.settings.checks:
        text = f"None found in {prepared.root}, so only a model would vouch for a loop's result."
        yield Diagnostic("checks", "warn", text, "Give --check COMMAND, or name checks in loop-engineer.yml.")


def _refused(subject: str, error: UserError) -> Diagnostic:
    return Diagnostic(subject, "fail", str(error), "Then run `loop-engineer doctor` again.")
