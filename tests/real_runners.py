"""What a `Project` needs in order to run a real test runner."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

RUNNERS = Path(__file__).with_name("runners")  # `make test-slow` installs its package.json
NODE_MODULES = RUNNERS / "node_modules"
_PACKAGES = {"jest", "vitest", "mocha", "pnpm", "yarn", "prettier"}


def equip(project, *programs):
    """For example `equip(project, "jest", "npm", "make")`. A missing program skips the test, and in CI fails it.

    Jest, Vitest and Mocha are put on PATH, and `node_modules` above the project, where Node finds it from any folder
    of the test. They are shared between tests, so nothing may write there.
    """
    env = project.env
    for name in programs:
        if name in _PACKAGES:
            env["PATH"] = f"{NODE_MODULES / '.bin'}{os.pathsep}{env['PATH']}"
        found = shutil.which(name, path=str(NODE_MODULES / ".bin") if name in _PACKAGES else env["PATH"])
        if not found or (name in _PACKAGES and not shutil.which("node")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        if name in _PACKAGES and not (link := project.root.parent / "node_modules").exists():
            link.mkdir()
            for package in NODE_MODULES.iterdir():
                (link / package.name).symlink_to(package)
        if name == "go":  # the standard library takes long to build, so the cache is kept
            env |= {"GOCACHE": str(RUNNERS / ".cache/go"), "GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
        if name == "cargo":  # the toolchain's own programs need no RUSTUP_HOME
            env["PATH"] = f"{_rust_programs()}{os.pathsep}{env['PATH']}"
            env |= {"CARGO_HOME": str(project.home / ".cargo"), "CARGO_NET_OFFLINE": "true"}
    env |= {"npm_config_update_notifier": "false", "npm_config_offline": "true"}
    return project


@cache
def _rust_programs():
    done = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, timeout=60, check=True)
    return Path(done.stdout.strip()) / "bin"
