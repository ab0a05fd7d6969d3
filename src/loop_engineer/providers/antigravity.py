"""Antigravity's CLI, from its documentation."""

import math

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import Call, Launch, Output, Provider, Reply, json_object, option, total


def launch(call: Call) -> Launch:
    args = ["--add-dir", str(call.workdir), "--add-dir", str(call.stack), "--output-format", "json"]
    args += ["--print-timeout", f"{math.ceil(call.seconds / 60) + 1}m", *option("--model", call.model)]
    if call.write:
        args += ["--mode", "accept-edits", *(["--dangerously-skip-permissions"] if call.shell else [])]
    return Launch([*args, "-p", call.pointer])


def read(output: Output) -> Reply:
    result = json_object(output.stdout)
    counts = [result.get("usage") or {}]
    usage = Usage(total(counts, "input_tokens"), total(counts, "output_tokens"))
    # A timeout or a refused tool can still say SUCCESS, and exit 0.
    if result.get("status") == "SUCCESS" and result.get("response") and not result.get("finished_reason"):
        return Reply(result["response"], usage=usage)
    denied = result.get("denied_actions") and "it was refused a tool that it needed"
    return Reply(
        error=str(result.get("error") or result.get("finished_reason") or denied or output.complaint), usage=usage
    )


PROVIDER = Provider(
    "antigravity",
    "agy",
    launch,
    read,
    login_hint="Start `agy` once and sign in.",
    status=("models",),
    logged_in=lambda output: output.code == 0 or None,  # a failure proves nothing
    key_variables=("GEMINI_API_KEY",),
    streams=False,
    caveat="it has no read-only mode, so only the snapshots guard against a reviewer's edits",
)
