"""What several commands share: the LOOP argument, --json, and the flags that are made from `request.py`."""

from collections.abc import Callable, Collection
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
import msgspec

from loop_engineer import api

F = TypeVar("F", bound=Callable[..., object])

loop_argument = click.argument("name", metavar="[LOOP]", required=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def platform_option(hosts: Collection[str]) -> Callable[[F], F]:
    help = "The host that drives the loop. Default: the one whose shell this is."
    return click.option("--platform", type=click.Choice(list(hosts), case_sensitive=False), help=help)


def request_options(*commands: api.Command) -> Callable[[F], F]:
    """The flags that all of these commands take. Their values are the fields of a `Request`."""
    return stacked(*(_flag(*one) for one in api.options() if set(commands) <= set(one[2].commands)))


def _flag(name: str, kind: Any, option: api.Option) -> Callable[[Any], Any]:
    optional = NoneType in get_args(kind)
    kind = get_args(kind)[0] if optional else kind
    how: dict[str, Any] = {"help": option.help, "metavar": option.metavar}
    if get_origin(kind) in (tuple, dict):
        gather = _pairs if get_origin(kind) is dict else tuple
        how |= {"multiple": True, "help": f"{option.help} May be repeated."}
        how["callback"] = lambda _context, _flag, given: gather(given) if given or not optional else None
        kind = get_args(kind)[0]
    if "/" in option.flags:
        how["default"] = None
    elif kind is bool and optional:
        how["type"] = click.Choice(("yes", "no"), case_sensitive=False)
        how["callback"] = lambda _context, _flag, word: word and word == "yes"
    elif get_origin(kind) is Literal:
        how["type"] = click.Choice(get_args(kind), case_sensitive=False)
    else:
        how |= (
            {"is_flag": True} if kind is bool else {"type": click.IntRange(*option.bounds) if option.bounds else kind}
        )
    return click.option(*(option.flags or f"--{name.replace('_', '-')}").split(), name, **how)


def _pairs(given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in one for one in given):
        raise click.BadParameter("give it as ROLE=SPEC, such as planner=codex.")
    return {role.strip().lower(): spec for role, _, spec in (one.partition("=") for one in given)}
