"""Claude Code."""

import json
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
    json_object,
    last,
    option,
    total,
)

# Past its timeout a command would move to the background, and "I will wait" would be taken for the result.
_PATIENT = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "BASH_DEFAULT_TIMEOUT_MS": "1800000",
    "BASH_MAX_TIMEOUT_MS": "3600000",
}


def launch(call: Call) -> Launch:
    granted = [*(["Bash"] if call.shell else []), *(["WebSearch", "WebFetch"] if call.web else [])]
    tools = ["Read", "Grep", "Glob", *(["Edit", "Write"] if call.write else []), *granted]
    rights = ["acceptEdits", "--permission-prompts", "none"] if call.write else ["dontAsk"]
    confined = {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {"denyWrite": [str(call.stack), *([] if call.write else [str(call.workdir)])]},
    }
    return Launch(
        [
            *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config"),
            *(
                "--disable-slash-commands",
                "--json-schema",
                json.dumps(call.schema(False)),
                "--permission-mode",
                *rights,
            ),
            *(("--settings", json.dumps({"sandbox": confined})) if call.sandbox == "its own" else ()),
            *("--tools", ",".join(tools), *option("--allowedTools", ",".join(granted)), "--add-dir", str(call.stack)),
            *option("--model", call.model),
            *option("--effort", call.effort),
        ],
        {**_PATIENT, "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1"},  # or an `@word` in a goal would attach that file
    )


def describe(event: Json) -> Iterator[Entry]:
    for denied in event.get("permission_denials", ()):
        yield Entry("is denied", action(denied.get("tool_name"), denied.get("tool_input")))
    if event.get("subtype") == "api_retry" or event.get("is_error"):
        yield Entry("notes", str(event.get("result") or event.get("error") or event.get("errors")))
    message = event.get("message", {})
    content = message.get("content", ()) if isinstance(message, dict) else message
    for block in [{"text": content}] if isinstance(content, str) else content:
        if block.get("type") == "tool_use":
            yield Entry("does", action(block.get("name"), block.get("input")))
        elif block.get("type") == "tool_result":
            parts = block.get("content", "")
            yield Entry("gets", parts if isinstance(parts, str) else "".join(part.get("text", "") for part in parts))
        elif block.get("text"):
            yield Entry("says" if event.get("type") == "assistant" else "notes", block["text"])


def read(output: Output) -> Reply:
    events = output.events()
    result, limit = last(events, "result"), last(events, "rate_limit_event").get("rate_limit_info", {})
    models = list(result.get("modelUsage", {}).values())
    tokens_in = total(models, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    usage = Usage(tokens_in, total(models, "outputTokens"), result.get("total_cost_usd"))
    if result and not result.get("is_error"):  # `subtype` says "success" for a failure too
        checked = result.get("structured_output")
        return Reply(json.dumps(checked) if checked else result.get("result", ""), usage=usage)
    error = result.get("result") or "; ".join(result.get("errors", [])) or output.complaint
    if limit.get("status") == "rejected" and not limit.get("isUsingOverage"):
        return Reply(None, error, result.get("api_error_status") or 429, limit.get("resetsAt"), usage)
    return Reply(None, error, result.get("api_error_status"), usage=usage)


PROVIDER = Provider(
    "claude",
    "claude",
    launch,
    read,
    login=("auth", "login"),
    install_hint="Run `npm install -g @anthropic-ai/claude-code`.",
    login_hint="Run `claude auth login`.",
    status=("auth", "status"),
    logged_in=lambda output: json_object(output.stdout).get("loggedIn"),
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    takes_effort=True,
    reports_cost=True,
    caveat="its file tools refuse to write a few settings, such as .npmrc and .husky/",
    describe=describe,
    uses="your instructions, hooks and permission rules are on; MCP servers and skills are off",
    project_settings=(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"),
    home=lambda: (folder("CLAUDE_CONFIG_DIR", ".claude"), Path.home() / ".claude.json"),
    guarded=("settings.json", "hooks", "plugins", "skills", "agents", "commands", "CLAUDE.md"),
    has_sandbox=True,
)
