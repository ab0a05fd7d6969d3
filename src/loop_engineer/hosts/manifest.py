"""The record of what we installed, by which we know our own files and the user's edits to them."""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.hosts import catalog
from loop_engineer.hosts.render import Kind

VERSION = 1
PROJECT_FILE = ".loop-engineer-install.json"


class Scope(NamedTuple):
    project: Path  # at user scope, only the folder that the command was run in
    user: bool

    @property
    def file(self) -> Path:
        if not self.user:
            return self.project / PROJECT_FILE
        from platformdirs import user_data_path

        return user_data_path("loop-engineer", appauthor=False) / "install.json"

    def name(self, path: Path) -> str:
        return path.as_posix() if self.user else path.relative_to(self.project).as_posix()

    def path(self, name: str) -> Path:
        return self.project / name


class Owner(Struct, frozen=True, omit_defaults=True):
    """One install of one host. A user with two profiles of a host has two."""

    host: str
    home: str = ""


class Install(Struct, frozen=True):
    owner: Owner
    program: str | None
    hooks: bool
    allow: bool


class Slot(Struct, frozen=True, omit_defaults=True):
    path: str
    kind: Kind = "file"
    keys: tuple[str, ...] = ()
    rule: str = ""


class Record(Struct, frozen=True):
    slot: Slot
    sha256: str
    owners: tuple[Owner, ...]


class Shared(Struct, omit_defaults=True):
    """What we had to add to a shared file before it could take our share."""

    seed: str | None = None  # we created it, with this text
    made: list[tuple[str, ...]] = []  # JSON objects and lists


class Manifest(Struct):
    version: int = VERSION
    installs: list[Install] = []
    records: list[Record] = []
    shared: dict[str, Shared] = {}
    folders: list[str] = []  # that we created


def digest(text: str) -> str:
    """An editor's BOM, or the line ends of a checkout on Windows, are no edit."""
    return hashlib.sha256(
        text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="surrogateescape")
    ).hexdigest()


def load(scope: Scope) -> Manifest:
    if not scope.file.exists():
        return Manifest()
    fix = "Restore it, or delete it and install again."
    try:
        manifest = msgspec.json.decode(files.read_text(scope.file, 10 * files.MB), type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{scope.file} is damaged ({error}). {fix}") from error
    if manifest.version > VERSION or {one.owner.host for one in manifest.installs} - set(catalog.names()):
        raise UserError(f"{scope.file} was written by a newer loop-engineer. Upgrade loop-engineer.")
    # A project's manifest comes with the repository, so it may be anyone's.
    for name in (*(record.slot.path for record in manifest.records), *manifest.shared, *manifest.folders):
        if not scope.user and (Path(name).anchor or ".." in Path(name).parts):
            raise UserError(f"{scope.file} names {name}, which is outside the project. {fix}")
    return manifest


def save(scope: Scope, manifest: Manifest) -> None:
    """A short list goes on one line, as Prettier would have it."""

    def joined(found: re.Match[str]) -> str:
        row = found[1] + found[2] + json.dumps(json.loads(found[3]), ensure_ascii=False)
        return row if len(row) < 80 else found[0]

    text = msgspec.json.format(msgspec.json.encode(manifest)).decode()
    files.refresh(scope.file, re.sub(r'(?m)^( +)("\w+": )(\[\n[^{}]*?\n\1\])', joined, text) + "\n")
