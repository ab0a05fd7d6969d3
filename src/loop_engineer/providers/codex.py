"""Codex."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, last, option, total


def launch(call: Call, *extra: str) -> Launch:
    return Launch(
        [
            *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--disable", "hooks"),
            *("-c", 'approval_policy="never"', "-C", str(call.workdir)),
            *("-s", "workspace-write" if call.write else "read-only"),
            *(("-c", 'web_search="live"') if call.web else ()),
            *option("-m", call.model),
            *option("-c", call.effort and f'model_reasoning_effort="{call.effort}"'),
            *extra,
            "-",
        ]
    )


def read(output: Output) -> Reply:
    events = output.events()
    if failed := last(events, "turn.failed"):  # events of the type "error" are only warnings and retries
        return Reply(error=failed.get("error", {}).get("message", ""))
    if not (completed := last(events, "turn.completed")):
        return Reply(error=output.complaint)
    message = last([event["item"] for event in events if event.get("type") == "item.completed"], "agent_message")
    counts = [completed.get("usage", {})]
    return Reply(message.get("text", ""), usage=Usage(total(counts, "input_tokens"), total(counts, "output_tokens")))


def logged_in(output: Output) -> bool | None:
    """`codex login status` knows of neither a key in the environment nor another model provider."""
    if output.code == 0 or os.environ.get("CODEX_API_KEY"):
        return True
    with suppress(OSError, ValueError):
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        settings = tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
        if settings.get("model_provider", "openai") != "openai" or "profile" in settings:
            return None
    return False


PROVIDER = Provider(
    "codex",
    "codex",
    launch,
    read,
    login=("login",),
    login_hint="Run `codex login`.",
    status=("login", "status"),
    logged_in=logged_in,
    key_variables=("CODEX_API_KEY",),
    takes_effort=True,
    can_withhold_shell=False,  # it reads files through its shell
)
