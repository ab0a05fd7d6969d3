"""Gemini CLI."""

import os
from collections.abc import Iterator
from pathlib import Path

import tomli_w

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

_NO_LOGIN = 41
_STATUS_OF_EXIT = {_NO_LOGIN: 401, 401 % 256: 401, 429 % 256: 429}


def launch(call: Call) -> Launch:
    """It would replace each `@word` on standard input with a file, so it is told where the brief is."""
    args = ["--skip-trust", "-o", "stream-json", "--include-directories", str(call.stack), *option("-m", call.model)]
    args += ["--sandbox"] if call.sandbox == "its own" else []
    args += ["-p", call.pointer]
    trust = settings_in(_home() / "trustedFolders.json")
    trusted = (
        os.path.dirname(path) if how == "TRUST_PARENT" else path for path, how in trust.items() if how != "DO_NOT_TRUST"
    )
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "true"} if holds(trusted, call.checkout) else {}  # for the project's settings
    if call.write and call.shell:
        return Launch([*args, "--approval-mode", "yolo"], env, stdin=False)
    # Neither `plan` nor `default` is read-only without a terminal; a policy is. What it allows, any rule of the user's
    # outranks; what it withholds, none does.
    rights = {
        ("read_file", "glob", "grep_search", "list_directory"): True,
        ("google_web_search", "web_fetch"): call.web,
        ("write_file", "replace"): call.write,
        ("run_shell_command",): call.shell,
        ("enter_plan_mode", "exit_plan_mode"): False,
    }
    rules = [
        {"toolName": "*", "decision": "deny", "priority": 0},
        {"toolName": "*", "mcpName": "*", "decision": "deny", "priority": 999},
        *(
            {
                "toolName": tools,
                "decision": "allow" if has else "deny",
                "priority": 1 if has else 999,
                "allowRedirection": True,
            }
            for tools, has in rights.items()
        ),
    ]
    policy = call.scratch / "policy.toml"
    policy.write_text(tomli_w.dumps({"rule": rules}), "utf-8")
    named = settings_in(_home() / "settings.json").get("policyPaths") or [
        str(_home() / "policies")
    ]  # the flag replaces them
    policies = (word for path in (policy, *named) for word in ("--policy", str(path)))
    mode = "yolo" if call.shell else "default"  # the latter refuses a command that holds `$(...)`
    return Launch([*args, "--approval-mode", mode, *policies], env, stdin=False)


def _home() -> Path:
    return folder("GEMINI_CLI_HOME", "") / ".gemini"


def describe(event: Json) -> Iterator[Entry]:
    error = event.get("error", {})
    if event.get("type") == "tool_use":
        yield Entry("does", action(event.get("tool_name"), event.get("parameters")))
    elif event.get("type") == "tool_result":
        denied = error.get("type") == "policy_violation"
        yield Entry("is denied", "") if denied else Entry("gets", event.get("output") or error.get("message", ""))
    elif event.get("role") == "assistant":
        yield Entry("says", event.get("content", ""))
    elif message := event.get("message") or error.get("message"):
        yield Entry("notes", message)


def read(output: Output) -> Reply:
    events = output.events()
    result = last(events, "result")
    counts = [result.get("stats", {})]
    usage = Usage(total(counts, "input_tokens"), total(counts, "output_tokens"))
    if result.get("status") != "success":
        error = result.get("error", {}).get("message") or output.complaint
        return Reply(None, error, _STATUS_OF_EXIT.get(output.code or 0), usage=usage)
    pieces: list[str] = []
    for event in events:  # the last message is what follows the last tool
        if event.get("type") in ("tool_use", "tool_result"):
            pieces = []
        elif (event.get("type"), event.get("role")) == ("message", "assistant"):
            pieces.append(event.get("content", ""))
    return Reply("".join(pieces), usage=usage)


PROVIDER = Provider(
    "gemini",
    "gemini",
    launch,
    read,
    install_hint="Run `npm install -g @google/gemini-cli`.",
    login_hint="Start `gemini` once and sign in.",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    caveat="its file tools refuse to write build files such as package.json, and to read .env",
    describe=describe,
    uses="your instructions, hooks, policies and extensions are on; MCP servers and skills only for steps that write",
    project_settings=(".gemini",),
    home=lambda: (_home(),),
    guarded=("settings.json", "policies", "extensions", "commands", "GEMINI.md"),
    has_sandbox=True,
)
