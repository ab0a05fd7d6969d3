"""Tell a check that a host's sandbox stopped from one that found a fault."""

from loop_engineer.engine.events import Warned
from loop_engineer.hosts.catalog import Sandbox
from loop_engineer.store.journal import opened
from loop_engineer.store.paths import Folder
from loop_engineer.views import markdown


def notice(folder: Folder, sandbox: Sandbox) -> str | None:
    """The advice, once: when a failed check first shows a sign of the sandbox. It goes into the report too."""
    with opened(folder) as journal:
        state = journal.state
        if sandbox.advice in state.warnings:
            return None
        runs = [run for _, gate in state.gates[-2:] for run in gate.runs if run.status != "passed"]
        logs = (path.read_bytes() for run in runs if (path := folder.path / run.log).is_file())
        if not any(sign.encode() in log for log in logs for sign in sandbox.signs):
            return None
        journal.record(Warned(sandbox.advice))
        markdown.publish(folder, state)
    return sandbox.advice
