"""Keep count of a task list: what has become of each item, which are due to be planned, and what a plan may claim."""

from collections.abc import Iterator
from graphlib import TopologicalSorter

from msgspec.structs import replace

from loop_engineer.engine.results import PlannedTask, Texts, Unusable
from loop_engineer.engine.settings import Item
from loop_engineer.engine.state import State, Task, TaskState

OFFERED = 10  # to a planner at a time
_FIRST: tuple[TaskState, ...] = ("skipped", "blocked", "running", "open", "verified", "dropped")


def claims(state: State) -> dict[str, list[Task]]:
    """The items of a task that the planner dropped are free again."""
    found: dict[str, list[Task]] = {}
    for task in (task for task in state.tasks.values() if task.state != "dropped" or task.dropped_by_user):
        for id in task.plan.items:
            found.setdefault(id, []).append(task)
    return found


def states(state: State) -> dict[str, TaskState]:
    claimed = claims(state)
    found: dict[str, TaskState] = {}
    for item in state.settings.items:  # each comes after those that it needs
        if tasks := claimed.get(item.id):
            found[item.id] = min((task.state for task in tasks), key=_FIRST.index)
        else:
            lost = any(found[need] in ("skipped", "blocked", "dropped") for need in item.needs)
            found[item.id] = "blocked" if lost else "open"
    return found


def unplanned(state: State) -> list[Item]:
    claimed, found = claims(state), states(state)
    return [item for item in state.settings.items if found[item.id] == "open" and item.id not in claimed]


def unfinished(state: State) -> list[str]:
    return [id for id, word in states(state).items() if word not in ("verified", "dropped")]


def completed_by(state: State, tasks: Texts) -> list[Item]:
    found, claimed = states(state), {id for task in tasks for id in state.tasks[task].plan.items}
    return [item for item in state.settings.items if item.id in claimed and found[item.id] == "verified"]


def in_order(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """As they are listed, but each after those that it needs."""
    sorter, rank = (
        TopologicalSorter({item.id: item.needs for item in items}),
        {item.id: n for n, item in enumerate(items)},
    )
    sorter.prepare()
    ready: list[str] = []
    ordered = []
    while ready := sorted([*ready, *sorter.get_ready()], key=rank.__getitem__):
        ordered.append(items[rank[first := ready.pop(0)]])
        sorter.done(first)
    return tuple(ordered)


def fitted(state: State, tasks: dict[str, PlannedTask], replaced: Texts = ()) -> dict[str, PlannedTask]:
    """Each task also needs those with the items that its own need. `replaced` are the tasks that these stand in for."""
    known = {item.id.lower(): item for item in state.settings.items}
    if not known:
        return {id: replace(task, items=()) for id, task in tasks.items()}
    holders = {
        id: [t.id for t in some if t.state != "dropped" and t.id not in replaced] for id, some in claims(state).items()
    }
    own = {id: list(_named(id, task, known)) for id, task in tasks.items()}
    for id, items in own.items():
        earlier = state.tasks[id].plan.items if id in state.tasks else ()
        if taken := next(
            (
                item
                for item in items
                if holders.get(item.id) and item.id not in earlier and not replaced and not state.final_failure
            ),
            None,
        ):
            raise Unusable(f"{id} claims the item {taken.id}, which {holders[taken.id][0]} has already")
    for id, items in own.items():
        for item in items:
            holders.setdefault(item.id, []).append(id)
    for id, items in own.items():
        for item, need in ((one, need) for one in items for need in one.needs):
            if not holders.get(need):
                raise Unusable(f"{id} claims the item {item.id}, which needs {need}. Claim that too, or leave both")
    ids = {id: tuple(item.id for item in items) for id, items in own.items()}
    needs = {
        id: [one for item in items for need in item.needs if need not in ids[id] for one in holders[need]]
        for id, items in own.items()
    }
    return {
        id: replace(task, items=ids[id], needs=tuple(dict.fromkeys((*task.needs, *needs[id]))))
        for id, task in tasks.items()
    }


def _named(id: str, task: PlannedTask, known: dict[str, Item]) -> Iterator[Item]:
    for name in dict.fromkeys(name.strip().lstrip("#").lower() for name in task.items):
        if name not in known:
            raise Unusable(f"{id} claims `{name[:40]}`, which is not the id of an open item")
        yield known[name]
