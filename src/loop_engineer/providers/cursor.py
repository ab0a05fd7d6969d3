"""Cursor's CLI, from its documentation."""

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, json_object, last, option, total


def launch(call: Call) -> Launch:
    rights = ["--mode", "ask"] if not call.write else ["--force"] if call.shell else []
    args = ["-p", "--trust", *rights, "--output-format", "stream-json", "--workspace", str(call.workdir)]
    return Launch([*args, *option("--model", call.model), call.pointer])


def read(output: Output) -> Reply:
    events = output.events()
    result = last(events, "result")
    if not result or result.get("is_error"):
        return Reply(error=result.get("result") or output.complaint)
    # `result` runs all of the agent's messages together, so take the last one from the stream.
    parts = last(events, "assistant").get("message", {}).get("content", [])
    text = "".join(part.get("text", "") for part in parts) or result.get("result", "")
    counts = [result.get("usage", {})]
    tokens_in = total(counts, "inputTokens", "cacheReadTokens", "cacheWriteTokens")
    return Reply(text, usage=Usage(tokens_in, total(counts, "outputTokens")))


def logged_in(output: Output) -> bool | None:
    return (
        False if "Not logged in" in output.stdout + output.stderr else json_object(output.stdout).get("isAuthenticated")
    )


PROVIDER = Provider(
    "cursor",
    "cursor-agent",  # its other name, `agent`, could be anyone's program
    launch,
    read,
    login=("login",),
    login_hint="Run `cursor-agent login`.",
    status=("status", "--format", "json"),
    logged_in=logged_in,
    key_variables=("CURSOR_API_KEY",),
)
