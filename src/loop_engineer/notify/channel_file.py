"""The user's channels on disk. The file holds tokens, so only its owner may read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
import platformdirs
from msgspec import Struct

from loop_engineer.base import files
from loop_engineer.base.errors import UserError
from loop_engineer.base.files import locked

VERSION = 1

Kind = Literal["telegram", "slack", "desktop", "sound", "url"]


class Channel(Struct, frozen=True):
    name: str
    kind: Kind
    url: str = ""  # for Apprise, secrets included; the desktop and the sound have none
    to: str = ""
    enabled: bool = True


class _AnyFile(Struct):
    version: int


class _File(_AnyFile):
    channels: list[Channel]


def path() -> Path:
    return platformdirs.user_config_path("loop-engineer", appauthor=False) / "notify.json"


def load() -> list[Channel]:
    if not (file := path()).exists():
        return []
    text = files.read_text(file, files.MB)
    try:
        if (version := msgspec.json.decode(text, type=_AnyFile).version) > VERSION:
            raise UserError(f"{file} was written by a newer loop-engineer (format {version}). Upgrade loop-engineer.")
        return msgspec.json.decode(text, type=_File).channels
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{file} is damaged ({error}). Fix it, or delete it and add the channels again.") from error


@contextmanager
def editing() -> Iterator[list[Channel]]:
    """The list is stored as the block leaves it, unless the block raises."""
    with locked(path().with_suffix(".lock")):
        channels = load()
        yield channels
        files.write(path(), msgspec.json.format(msgspec.json.encode(_File(VERSION, channels))) + b"\n", 0o600)
