"""`demo`: a whole loop with no account and no model."""

import os
import sys
import tempfile
from pathlib import Path

import click

from loop_engineer.base import process
from loop_engineer.cli import watching
from loop_engineer.config import Config
from loop_engineer.core import loop
from loop_engineer.engine.settings import Check, Settings
from loop_engineer.providers.base import Launch, Provider, Reply
from loop_engineer.runner import demo
from loop_engineer.runner.models import ROLE_KEYS, Models, Spec
from loop_engineer.runner.options import Flags, resolve

_PYTHON, *_ARGS = process.own_command(demo.__name__)
_SCRIPTED = Provider(
    "a script",
    _PYTHON,
    lambda call: Launch(_ARGS),
    lambda output: Reply(output.stdout) if output.code == 0 else Reply(error=output.complaint),
)


@click.command("demo")
@click.pass_context
def command(context: click.Context) -> None:
    """Watch the gate catch a scripted agent that skips a failing test. Needs no account."""
    root = Path(tempfile.mkdtemp(prefix="loop-engineer-demo-")).resolve()
    demo.write_project(root)
    print(f"A sample project with one failing test is in {root}.")
    print(
        "A scripted agent, not a model, will first skip that test and say that all is well. The gate is real.\n",
        flush=True,
    )
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    check = Check(f"{Path(sys.executable).name} -m unittest")
    folder = loop.create(root, Settings(demo.GOAL, "patch", "lean", checks=(check,), notify=False), "demo")
    models = Models(dict.fromkeys(ROLE_KEYS, Spec(_SCRIPTED)))
    code = watching.drive(folder, resolve(Flags(in_place=True), Config(), models))
    print(f"\n{loop.diff(folder).decode()}")
    print(f"Outcome: {loop.end(folder).outcome}. The report: {folder.path / 'REPORT.md'}")
    context.exit(code)
