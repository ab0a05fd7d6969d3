"""Antigravity's CLI, from its documentation."""

import json
import math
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
    json_object,
    option,
    settings_in,
    total,
)


def launch(call: Call) -> Launch:
    args = ["--add-dir", str(call.workdir), "--add-dir", str(call.stack), "--output-format", "json"]
    args += ["--print-timeout", f"{math.ceil(call.seconds / 60) + 1}m", *option("--model", call.model)]
    (schema := call.scratch / "schema.json").write_text(json.dumps(call.schema(False)), "utf-8")
    args += [
        "--json-schema",
        str(schema),
        *option("--effort", call.effort),
        *(["--mode", "accept-edits"] if call.write else []),
    ]
    # Headless, it denies these and then gives no answer. A `deny` of the user's beats an `allow`.
    if allowed := [*(["command(*)"] if call.shell else []), *(["read_url(*)"] if call.web else [])]:
        own = settings_in(Path.home() / ".gemini/antigravity-cli/settings.json")
        rules = own.get("permissions", {})
        own["permissions"] = {**rules, "allow": [*rules.get("allow", ()), *allowed]}
        (settings := call.scratch / "settings.json").write_text(json.dumps(own), "utf-8")
        args += ["--settings", str(settings)]
        # That flag is reported only once, so a writer does not rest on it where the user has denied nothing.
        args += ["--dangerously-skip-permissions"] if call.write and call.shell and not rules.get("deny") else []
    return Launch([*args, "-p", call.pointer])


def describe(event: Json) -> Iterator[Entry]:
    yield from (Entry("is denied", json.dumps(one)) for one in event.get("denied_actions") or ())
    yield Entry("says", str(event.get("response") or event.get("error") or ""))


def read(output: Output) -> Reply:
    result = json_object(output.stdout)
    counts = [result.get("usage") or {}]
    usage = Usage(total(counts, "input_tokens"), total(counts, "output_tokens"))
    # A timeout or a refused tool can still say SUCCESS, and exit 0.
    text = json.dumps(checked) if (checked := result.get("structured_output")) else result.get("response")
    if result.get("status") == "SUCCESS" and text and not result.get("finished_reason"):
        return Reply(text, usage=usage)
    denied = result.get("denied_actions") and "it was refused a tool that it needed"
    return Reply(
        error=str(result.get("error") or result.get("finished_reason") or denied or output.complaint), usage=usage
    )


PROVIDER = Provider(
    "antigravity",
    "agy",
    launch,
    read,
    install_hint="Get it from antigravity.google.",
    login_hint="Start `agy` once and sign in.",
    status=("models",),
    logged_in=lambda output: output.code == 0 or None,  # a failure proves nothing
    key_variables=("GEMINI_API_KEY",),
    streams=False,
    takes_effort=True,
    describe=describe,
    uses="your instructions, hooks, `deny` rules, MCP servers and skills are on",
    project_settings=(".agents",),
    home=lambda: (Path.home() / ".gemini",),
    guarded=("config", "antigravity-cli/settings.json"),
    caveat="it has no read-only mode, so only the snapshots guard against a reviewer's edits",
)
