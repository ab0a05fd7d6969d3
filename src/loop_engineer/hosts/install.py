"""Install into hosts and uninstall from them: bring the disk and the manifest in line with what is wanted."""

import json
import os
import sys
import sysconfig
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from loop_engineer.base.errors import UserError
from loop_engineer.hosts import catalog, host_config, manifest, placement, shared_files
from loop_engineer.hosts.editing import Editor, is_our_hook
from loop_engineer.hosts.manifest import Install, Manifest, Owner, Record, Scope, Slot, digest
from loop_engineer.hosts.placement import Layout, Wanted, lay_out
from loop_engineer.hosts.render import PROGRAM, fill, needs_allow

Action = Literal["added", "updated", "unchanged", "removed", "kept", "skipped"]


class Change(Struct, frozen=True):
    hosts: tuple[str, ...]
    path: str
    action: Action
    note: str | None = None


class Options(NamedTuple):
    dry_run: bool = False
    force: bool = False
    update: bool = False
    no_hooks: bool = False
    allow: bool = False


class Done(NamedTuple):
    installs: list[Install]  # that were made, or removed
    changes: list[Change]


def install(scope: Scope, names: Sequence[str], options: Options) -> Done:
    book = _open(scope)
    before = {one.owner: one for one in book.installs}
    owners = [Owner(name, catalog.host(name).folder.as_posix() if scope.user else "") for name in names]
    program = own_program() if scope.user else None
    installs = []
    for owner in dict.fromkeys([*owners, *(before if options.update else ())]):
        old = before.get(owner, Install(owner, program, hooks=True, allow=False))
        hooks = not options.no_hooks and (old.hooks or not options.update)
        installs.append(Install(owner, program, hooks, options.allow or old.allow))
    book.installs = list((before | {one.owner: one for one in installs}).values())
    return Done(installs, _settle(scope, book, {one.owner for one in installs}, options))


def uninstall(scope: Scope, names: Sequence[str], options: Options) -> Done:
    book = _open(scope)
    gone = [one for one in book.installs if one.owner.host in names]
    return Done(gone, _settle(scope, book, {one.owner for one in gone}, options, remove=True))


def own_program() -> str:
    """As it was called, with links unresolved: a link on PATH outlives the environment behind it."""
    name = PROGRAM + (".exe" if os.name == "nt" else "")
    places = (Path(os.path.abspath(sys.argv[0])).parent / name, Path(sysconfig.get_path("scripts"), name))
    return next((path for path in places if path.is_file()), places[-1]).as_posix()


def planned(scope: Scope, book: Manifest, installs: Sequence[Install], owners: Collection[Owner]) -> Layout:
    """What `installs` want, given that all that belongs to `owners` alone is up for removal."""
    editor = Editor(scope, book, dry_run=True)
    for record in book.records:
        if all(owner in owners for owner in record.owners) and record.slot.kind != "entry":
            with suppress(shared_files.Unfit):
                if editor.standing(record.slot, record.sha256, None) == "stale":
                    editor.drop(record.slot)
    return lay_out(scope, installs, editor.would_remove())


def _open(scope: Scope) -> Manifest:
    if not scope.user and placement.real(scope.project) == placement.real(Path.home()):
        raise UserError("Your home folder cannot be a project. Go to the project's folder, or leave --project out.")
    return manifest.load(scope)


def _settle(scope: Scope, book: Manifest, named: set[Owner], options: Options, remove: bool = False) -> list[Change]:
    owners = named | _neighbours(scope, book, named)
    staying = [one for one in book.installs if not (remove and one.owner in named)]
    layout = planned(scope, book, [one for one in staying if one.owner in owners], owners)
    editor = Editor(scope, book, options.dry_run)
    records = {record.slot: record for record in book.records}
    unwanted = [slot for slot in reversed(records) if slot not in layout.wanted and owners & {*records[slot].owners}]
    changes = [
        Change((one.owner.host,), scope.name(one.path), "skipped", f"Not written: {one.why}.")
        for one in layout.left_out
    ]
    try:
        for slot in (*unwanted, *layout.wanted):
            old, wanted = records.get(slot), layout.wanted.get(slot)
            concerned = wanted.owners if wanted else records[slot].owners
            others = [owner for owner in (old.owners if old else ()) if owner not in owners]
            sha256 = old.sha256 if old else None
            if wanted or not others:
                force = options.force and not named.isdisjoint(concerned)
                action, note, sha256 = _edit(editor, slot, sha256, wanted, force)
                changes.append(Change(tuple(owner.host for owner in concerned), slot.path, action, note))
            if sha256:
                holders = sorted({*others, *(wanted.owners if wanted else ())}, key=lambda one: (one.host, one.home))
                records[slot] = Record(slot, sha256, tuple(holders))
            else:
                records.pop(slot, None)
        book.installs = staying
    finally:  # after a failed write too, so that what was written can be removed
        if not options.dry_run:
            book.records = list(records.values())
            _close(editor)
    return changes


