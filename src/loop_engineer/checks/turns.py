"""In one project checks may run side by side, and a measurement runs alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from loop_engineer.base.files import locked
from loop_engineer.store.paths import Folder, runtime


@contextmanager
def checking(folder: Folder) -> Iterator[None]:
    with ExitStack() as held:
        with locked(runtime(folder.root) / ".measuring"):
            held.enter_context(locked(folder.runtime("checking")))
        yield


@contextmanager
def measuring(folder: Folder) -> Iterator[None]:
    with locked(runtime(folder.root) / ".measuring"):
        for other in runtime(folder.root).glob("*.checking"):
            with locked(other):
                pass
        yield
