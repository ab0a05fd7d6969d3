"""OpenCode."""

import json
import os
import time
from collections.abc import Iterator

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

_XDG = {"XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CONFIG_HOME": ".config"}


def launch(call: Call) -> Launch:
    """Its `plan` agent is not read-only. So `build` is denied what the step may not do, and granted no tool, since
    that would lift the user's own denials.
    """
    rights = {"edit": call.write, "bash": call.shell, "webfetch": call.web, "websearch": call.web}
    rights |= {"task": False, "skill": False, "question": False, "*_*": call.write}  # the last is every MCP tool
    outside = {f"{path.as_posix()}/*": "allow" for path in (call.stack, call.scratch.parent)}
    permission = {**{tool: "deny" for tool, has in rights.items() if not has}, "external_directory": outside}
    config: Json = json_object(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    agent = config.setdefault("agent", {}).setdefault("build", {})
    agent |= {"mode": "primary", "disable": False, "permission": {**agent.get("permission", {}), **permission}}
    args = ["run", "--format", "json", "--title", call.brief.stem, "--dir", str(call.workdir), "--agent", "build"]
    args += ["--auto", *option("-m", call.model), *option("--variant", call.effort)]  # an `ask` would end the call
    return Launch(args, {"OPENCODE_CONFIG_CONTENT": json.dumps(config)})


def describe(event: Json) -> Iterator[Entry]:
    part = event.get("part", {})
    if event.get("type") == "tool_use":
        state = part.get("state", {})
        yield Entry("does", action(part.get("tool"), state.get("input")))
        denied = "specified a rule" in state.get("error", "")
        yield Entry("is denied", "") if denied else Entry("gets", state.get("output") or state.get("error", ""))
    elif part.get("text"):
        yield Entry("says", part["text"])
    elif event.get("type") == "error":
        yield Entry("notes", json.dumps(event.get("error")))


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
    install_hint="Run `npm install -g opencode-ai`.",
    login_hint="Run `opencode auth login`.",
    key_variables=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY"),
    takes_effort=True,
    reports_cost=True,
    describe=describe,
    counts=lambda event: event.get("type") == "step_finish",
    uses="your instructions, plugins and `deny` rules are on, and `ask` counts as yes; "
    "MCP servers only for steps that write; skills are off",
    project_settings=("opencode.json", "opencode.jsonc", ".opencode"),
    home=lambda: (folder(variable, usual) / "opencode" for variable, usual in _XDG.items()),
    guarded=("opencode.json", "opencode.jsonc", "plugins", "plugin", "AGENTS.md"),
)
