"""Hermes Agent."""

import re

from loop_engineer.engine.types import Usage
from loop_engineer.providers.base import (
    Call,
    Launch,
    Output,
    Provider,
    Reply,
    folder,
    option,
    total,
)

_USAGE = "usage.json"


def launch(call: Call) -> Launch:
    # No toolset only reads, so a reader may write in an empty folder and nowhere else.
    (nowhere := call.scratch / "nowhere").mkdir()
    toolsets = ["file", *(["terminal"] if call.shell else []), *(["web"] if call.web else [])]
    args = [f"--oneshot={call.pointer}", "-t", ",".join(toolsets), "--usage-file", str(call.scratch / _USAGE)]
    env = {"HERMES_WRITE_SAFE_ROOT": str(call.workdir if call.write else nowhere), "HERMES_VERIFY_ON_STOP": "0"}
    return Launch([*args, *option("-m", call.model)], env)


def read(output: Output) -> Reply:
    """It exits 0 on a failure too; only its usage file tells."""
    facts = output.file(_USAGE)
    cost = facts.get("estimated_cost_usd") if facts.get("cost_status", "unknown") != "unknown" else None
    tokens_in = total([facts], "input_tokens", "cache_read_tokens", "cache_write_tokens")
    usage = Usage(tokens_in, total([facts], "output_tokens"), cost)
    if facts.get("completed") is True and (output.stdout or output.code is not None):
        return Reply(output.stdout.split("⚠️ File-mutation verifier:")[0], usage=usage)
    if facts.get("failed"):
        return Reply(error=facts.get("failure") or output.stdout.strip()[-1000:] or output.complaint, usage=usage)
    return Reply(error="it stopped before it had finished" if facts else output.complaint, usage=usage)


PROVIDER = Provider(
    "hermes",
    "hermes",
    launch,
    read,
    install_hint="Run `pip install hermes-agent`.",
    login_hint="Run `hermes model`.",
    status=("status",),
    logged_in=lambda output: False if re.search(r"Model:\s+\(not set\)", output.stdout) else None,
    key_variables=("OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"),
    reports_cost=True,
    streams=False,
    caveat="it prints nothing until it ends, so a transcript holds only its answer",
    uses="your instructions, hooks and `approvals.deny` rules are on; MCP servers and skills are off",
    home=lambda: (folder("HERMES_HOME", ".hermes"),),
    guarded=("config.yaml", "hooks", "plugins"),
)
