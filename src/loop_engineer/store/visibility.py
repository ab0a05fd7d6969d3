"""Keep `loop-stack/` out of the way of git and of linters.

Git ignores a live loop, so no `stash -u`, `add -A` or `clean -fd` reaches it. Of an ended loop it sees a few files,
which can be committed. The journal is among them, so a copy of it stays in `.store/`.
"""

import shutil
from pathlib import Path

from loop_engineer.base import files
from loop_engineer.store.paths import JOURNAL, STACK, Folder, runtime, shared

# Prettier reads no nested .gitignore. It skips a file without a pragma, if that file's parser knows pragmas.
_PRETTIER = '{ "requirePragma": true, "overrides": [{ "files": "*", "options": { "parser": "markdown" } }] }\n'
_LINTERS = {".prettierrc": _PRETTIER, ".markdownlint.json": '{ "default": false }\n'}
_ENDED = (JOURNAL, "REPORT.md", "EVIDENCE.md", "report.json", "PLAN.md", "RESEARCH.md")


def scaffold(folder: Folder) -> None:
    scaffold_stack(folder.root)
    hide(folder)


def scaffold_stack(root: Path) -> None:
    stack = root / STACK
    for name, text in {".gitignore": "/.*\n!/.global/\n.store/\n", **_LINTERS}.items():
        if not (stack / name).exists():
            files.write(stack / name, text)
    runtime(root).mkdir(parents=True, exist_ok=True)
    _ignore(shared(root), ("MEMORY.md", "TOOLS.md"))


def hide(folder: Folder) -> None:
    _ignore(folder.path, ())


def show(folder: Folder) -> None:
    """For an ended loop, once its files are written."""
    newest = folder.journal
    for copy in {folder.path / JOURNAL, folder.store / JOURNAL} - {newest}:
        if copy.parent.is_dir() and not (copy.exists() and copy.stat().st_size == newest.stat().st_size):
            files.write(copy, newest.read_bytes())
            shutil.copystat(newest, copy)
    _ignore(folder.path, _ENDED)


def is_put_aside(folder: Folder) -> bool:
    """Git took an ended loop's visible files. To write them again would make `git stash pop` fail."""
    rules = folder.path / ".gitignore"
    return not (folder.path / JOURNAL).exists() and rules.exists() and rules.read_text("utf-8") == _rules(_ENDED)


def _ignore(folder: Path, but: tuple[str, ...]) -> None:
    rules = folder / ".gitignore"
    if not rules.exists() or rules.read_text("utf-8") != _rules(but):
        if but:  # a clone has only what git sees
            files.write(folder / ".prettierrc", _PRETTIER)
        files.write(rules, _rules(but))


def _rules(but: tuple[str, ...]) -> str:
    seen = "".join(f"!/{name}\n" for name in (*but, ".prettierrc") if but)
    return (
        f"*\n{seen}# Gemini CLI reads no ignored file. It drops the next line's first space, and git does not.\n !**\n"
    )
