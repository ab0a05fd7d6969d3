"""Read what people save, write so that a kill leaves the old file or the new one, and lock between processes."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loop_engineer.base import system
from loop_engineer.base.errors import UserError

KB = 1024
MB = 1024 * KB
_HELD: set[Path] = set()  # by this process
READER_SECONDS = 2.0  # how long to wait on Windows for another program to close a file


def read_text(path: Path, limit: int, label: str | None = None) -> str:
    """A UTF-8 file of at most `limit` bytes, without its BOM and with plain line ends."""
    label = label or str(path)
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"{label} cannot be read: {error.strerror}.") from error
    if len(data) > limit:
        size = f"{limit // MB} MB" if limit >= MB else f"{limit // KB} KB"
        raise UserError(f"{label} is over the limit of {size}. Move long material to a file that it names.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{label} is not UTF-8 text. Save it again with the encoding UTF-8.") from error
    if "\0" in text:
        raise UserError(f"{label} holds NUL bytes, as UTF-16 does. Save it again with the encoding UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write(path: Path, content: str | bytes, mode: int | None = None, *, wait: bool = True) -> None:
    """Replace a file at once. A symlink stays a symlink, and the file keeps its mode unless one is given."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and target.exists():
        mode = stat.S_IMODE(target.stat().st_mode)
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as file:
            file.write(data)
        if mode is not None:
            draft.chmod(mode)
        replace(draft, target, wait=wait)
    finally:
        remove(draft)


def replace(source: Path, target: Path, *, wait: bool = True) -> None:
    """Windows replaces no file that is read-only, or that a reader or a virus scanner has open."""
    deadline = time.monotonic() + READER_SECONDS * wait
    _make_writable(target)
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if not system.WINDOWS or time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def remove(path: Path) -> None:
    _make_writable(path)
    path.unlink(missing_ok=True)


def remove_tree(folder: Path, *, ignore_errors: bool = False) -> None:
    """Windows deletes no read-only file, and git's objects are read-only."""
    for parent, _, names in os.walk(folder) if system.WINDOWS else ():
        for name in names:
            _make_writable(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=ignore_errors)


def _make_writable(path: Path) -> None:
    with suppress(OSError):
        if system.WINDOWS and stat.S_ISREG(mode := path.lstat().st_mode) and not mode & stat.S_IWRITE:
            path.chmod(mode | stat.S_IWRITE)


def refresh(path: Path, text: str, *, wait: bool = True) -> None:
    """Write only a change, so that editors and watchers stay quiet."""
    if not path.is_file() or path.read_bytes() != text.encode():
        write(path, text, wait=wait)


def refresh_view(path: Path, text: str) -> None:
    """For a file that people keep open, and that the next command writes again.

    Most readers on Windows let it be written in place, though not replaced. For any other it stays as it is.
    """
    try:
        refresh(path, text, wait=False)
    except PermissionError:
        if not (system.WINDOWS and path.exists()):
            raise
        with suppress(PermissionError):
            path.write_bytes(text.encode())


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[bool]:
    """Hold the lock; yields False if it was not to be had in `timeout` seconds. The default waits for good.

    The system drops a lock when its holder dies, so none goes stale.
    """
    with _lock(path, timeout) as got:
        _HELD.update([path] * got)
        try:
            yield got
        finally:
            _HELD.difference_update([path] * got)


@contextmanager
def _lock(path: Path, timeout: float) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.01)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    if path in _HELD or not path.exists():
        return path in _HELD
    with _lock(path, timeout=0.03) as got:  # long enough to outlast another process that is only looking
        return not got
