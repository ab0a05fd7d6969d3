"""OpenCode."""

import json
import os
import time

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Json, Launch, Output, Provider, Reply, json_object, last, option, total

_AGENT = "loop-engineer-step"


def launch(call: Call) -> Launch:
    """Its own `plan` agent is not read-only, so each call brings an agent with just the step's rights."""
    allowed = ["read", "glob", "grep", *(["webfetch", "websearch"] if call.web else [])]
    allowed += [*(["edit"] if call.write else []), *(["bash"] if call.shell else [])]
    outside = {"*": "deny", f"{call.stack.as_posix()}/*": "allow"}
    permission = {"*": "deny", **dict.fromkeys(allowed, "allow"), "external_directory": outside}
    config: Json = json_object(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    config.setdefault("agent", {})[_AGENT] = {"mode": "primary", "permission": permission}
    args = ["run", "--format", "json", "--title", call.brief.stem, "--dir", str(call.workdir), "--agent", _AGENT]
    args += [*option("-m", call.model), *option("--variant", call.effort)]
    return Launch(args, {"OPENCODE_CONFIG_CONTENT": json.dumps(config)})


def read(output: Output) -> Reply:
    events = output.events()
    steps = [event.get("part", {}) for event in events if event.get("type") == "step_finish"]
    tokens = [step.get("tokens", {}) for step in steps]
    tokens_in = total([*tokens, *(row.get("cache", {}) for row in tokens)], "input", "read", "write")
    cost = sum(step.get("cost", 0) for step in steps) or None  # it prints 0 for a model whose price it does not know
    usage = Usage(tokens_in, total(tokens, "output", "reasoning"), cost)
    if steps and steps[-1].get("reason") == "stop" and not output.code:
        return Reply(last(events, "text").get("part", {}).get("text", ""), usage=usage)
    failure = last(events, "error").get("error", {}).get("data", {})
    pause = str(failure.get("responseHeaders", {}).get("retry-after", ""))
    reset_at = time.time() + int(pause) if pause.isdecimal() else None
    return Reply(None, failure.get("message") or output.complaint, failure.get("statusCode"), reset_at, usage)


PROVIDER = Provider(
    "opencode",
    "opencode",
    launch,
    read,
    login_hint="Run `opencode auth login`.",
    key_variables=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY"),
    takes_effort=True,
    reports_cost=True,
)
