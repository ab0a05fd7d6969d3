"""The committed Claude Code marketplace is what the templates give."""

import os
from pathlib import Path

import build_plugin

TOP = Path(__file__).parent.parent
MEND = "The marketplace is stale. Run `make plugin`."


def contents(top):
    paths = [*top.glob(".claude-plugin/*"), *top.glob("plugin/*/*"), *top.glob("plugin/skills/*/*")]
    return {
        path.relative_to(top): os.readlink(path) if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))
        for path in paths
        if ".venv" not in path.parts and (path.is_symlink() or path.is_file())
    }


def test_the_marketplace_is_current(tmp_path):
    build_plugin.write(tmp_path)
    assert len(contents(tmp_path)) == 20
    assert contents(TOP) == contents(tmp_path), MEND
    assert all((TOP / name).exists() for name in build_plugin.LINKS)
