"""GitHub Copilot CLI."""

from collections.abc import Iterator
from pathlib import Path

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

_USAGE = "usage.json"


def launch(call: Call) -> Launch:
    args = ["-C", str(call.workdir), "--add-dir", str(call.stack), "--no-ask-user", "--output-format", "json"]
    args += ["--usage-output-file", str(call.scratch / _USAGE), "--allow-all-tools"]
    args += [*option("--model", call.model), *option("--reasoning-effort", call.effort)]
    args += ["--allow-all-urls"] if call.web or call.shell else []  # the user's `deniedUrls` still hold
    args += ["--allow-all-paths"] if call.shell else []  # or it could not read the standard library
    settings = settings_in(_home() / "config.json") | settings_in(_home() / "settings.json")
    args += ["--trust-folder"] if holds(settings.get("trustedFolders", ()), call.checkout) else []  # for its hooks
    if call.write and call.shell:
        return Launch([*args, "--excluded-tools=task,skill"])
    # Denying `write` would leave the shell free to write; only a list of tools is read-only.
    tools = ["view", "grep", "glob", *(["web_fetch", "web_search"] if call.web else [])]
    tools += [*(["create", "edit", "apply_patch"] if call.write else []), *(["bash"] if call.shell else [])]
    return Launch([*args, f"--available-tools={','.join(tools)}"])


def _home() -> Path:
    return folder("COPILOT_HOME", ".copilot")


def describe(event: Json) -> Iterator[Entry]:
    kind, data = event.get("type"), event.get("data", {})
    if kind == "tool.execution_start":
        yield Entry("does", action(data.get("toolName"), data.get("arguments")))
    elif kind == "tool.execution_complete" and data.get("error", {}).get("code") == "denied":
        yield Entry("is denied", "")
    elif kind == "tool.execution_complete":
        yield Entry("gets", data.get("result", {}).get("content") or data.get("error", {}).get("message", ""))
    elif kind == "assistant.message" and data.get("content"):
        yield Entry("says", data["content"])
    elif kind == "session.error":
        yield Entry("notes", data.get("message", ""))


def read(output: Output) -> Reply:
    events = [event for event in output.events() if "agentId" not in event]
    counts = [model.get("usage", {}) for model in output.file(_USAGE).get("modelMetrics", {}).values()]
    usage = Usage(total(counts, "inputTokens"), total(counts, "outputTokens"))
    if last(events, "result").get("exitCode") == 0:
        return Reply(last(events, "assistant.message").get("data", {}).get("content", ""), usage=usage)
    failure = last(events, "session.error").get("data", {})
    return Reply(None, failure.get("message") or output.complaint, failure.get("statusCode"), usage=usage)


PROVIDER = Provider(
    "copilot",
    "copilot",
    launch,
    read,
    install_hint="Run `npm install -g @github/copilot`.",
    login_hint="Run `copilot login`. In the sandbox, the login of `gh` is hidden, but COPILOT_GITHUB_TOKEN is not.",
    key_variables=("COPILOT_PROVIDER_API_KEY",),
    takes_effort=True,
    describe=describe,
    uses="your instructions, hooks and denied addresses are on; MCP servers only for steps that write; skills are off",
    project_settings=(".github/hooks", ".github/copilot", ".claude/settings.json", ".claude/settings.local.json"),
    home=lambda: (_home(),),
    guarded=("hooks", "mcp-config.json", "settings.json"),
)