def _neighbours(scope: Scope, book: Manifest, named: set[Owner]) -> set[Owner]:
    """Installed hosts that bear only one copy of the skill, and see a place where a named host puts its own."""
    places = {
        placement.real(host.place(file.user if scope.user else file.project, scope.project))
        for host in (catalog.host(owner.host) for owner in named)
        for file in host.files
        if file.part == "skill"
    }
    strict = {one.owner: host for one in book.installs if (host := catalog.host(one.owner.host)).skills.one_copy}
    return {
        owner for owner, host in strict.items() if owner not in named and places & placement.places(host, scope.project)
    }


def _edit(
    editor: Editor, slot: Slot, recorded: str | None, wanted: Wanted | None, force: bool
) -> tuple[Action, str | None, str | None]:
    """What was done, what to tell the user, and the hash to record if the piece is still ours."""
    text, note = wanted.piece.text if wanted else None, None
    try:
        standing = editor.standing(slot, recorded, text)
        if standing in ("edited", "foreign"):
            if not force:
                cause = "You have edited it." if standing == "edited" else "It is not ours."
                fix = "--force replaces it, after a backup." if wanted else "Remove it yourself if it is not needed."
                return "kept", f"{cause} {fix}", recorded if wanted else None
            note = f"Backed up as {editor.back_up(slot).name}."
        if not wanted:
            if standing != "missing":
                editor.drop(slot)
            return "removed", note, None
        if standing == "current":  # a permission that the user had before we came stays theirs
            return "unchanged", None, None if slot.rule and not recorded else digest(wanted.piece.text)
        editor.put(slot, wanted.piece)
        return "added" if standing == "missing" else "updated", note, digest(wanted.piece.text)
    except shared_files.Unfit as unfit:
        return "kept", f"It {unfit}. {by_hand(slot, text)}", recorded if wanted else None
    except OSError as error:
        if slot.kind == "file":
            raise
        return "kept", f"It cannot be written ({error.strerror}). {by_hand(slot, text)}", recorded if wanted else None


def by_hand(slot: Slot, text: str | None) -> str:
    if text is None:
        return f"Remove {json.dumps(slot.rule) if slot.rule else 'the part for loop-engineer'} yourself."
    if slot.kind == "file":
        return "Move that away, then install again."
    return f"Add this {'to the list ' + '.'.join(slot.keys) if slot.keys else 'text'} yourself: {text.strip()}"


def _close(editor: Editor) -> None:
    scope, book = editor.scope, editor.manifest
    paths = {record.slot.path for record in book.records}
    book.shared = {path: shared for path, shared in book.shared.items() if path in paths}
    if book.installs:
        editor.make_room(scope.file)
    else:
        scope.file.unlink(missing_ok=True)
    editor.tidy()
    if book.installs:
        manifest.save(scope, book)


def after_install(scope: Scope, install: Install) -> list[str]:
    host = catalog.host(install.owner.host)
    files = [file for file in host.files if (file.user if scope.user else file.project)]
    notes = [] if scope.user or not host.project_note else [host.project_note]
    if any(file.part == "skill" for file in files):
        notes.append(f"Start {host.title} afresh in your project, and type {host.start}")
    if how := consent_due(scope, install):
        notes.append(how)
    if not install.allow and any(map(needs_allow, files)):
        notes.append("To be asked less during a loop, install with --allow, which adds to the host's settings.")
    return notes


def consent_due(scope: Scope, install: Install) -> str | None:
    """How to switch the stop hook on, if the host waits for the user's word."""
    host = catalog.host(install.owner.host)
    consent, hook = host.stop.consent, next((file for file in host.files if file.part == "hook"), None)
    if not (consent and hook and install.hooks and (pattern := hook.user if scope.user else hook.project)):
        return None
    home = Path(install.owner.home) if install.owner.home else None
    path, agreed, entries = host.place(pattern, scope.project, home), [], []
    with suppress(UserError):
        agreed = host_config.listed(host.place(consent.file, scope.project, home), consent.keys)
        entries = host_config.members(path, hook.keys) if hook.keys else []
    index = next((index for index, entry in enumerate(entries) if is_our_hook(entry)), 0)
    return None if fill(consent.name, {"hook_file": str(path), "hook_index": str(index)}) in agreed else consent.how
