"""The providers, in the order in which one is picked by default, and how each stands on this machine."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import process
from loop_engineer.base.redact import redact
from loop_engineer.base.templates import line
from loop_engineer.providers import antigravity, claude, codex, copilot, cursor, gemini, hermes, ollama, opencode
from loop_engineer.providers.base import Output, Provider

PROBE_SECONDS = 30
PROVIDERS: dict[str, Provider] = {
    module.PROVIDER.name: module.PROVIDER
    for module in (claude, codex, cursor, gemini, opencode, copilot, hermes, antigravity, ollama)
}


class Probe(NamedTuple):
    path: str | None
    version: str | None = None
    logged_in: bool | None = None  # None where the host has no way to say
    fix: str = ""
    broken: bool = False  # it fails even when asked for its version


def locate(provider: Provider, path: str | None = None) -> str | None:
    return shutil.which(provider.program, path=path)


def how_to_install(provider: Provider, program: str) -> str:
    return f"`{program}` is not on PATH. {provider.install_hint or 'Install it.'}"


def probe(provider: Provider, *, with_version: bool = True) -> Probe:
    """Asks the host itself. We never open a credential."""
    if not (path := locate(provider)):
        return Probe(None, fix=how_to_install(provider, provider.program))
    said = _ask(path, "--version") if with_version and provider.has_version else None
    if said and said.code != 0:
        why = line(redact(said.stderr))[-200:] or "no word why"
        fix = f"`{provider.program} --version` fails ({why}). Install it again. {provider.install_hint}"
        return Probe(path, fix=fix.strip(), broken=True)
    version = re.search(r"\d+(?:\.\w+)+", said.stdout) if said else None
    answer = _ask(path, *provider.status) if provider.status else None
    logged_in = provider.logged_in(answer) if answer and answer.code is not None else None
    return Probe(path, version[0] if version else None, logged_in, "" if logged_in else provider.login_hint)


def _ask(*argv: str) -> Output:
    try:
        done = process.run(argv, Path.cwd(), timeout=PROBE_SECONDS, watch=lambda: None)
    except OSError:
        return Output(None, "", "", Path())
    return Output(done.code, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"), Path())
