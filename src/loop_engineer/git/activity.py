"""Is a silent writer still at work? Its files tell."""

import os
import time
from contextlib import suppress

from loop_engineer.base.errors import UserError
from loop_engineer.engine.state import State
from loop_engineer.git.snapshot_store import store_of
from loop_engineer.git.snapshots import look
from loop_engineer.store.paths import Folder


def last_write(folder: Folder, state: State) -> float:
    """When a file last changed since the open wave began; 0 if none has."""
    store, times = store_of(folder, state), [0.0]
    with suppress(UserError):
        for file in map(store.file, look(store, state.snapshot).changed):
            with suppress(OSError):
                times.append(os.lstat(file if os.path.lexists(file) else file.parent).st_mtime)
    return max(at for at in times if at <= time.time() + 1)
