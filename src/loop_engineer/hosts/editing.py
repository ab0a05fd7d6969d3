"""Add, replace and remove pieces on disk, touching only what the manifest shows to be ours."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from loop_engineer.base import files
from loop_engineer.hosts import shared_files
from loop_engineer.hosts.host_config import MAX_CONFIG
from loop_engineer.hosts.manifest import Manifest, Scope, Shared, Slot, digest
from loop_engineer.hosts.placement import real
from loop_engineer.hosts.render import Piece

RunState = Literal["missing", "current", "stale", "edited", "foreign"]


class Editor:
    """In a dry run it keeps its writes in memory, so that it reports what a real run would do."""

    def __init__(self, scope: Scope, manifest: Manifest, dry_run: bool) -> None:
        self.scope, self.manifest, self.dry_run = scope, manifest, dry_run
        self._written: dict[Path, str | None] = {}

    def standing(self, slot: Slot, recorded: str | None, wanted: str | None) -> RunState:
        """Raises `splice.Unfit` if the file cannot be judged."""
        found = self._share(slot)
        if found is None:
            return "missing"
        if found.replace("\r\n", "\n") == wanted:
            return "current"
        if digest(found) == recorded:
            return "stale"
        return "edited" if recorded else "foreign"

    def put(self, slot: Slot, piece: Piece) -> None:
        if slot.kind == "file":
            self._write(slot, piece.text)
            return
        shared, text = self.manifest.shared.setdefault(slot.path, Shared()), self._read(slot)
        if text is None:
            empty = json.dumps(piece.file.data, indent=2) + "\n" if piece.file.data else "{\n}\n"
            text = shared.seed = empty if slot.kind == "entry" else ""
        if slot.kind == "block":
            self._write(slot, shared_files.with_block(text, piece.text))
        else:
            shared.made += [keys for keys in shared_files.missing(text, slot.keys) if keys not in shared.made]
            self._write(slot, shared_files.with_entry(text, slot.keys, _matcher(slot), json.loads(piece.text)))

    def drop(self, slot: Slot) -> None:
        path, text = self.scope.path(slot.path), self._read(slot)
        assert text is not None
        if slot.kind == "file":
            if path.is_symlink():
                raise shared_files.Unfit("is a link that you made")
            self._write(slot, None)
            return
        shared = self.manifest.shared.get(slot.path, Shared())
        if slot.kind == "block":
            text = shared_files.without_block(text)
        else:
            text = shared_files.without_entry(text, slot.keys, _matcher(slot))
            for keys in sorted(shared.made, key=len, reverse=True):
                with suppress(shared_files.Unfit):
                    text = shared_files.without_empty(text, keys)
        only_ours = shared.seed is not None and "".join(text.split()) == "".join(shared.seed.split())
        self._write(slot, None if only_ours and not path.is_symlink() else text)

    def would_remove(self) -> set[Path]:
        return {path for path, text in self._written.items() if text is None}

    def back_up(self, slot: Slot) -> Path:
        """Beside the file, under a suffix that no host loads."""
        path = self.scope.path(slot.path)
        names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
        backup = next(name for name in names if not name.exists())
        if not self.dry_run:
            shutil.copy2(path, backup)
        return backup

    def make_room(self, path: Path) -> None:
        new = [self.scope.name(folder) for folder in path.parents if not folder.exists()]
        self.manifest.folders += [name for name in new if name not in self.manifest.folders]

    def tidy(self) -> None:
        """Remove the folders that we made and no longer use."""
        used = [self.scope.path(record.slot.path) for record in self.manifest.records]
        used += [self.scope.file] if self.manifest.installs else []
        needed = {folder for path in used for folder in path.parents}
        for name in sorted(self.manifest.folders, key=len, reverse=True):
            if (folder := self.scope.path(name)) not in needed:
                with suppress(OSError):  # it holds something that is not ours
                    folder.rmdir()
                    self.manifest.folders.remove(name)

    def _share(self, slot: Slot) -> str | None:
        text = self._read(slot)
        if text is None or slot.kind == "file":
            return text
        if slot.kind == "block":
            return shared_files.block_in(text)
        entry = shared_files.entry_in(text, slot.keys, _matcher(slot))
        return None if entry is None else json.dumps(entry, sort_keys=True)

    def _read(self, slot: Slot) -> str | None:
        """With its BOM and line ends, which we give back as they were."""
        path = real(self.scope.path(slot.path))
        if path in self._written:
            return self._written[path]
        if not path.exists():
            if not (above := next(folder for folder in path.parents if folder.exists())).is_dir():
                raise shared_files.Unfit(f"would lie below {above}, which is not a folder")
            return None
        if not path.is_file() or path.stat().st_size > MAX_CONFIG:
            raise shared_files.Unfit("is not a file of at most 50 MB")
        text = path.read_bytes().decode(errors="surrogateescape")
        if "\0" in text and slot.kind != "file":
            raise shared_files.Unfit("is not UTF-8 text")
        return text

    def _write(self, slot: Slot, text: str | None) -> None:
        path = self.scope.path(slot.path)
        if self.dry_run:
            self._written[real(path)] = text
        elif text is None:
            path.unlink()
            if path.suffix == ".py":  # the host has compiled its plugin
                shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        else:
            self.make_room(path)
            files.write(path, text.encode(errors="surrogateescape"))


def is_our_hook(entry: object) -> bool:
    text = json.dumps(entry)
    return all(word in text for word in ("loop-engineer", " hook ", " --platform "))


def _matcher(slot: Slot) -> shared_files.Match:
    return (lambda entry: entry == slot.rule) if slot.rule else is_our_hook
