"""A run's own options. The flags are kept in the journal; the config is read again at each resume."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from loop_engineer.base.errors import UserError
from loop_engineer.checks import validate
from loop_engineer.config import MAX_AMOUNT, Config
from loop_engineer.engine.state import State
from loop_engineer.runner.models import Models, assemble

WORKER = "LOOP_ENGINEER_WORKER"  # set for every provider call: it silences our stop hook and refuses a nested run


class Flags(Struct, frozen=True, omit_defaults=True):
    """A stored format. An empty value means "not given"."""

    provider: str | None = None
    reviewers: tuple[str, ...] = ()
    roles: dict[str, str] = {}
    config: str | None = None
    in_place: bool = False
    max_minutes: float | None = None
    max_cost: float | None = None

    def over(self, state: State) -> "Flags":
        """These flags, and for the rest those that the loop last ran with."""
        return msgspec.convert({**(state.run_options or {}), **msgspec.to_builtins(self)}, Flags)


class Options(NamedTuple):
    models: Models
    in_place: bool
    max_minutes: float
    max_cost: float
    call_minutes: float
    idle_minutes: float
    install: str


def resolve(flags: Flags, config: Config, models: Models | None = None) -> Options:
    for name, amount in (("--max-minutes", flags.max_minutes), ("--max-cost", flags.max_cost)):
        if amount is not None and not 0 < amount <= MAX_AMOUNT:
            raise UserError(f"{name} must be a number above 0 and at most {MAX_AMOUNT}.")
    workflow, install = config.workflow, config.commands.install.strip()
    return Options(
        install=install and validate.vetted(install),
        models=models or assemble(config, flags.provider, flags.reviewers, flags.roles),
        in_place=flags.in_place,
        max_minutes=flags.max_minutes or workflow.max_runtime_minutes,
        max_cost=flags.max_cost or workflow.max_cost_usd,
        call_minutes=workflow.call_timeout_minutes,
        idle_minutes=workflow.idle_timeout_minutes,
    )


def cost(state: State) -> float:
    return sum(usage.cost or 0 for progress in state.steps.values() for usage in progress.usage)


def spent(options: Options, dollars: float, seconds: float) -> str | None:
    """The limit that has been reached, if any."""
    if dollars >= options.max_cost:
        return f"The limit of ${options.max_cost:g} is spent (${dollars:.2f}). To go on, give a higher --max-cost."
    if seconds >= options.max_minutes * 60:
        return f"The limit of {options.max_minutes:g} minutes is used up. To go on, give a higher --max-minutes."
    return None
