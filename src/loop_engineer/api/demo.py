"""The demo's loop, on a sample project, with a script as its provider."""

import os
import tempfile
from pathlib import Path

from loop_engineer.base import process
from loop_engineer.config import Loaded
from loop_engineer.engine.settings import Check, Settings
from loop_engineer.providers import own
from loop_engineer.request import Request
from loop_engineer.runner import demo
from loop_engineer.runner.models import ROLE_KEYS, Models, Spec
from loop_engineer.runner.options import Ready, resolve


def prepare() -> Ready:
    root = Path(tempfile.mkdtemp(prefix="loop-engineer-demo-")).resolve()
    demo.write_project(root)
    python, *args = process.own_command(demo.__name__)
    os.environ["PATH"] = f"{Path(python).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    script = own.provider("a script", [python, *args], root)._replace(caveat="")
    settings = Settings(demo.GOAL, "patch", "auto", checks=(Check(f"{Path(python).name} -m unittest"),), notify=False)
    request = Request(loop_id="demo", in_place=True)
    options = resolve(request, root, Loaded(), Models(dict.fromkeys(ROLE_KEYS, Spec(script))))
    return Ready(root, settings, request, options, worktree=False, warnings=[])
