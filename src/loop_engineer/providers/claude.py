"""Claude Code."""

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, json_object, last, option, total


def launch(call: Call) -> Launch:
    granted = [*(["Bash"] if call.shell else []), *(["WebSearch", "WebFetch"] if call.web else [])]
    tools = ["Read", "Grep", "Glob", *(["Edit", "Write"] if call.write else []), *granted]
    rights = ["acceptEdits", "--permission-prompts", "none"] if call.write else ["dontAsk"]
    return Launch(
        [
            *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config"),
            *("--disable-slash-commands", "--settings", '{"disableAllHooks":true}', "--permission-mode", *rights),
            *("--tools", ",".join(tools), *option("--allowedTools", ",".join(granted)), "--add-dir", str(call.stack)),
            *option("--model", call.model),
            *option("--effort", call.effort),
        ]
    )


def read(output: Output) -> Reply:
    events = output.events()
    if not (result := last(events, "result")):
        return Reply(error=output.complaint)
    models = list(result.get("modelUsage", {}).values())
    tokens_in = total(models, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    usage = Usage(tokens_in, total(models, "outputTokens"), result.get("total_cost_usd"))
    if not result.get("is_error"):  # `subtype` says "success" for a failure too
        return Reply(result.get("result", ""), usage=usage)
    limit = last(events, "rate_limit_event").get("rate_limit_info", {})
    reset_at = limit.get("resetsAt") if limit.get("status") == "rejected" else None
    error = result.get("result") or "; ".join(result.get("errors", []))
    return Reply(None, error, result.get("api_error_status"), reset_at, usage)


PROVIDER = Provider(
    "claude",
    "claude",
    launch,
    read,
    login=("auth", "login"),
    login_hint="Run `claude auth login`.",
    status=("auth", "status"),
    logged_in=lambda output: json_object(output.stdout).get("loggedIn"),
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    takes_effort=True,
    reports_cost=True,
)
