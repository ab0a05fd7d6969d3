"""Which conversation drives a loop, and whether it may stop."""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from loop_engineer.base import files, templates
from loop_engineer.base.files import is_held, locked
from loop_engineer.engine.state import State
from loop_engineer.hosts import catalog
from loop_engineer.hosts.catalog import Host, Stop
from loop_engineer.hosts.render import fill
from loop_engineer.store.journal import Journal
from loop_engineer.store.paths import WORKER, Folder
from loop_engineer.views.status import status

MAX_REFUSALS = 3  # in a row without progress

Payload = Mapping[str, object]


class Driver(msgspec.Struct):
    """`cli/hook_entry.py` reads the first two fields too."""

    host: str
    conversation: str  # empty until the host's `bind` hook has run
    version: int = 1


class _Refusals(msgspec.Struct):
    conversation: str
    events: int  # how far the loop had come
    count: int = 0
    last_stop: str | None = None


def bind(folder: Folder, host: Host) -> None:
    """Make the conversation that we run in the loop's driver. A person's own terminal changes nothing."""
    conversation = os.environ.get(host.conversation, "")
    inside = conversation if host.conversation else os.environ.get(host.marker)
    if inside and not os.environ.get(WORKER):
        _save(folder, Driver(host.name, conversation))


def release(folder: Folder) -> None:
    for kind in ("driver", "refusals"):
        folder.runtime(kind).unlink(missing_ok=True)


def claim(root: str, loop: str, name: str, payload: Payload) -> None:
    if conversation := _conversation(catalog.host(name).stop, payload):
        _save(Folder(Path(root), loop), Driver(name, conversation))


def refusal(root: str, loop: str, name: str, payload: Payload) -> object:
    """The host's own form of "go on", or None to let it stop."""
    folder, stop = Folder(Path(root), loop), catalog.host(name).stop
    driver = msgspec.json.decode(folder.runtime("driver").read_bytes(), type=Driver)
    if _conversation(stop, payload) != driver.conversation or not _is_idle(stop, payload):
        return None
    state = Journal(folder).state
    if state.outcome or state.worktree or is_held(folder.runtime("runner")):
        return None
    if stop.always_background and _awaits_results(folder, state):
        return None
    if not _count(folder, driver.conversation, state.events, payload.get(stop.once)):
        return None
    then = f"{status(folder, state, new=()).then} --platform {name}"
    return fill(stop.refusal, {"reason": templates.render("hosts/refusal.txt.j2", loop=loop, then=then).strip()})


def _save(folder: Folder, driver: Driver) -> None:
    files.refresh(folder.runtime("driver"), msgspec.json.encode(driver).decode())


def _conversation(stop: Stop, payload: Payload) -> str | None:
    return next((value for key in stop.conversation if isinstance(value := payload.get(key), str)), None)


def _is_idle(stop: Stop, payload: Payload) -> bool:
    tasks = payload.get(stop.tasks)
    if isinstance(tasks, list) and any(task["status"] in ("running", "pending") for task in tasks):
        return False
    return all(payload.get(key) in values for key, values in stop.only_if.items())


def _awaits_results(folder: Folder, state: State) -> bool:
    return any(one.dispatched and not folder.step_file(one.step, one.suffix).exists() for one in state.open_steps)


def _count(folder: Folder, conversation: str, events: int, stop_id: object) -> bool:
    """Count one more refusal, unless they are used up or another install's hook has answered this stop."""
    path, this_stop = folder.runtime("refusals"), None if stop_id is None else str(stop_id)
    with locked(folder.runtime("hook"), timeout=5) as got:
        so_far = _Refusals(conversation, events)
        if path.exists():
            saved = msgspec.json.decode(path.read_bytes(), type=_Refusals)
            so_far = saved if (saved.conversation, saved.events) == (conversation, events) else so_far
        if not got or so_far.count >= MAX_REFUSALS or (this_stop and this_stop == so_far.last_stop):
            return False
        files.write(path, msgspec.json.encode(_Refusals(conversation, events, so_far.count + 1, this_stop)))
    return True
