"""The providers, in the order in which one is picked by default, and how each stands on this machine."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from loop_engineer.base import process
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


def locate(provider: Provider, path: str | None = None) -> str | None:
    return shutil.which(provider.program, path=path)


def probe(provider: Provider, *, with_version: bool = True) -> Probe:
    """Asks the host itself. We never open a credential."""
    if not (path := locate(provider)):
        return Probe(None, fix=f"Install it, so that `{provider.program}` is on PATH.")
    version = re.search(r"\d+(?:\.\w+)+", _ask(path, "--version").stdout) if with_version else None
    answer = _ask(path, *provider.status) if provider.status else None
    logged_in = provider.logged_in(answer) if answer and answer.code is not None else None
    return Probe(path, version[0] if version else None, logged_in, "" if logged_in else provider.login_hint)


def _ask(*argv: str) -> Output:
    try:
        done = process.run(argv, Path.cwd(), timeout=PROBE_SECONDS, watch=lambda: None)
    except OSError:
        return Output(None, "", "", Path())
    return Output(done.code, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"), Path())
