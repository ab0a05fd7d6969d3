"""What the hosts' hooks run. They fire in every conversation, so little is imported until a loop is concerned."""

import json
import os
import re
import sys

_MAX_INPUT = 32 * 1024 * 1024
_RUNTIME = os.path.join("loop-stack", ".global", ".store")
_DRIVES = r"loop-engineer\S* +(init|next|resume|approve|answer)\b|\binit-loop\b"
# Never init or run, which choose the commands that we execute; and no word that a shell would act on.
_HARMLESS = r"""loop-engineer (next|status|note|gate)( +([\w./=-]+|"[^"$`\\!\n]*"|'[^'\n]*'))* *"""


def answer(args: list[str]) -> None:
    """Never fails and never complains: a host takes either for a refusal, or shows it at every stop."""
    try:
        event, option, name = " ".join(args).replace("=", " ").lower().split()
        payload = json.loads(sys.stdin.buffer.read(_MAX_INPUT).decode("utf-8-sig"))
        if option == "--platform" and not os.environ.get("LOOP_ENGINEER_WORKER"):
            handler = {"stop": _stop, "bind": _bind, "approve": _approve}[event]
            if reply := handler(name, payload):
                print(json.dumps(reply), flush=True)
    except Exception:
        return


def _stop(name: str, payload: dict[str, object]) -> object:
    for root, loop in _driven(name, payload, _texts(payload)):
        from loop_engineer.api import hooks

        if reply := hooks.refusal(root, loop, name, payload):
            return reply
    return None


def _bind(name: str, payload: dict[str, object]) -> None:
    """After a shell command, on a host whose shell does not know its conversation."""
    if re.search(_DRIVES, _command(payload)):
        for root, loop in _driven(name, payload, [""]):
            from loop_engineer.api import hooks

            hooks.claim(root, loop, name, payload)


def _approve(name: str, payload: dict[str, object]) -> object:
    if not re.fullmatch(_HARMLESS, _command(payload)):
        return None
    from loop_engineer.api import hooks

    return hooks.host(name).approval


def _command(payload: dict[str, object]) -> str:
    arguments = payload.get("tool_input")
    return str(arguments.get("command", "")) if isinstance(arguments, dict) else ""


def _texts(payload: dict[str, object]) -> list[str]:
    values = [one for value in payload.values() for one in (value if isinstance(value, list) else [value])]
    return [value for value in values if value and isinstance(value, str)]


def _driven(name: str, payload: dict[str, object], conversations: list[str]) -> list[tuple[str, str]]:
    """The project and id of each loop that one of the conversations drives. Hosts name their folders variously."""
    starts = [text for text in (*_texts(payload), os.getcwd()) if os.path.isabs(text) and os.path.isdir(text)]
    found = []
    for root in dict.fromkeys(filter(None, map(_project, starts))):
        runtime = os.path.join(root, _RUNTIME)
        for entry in os.listdir(runtime):
            loop, kind = os.path.splitext(entry)
            if kind == ".driver" and not os.path.exists(os.path.join(runtime, f"{loop}.status")):  # kept once ended
                host, conversation = _driver(os.path.join(runtime, entry))
                if host == name and conversation in conversations:
                    found.append((root, loop))
    return found


def _driver(path: str) -> tuple[object, object]:
    try:
        with open(path, "rb") as file:
            driver = json.load(file)
        return driver["host"], driver["conversation"]
    except (OSError, ValueError, LookupError, TypeError):  # one loop's fault is no other's
        return None, None


def _project(folder: str) -> str | None:
    while not os.path.isdir(os.path.join(folder, _RUNTIME)):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder
