"""Ollama, through Codex's support for local models."""

from loop_engineer.providers import codex
from loop_engineer.providers.base import Provider

PROVIDER = Provider(
    "ollama",
    "codex",
    lambda call: codex.launch(call._replace(web=False), "--oss", "--local-provider", "ollama"),
    codex.read,
    login_hint="Start `ollama serve`.",
    takes_effort=True,
    can_withhold_shell=False,
)
