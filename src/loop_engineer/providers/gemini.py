"""Gemini CLI."""

import tomli_w

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, last, option, total

_NO_LOGIN = 41
_STATUS_OF_EXIT = {_NO_LOGIN: 401, 401 % 256: 401, 429 % 256: 429}


def launch(call: Call) -> Launch:
    args = ["--skip-trust", "-e", "none", "-o", "stream-json", "--include-directories", str(call.stack)]
    args += option("-m", call.model)
    if call.write and call.shell:
        return Launch([*args, "--approval-mode", "yolo"])
    # Neither `plan` nor `default` is read-only without a terminal; a policy is.
    allowed = ["read_file", "glob", "grep_search", "list_directory"]
    allowed += ["google_web_search", "web_fetch"] if call.web else []
    allowed += ["write_file", "replace"] if call.write else []
    allowed += ["run_shell_command"] if call.shell else []
    rules = [
        {"toolName": "*", "decision": "deny", "priority": 990},
        {"toolName": allowed, "decision": "allow", "priority": 995},
    ]
    policy = call.scratch / "policy.toml"
    policy.write_text(tomli_w.dumps({"rule": rules}), "utf-8")
    return Launch([*args, "--approval-mode", "default", "--policy", str(policy)])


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
    login_hint="Start `gemini` once and sign in.",
    key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    caveat="without a terminal it refuses to write build files such as package.json and pyproject.toml",
)
