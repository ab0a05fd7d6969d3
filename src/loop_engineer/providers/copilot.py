"""GitHub Copilot CLI."""

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, last, option, total

_USAGE = "usage.json"


def launch(call: Call) -> Launch:
    args = ["-C", str(call.workdir), "--add-dir", str(call.stack), "--no-ask-user", "--output-format", "json"]
    args += ["--usage-output-file", str(call.scratch / _USAGE), "--allow-all-tools"]
    args += [*option("--model", call.model), *option("--reasoning-effort", call.effort)]
    args += ["--allow-all-urls"] if call.web else []
    if call.write and call.shell:
        return Launch([*args, "--excluded-tools=task,skill"])
    # Denying `write` would leave the shell free to write; only a list of tools is read-only.
    tools = ["view", "grep", "glob", *(["web_fetch", "web_search"] if call.web else [])]
    tools += [*(["create", "edit", "apply_patch"] if call.write else []), *(["bash"] if call.shell else [])]
    return Launch([*args, f"--available-tools={','.join(tools)}"])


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
    login_hint="Run `copilot login`.",
    key_variables=("COPILOT_PROVIDER_API_KEY",),
    takes_effort=True,
)
