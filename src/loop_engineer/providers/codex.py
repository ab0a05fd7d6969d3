"""Codex."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from loop_engineer.base.sandbox import CACHES
from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import (
    Call,
    Entry,
    Json,
    Launch,
    Output,
    Provider,
    Reply,
    action,
    folder,
    holds,
    last,
    option,
    settings_in,
    total,
)


def launch(call: Call, *extra: str) -> Launch:
    (schema := call.scratch / "schema.json").write_text(json.dumps(call.schema(True)), "utf-8")
    settings = ['approval_policy="never"', *_as_in_the_checkout(call), *(['web_search="live"'] if call.web else [])]
    settings += [f'model_reasoning_effort="{call.effort}"'] if call.effort else []
    return Launch(
        [
            *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "-C", str(call.workdir), *_rights(call)),
            *(word for setting in settings for word in ("-c", setting)),
            *("--output-schema", str(schema), *option("-m", call.model), *extra, "-"),
        ]
    )


def _home() -> Path:
    return folder("CODEX_HOME", ".codex")


def _settings() -> Json:
    return settings_in(_home() / "config.toml")


def _has_network() -> bool:
    return _settings().get("sandbox_workspace_write", {}).get("network_access") is not False


def _rights(call: Call) -> list[str]:
    if call.sandbox == "ours" and call.shell and _has_network():  # a sandbox cannot always start inside another
        return ["-s", "danger-full-access"]
    caches = [str(path) for name in CACHES if (path := Path.home() / name).is_dir()]
    if call.write:
        online = ["-c", "sandbox_workspace_write.network_access=true"] if call.shell and _has_network() else []
        return ["-s", "workspace-write", *online, *(word for path in caches for word in ("--add-dir", path))]
    if not call.shell:
        return ["-s", "read-only"]
    # A test runner needs a temporary folder, and the project may lie in one.
    places = {":root": "read", **dict.fromkeys((":slash_tmp", ":tmpdir", *caches), "write")}
    places |= dict.fromkeys(map(str, (call.checkout, call.workdir)), "read")
    table = ",".join(f"{json.dumps(place, ensure_ascii=False)}={json.dumps(right)}" for place, right in places.items())
    profile = f"permissions.review={{filesystem={{{table}}},network={{enabled={json.dumps(_has_network())}}}}}"
    return ["-c", 'default_permissions="review"', "-c", profile]


def _as_in_the_checkout(call: Call) -> Iterator[str]:
    """A project's rules load only where it is trusted. MCP servers run outside the sandbox, so a reader gets none."""
    settings = _settings()
    projects = settings.get("projects", {})
    trusted = holds((path for path in projects if projects[path].get("trust_level") == "trusted"), call.checkout)
    top = next((path for path in (call.workdir, *call.workdir.parents) if (path / ".git").exists()), call.workdir)
    if trusted:
        yield f'projects={{{json.dumps(str(top), ensure_ascii=False)}={{trust_level="trusted"}}}}'
    if not call.write:
        own = [settings_in(path / ".codex/config.toml") for path in {top, call.workdir} if trusted]
        yield from (
            f"mcp_servers.{name}.enabled=false" for one in (settings, *own) for name in one.get("mcp_servers", ())
        )
        yield from ("features.apps=false", "features.plugins=false")


def describe(event: Json) -> Iterator[Entry]:
    item, started = event.get("item", {}), event.get("type") == "item.started"
    if item.get("type") == "command_execution":
        if item.get("status") == "declined":
            yield Entry("is denied", item.get("command", ""))
        yield Entry("does", item.get("command", "")) if started else Entry("gets", item.get("aggregated_output", ""))
    elif item.get("text"):
        yield Entry("says", item["text"])
    elif message := item.get("message") or event.get("message") or event.get("error", {}).get("message"):
        yield Entry("notes", message)
    elif item and not started:
        paths = ", ".join(change.get("path", "") for change in item.get("changes", ()))
        yield from (Entry("does", action(item.get("tool") or item.get("type"), paths or item)), Entry("gets", ""))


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
    settings = _settings()
    return None if settings.get("model_provider", "openai") != "openai" or "profile" in settings else False


def limits() -> str:
    return "" if _has_network() else "your config.toml sets network_access = false, so a worker cannot install anything"


PROVIDER = Provider(
    "codex",
    "codex",
    launch,
    read,
    login=("login",),
    install_hint="Run `npm install -g @openai/codex`.",
    login_hint="Run `codex login`.",
    status=("login", "status"),
    logged_in=logged_in,
    key_variables=("CODEX_API_KEY",),
    takes_effort=True,
    can_withhold_shell=False,  # it reads files through its shell
    caveat=limits,
    describe=describe,
    denial=r"`.*` rejected: [^\\\n]*|[Cc]ommand blocked by .*",
    uses="your instructions, rules, skills and trusted hooks are on; MCP servers and plugins only for steps that write",
    project_settings=(".codex",),
    home=lambda: (_home(),),
    guarded=("config.toml", "hooks.json", "rules", "AGENTS.md"),
    has_sandbox=True,
)
