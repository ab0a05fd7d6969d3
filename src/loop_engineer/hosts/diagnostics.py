"""Judge what is installed: our files, the copies of the skill, the recorded program and the user's consent."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from loop_engineer.base import process
from loop_engineer.hosts import catalog, install, placement, shared_files
from loop_engineer.hosts.catalog import Host
from loop_engineer.hosts.editing import Editor
from loop_engineer.hosts.manifest import Install, Manifest, Scope
from loop_engineer.hosts.render import PROGRAM

State = Literal["ok", "warn", "fail"]  # a loop still runs with a `warn`
ScopedManifest = tuple[Scope, Manifest]
ANSWER_SECONDS = 20
_NAMED_FILES = 3
_FAULTS: dict[str, tuple[State, str, str]] = {
    "missing": ("fail", "Missing", "Run `{install} --update`."),
    "stale": ("fail", "From another version", "Run `{install} --update`."),
    "edited": ("warn", "Edited, so updates pass it by", "For ours, run `{install} --update --force`, which backs up."),
    "foreign": ("fail", "Not ours", "Run `{install} --update --force`, which backs it up and replaces it."),
}


class Diagnostic(Struct, frozen=True):
    subject: str
    state: State
    text: str
    fix: str | None = field(default=None, name="mend")


def of_host(host: Host, books: Sequence[ScopedManifest]) -> Iterator[Diagnostic]:
    for scope, book in books:
        if installs := [one for one in book.installs if one.owner.host == host.name]:
            yield from _files(host, scope, book)
        for one in installs:
            if how := install.consent_due(scope, one):
                yield Diagnostic(host.name, "warn", "Its stop hook is not switched on.", how)
    yield from _copies(host, books)


def of_program(books: Sequence[ScopedManifest]) -> Iterator[Diagnostic]:
    """Hooks call it by the recorded path, whatever PATH is. The skill and a project's hooks call it by name."""
    installs: list[Install] = [one for _, book in books for one in book.installs]
    bare = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PATH": os.defpath}
    for program in sorted({one.program for one in installs if one.program}):
        if _succeeds([program, "--version"], bare):
            yield Diagnostic("program", "ok", f"{program} runs with a bare PATH.")
        else:
            cause = "does not run with a bare PATH" if os.path.exists(program) else "is gone"
            yield Diagnostic(
                "program", "fail", f"Hooks call {program}, which {cause}.", f"Run `{PROGRAM} install --update`."
            )
    if not installs or os.name == "nt":
        return
    shell = os.environ.get("SHELL") or "/bin/sh"
    if _succeeds([shell, "-l", "-c", f"{PROGRAM} --version"], bare):
        yield Diagnostic("program", "ok", f"A login shell finds {PROGRAM}.")
        return
    folder = shlex.quote(str(Path(install.own_program()).parent))
    yield Diagnostic(
        "program",
        "warn" if all(one.program for one in installs) else "fail",  # a user's skill holds the path as a fallback
        f"A login shell ({shell}) does not find {PROGRAM}, so nor will Codex, Hermes or a host started from an icon.",
        f'Add to its login profile, such as ~/.profile or ~/.zprofile: export PATH={folder}:"$PATH"',
    )


def _files(host: Host, scope: Scope, book: Manifest) -> Iterator[Diagnostic]:
    layout = install.planned(scope, book, book.installs, {one.owner for one in book.installs})
    editor, recorded = Editor(scope, book, dry_run=True), {record.slot: record.sha256 for record in book.records}
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    for slot, wanted in layout.wanted.items():
        if any(owner.host == host.name for owner in wanted.owners):
            try:
                paths[editor.standing(slot, recorded.get(slot), wanted.piece.text)][slot.path] = None
            except shared_files.Unfit as unfit:
                state: State = "fail" if slot.kind == "file" else "warn"
                paths["unfit"][slot.path] = None
                yield Diagnostic(host.name, state, f"{slot.path} {unfit}.", install.by_hand(slot, wanted.piece.text))
    if set(paths) <= {"current"}:
        place = "for this user" if scope.user else "in this project"
        yield Diagnostic(host.name, "ok", f"Installed {place}: {len(paths['current'])} files, all current.")
    command = f"{PROGRAM} install{'' if scope.user else ' --project'}"
    for standing, (state, label, fix) in _FAULTS.items():
        if names := list(paths[standing]):
            more = f" and {len(names) - _NAMED_FILES} more" if len(names) > _NAMED_FILES else ""
            text = f"{label}: {', '.join(names[:_NAMED_FILES])}{more}."
            yield Diagnostic(host.name, state, text, fix.format(install=command))


def _copies(host: Host, books: Sequence[ScopedManifest]) -> Iterator[Diagnostic]:
    """Ours all have one body, so it does no harm which of them a host picks, if it picks one."""
    seen = placement.seen(host, books[0][0].project)
    ours = {placement.real(scope.path(record.slot.path)) for scope, book in books for record in book.records}
    others = [path for path in seen if path not in ours]
    if len(seen) > 1 and host.skills.one_copy:
        text = f"It sees the skill {len(seen)} times, and so loads none: {', '.join(map(str, seen))}."
        yield Diagnostic(
            host.name, "fail", text, "Remove all but one, with `loop-engineer uninstall` where it is ours."
        )
    elif others and host.skills.one_copy:
        text = f"The only skill of our name that it sees is not ours: {others[0]}."
        yield Diagnostic(host.name, "fail", text, f"Remove that folder, then run `{PROGRAM} install --{host.name}`.")
    elif others and len(seen) > 1:
        text = f"It may load a skill of our name that we did not install: {', '.join(map(str, others))}."
        yield Diagnostic(host.name, "warn", text, "Remove that folder.")


def installed(books: Sequence[ScopedManifest]) -> list[Host]:
    names = {one.owner.host for _, book in books for one in book.installs}
    return [host for host in catalog.hosts() if host.name in names]


def _succeeds(argv: list[str], env: dict[str, str]) -> bool:
    with suppress(OSError):
        quiet = process.DEVNULL
        return process.run(argv, Path.cwd(), env, stdout=quiet, stderr=quiet, timeout=ANSWER_SECONDS).code == 0
    return False
