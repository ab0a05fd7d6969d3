"""Limits of calls, turns, time and cost; what follows a call that failed; and what may be resumed."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from loop_engineer.engine import stages
from loop_engineer.engine.results import PlannedTask
from loop_engineer.engine.schedule import DEFAULT_WIDTH
from loop_engineer.engine.settings import (
    MAX_PLAN,
    MAX_RESEARCHERS,
    MAX_SPECIALISTS,
    MAX_TRIES,
    SUCCESS,
    Limit,
    Outcome,
    Settings,
)
from loop_engineer.engine.state import State

BACK_OFF = (5, 15, 30, 60, 120, 300, 600, 900, 900, 900, 900, 900)  # seconds, for a limit or outage with no named end
RETRY_SECONDS, FIRST_RETRY = 300, 1  # for an error of no known kind: in all, and the first pause, which then doubles
_CLOCK_SLACK = 2

CallFailure = Literal["limit", "outage", "login", "billing", "other"]


class Limits(NamedTuple):
    """Of an unattended loop, over all of its runs."""

    max_minutes: float
    max_cost: float


class Budget(Struct):
    """One limit of a loop or a batch, under the name of its option."""

    option: Literal["max_turns", "max_minutes", "max_cost"]
    used: float
    limit: float
    spent: bool  # a resume would get nowhere

    @property
    def higher(self) -> int:
        """A total with which it can go on."""
        ample = {"max_turns": self.used + 10, "max_minutes": 2 * self.used + 480, "max_cost": 2 * self.used}
        return math.ceil(ample[self.option])

    @property
    def flag(self) -> str:
        return f"--{self.option.replace('_', '-')} {self.higher}"


class Stop(NamedTuple):
    """Why the whole loop cannot go on."""

    outcome: Outcome
    reason: str
    unavailable: bool = False
    limit: Limit | None = None


class FailedCall(NamedTuple):
    kind: CallFailure
    provider: str
    error: str
    login_hint: str = ""
    resets_in: float | None = None  # seconds, if the provider said
    failing_for: float = 0  # seconds since the first of these failures in a row

    @property
    def trouble(self) -> str:
        return {"limit": "at a usage limit", "outage": "out of reach"}.get(self.kind, "failing")


def for_items(count: int) -> tuple[int, float, float]:
    """The turns, minutes and dollars that a list of that length gets, where they are more than the usual defaults."""
    return 10 + 2 * count, 30 * count, 3 * count


def reached(limits: Limits, dollars: float, seconds: float) -> Stop | None:
    if dollars >= limits.max_cost:
        spent = f"The limit of ${limits.max_cost:g} is spent (${dollars:.2f})"
        return Stop("exhausted", f"{spent}. To go on, give a higher --max-cost.", limit="cost")
    if seconds >= limits.max_minutes * 60:
        used = f"The limit of {limits.max_minutes:g} minutes is used up"
        return Stop("exhausted", f"{used}. To go on, give a higher --max-minutes.", limit="minutes")
    return None


def after_failed_call(
    call: FailedCall, waits: int, seconds_left: float, time_in: Callable[[float], str]
) -> Stop | float | None:
    """Stop the loop, wait that many seconds and call again, or (None) give the step up."""
    if call.kind == "other":
        left = RETRY_SECONDS - call.failing_for
        return max(FIRST_RETRY, min(FIRST_RETRY * 2.0**waits, left, 60)) if left > 0 or waits + 1 < MAX_TRIES else None
    if call.kind in ("login", "billing"):
        fix = call.login_hint if call.kind == "login" else "Add credit or raise the cap, or name another --provider."
        return Stop("blocked", f"{call.provider} refused the call ({call.error}). {fix}", unavailable=True)
    if waits >= len(BACK_OFF):
        return Stop("blocked", f"{call.provider} is still {call.trouble} after {waits} waits ({call.error}).")
    seconds = max(call.resets_in + _CLOCK_SLACK, BACK_OFF[waits] / 5) if call.resets_in else BACK_OFF[waits]
    if seconds > seconds_left:
        until = f"until {time_in(seconds)}, after this run's time is up"
        return Stop("exhausted", f"{call.provider} is {call.trouble} {until} ({call.error}).", limit="minutes")
    return seconds


def refuses_resume(state: State, max_turns: int, limits: Limits | None = None) -> str | None:
    """Why a resume with these limits would get nowhere."""
    if state.outcome in SUCCESS:
        return (
            f"{state.id} is {state.outcome}, so there is nothing to resume. Start a new loop, with --follow {state.id}."
        )
    return refuses(state.id, budgets(state, max_turns, limits))


def budgets(state: State, max_turns: int, limits: Limits | None) -> list[Budget]:
    """A loop that was stopped in its last turn may still finish that."""
    spent = state.turns > max_turns or (state.turns == max_turns and state.outcome == "exhausted")
    turns = Budget("max_turns", state.turns, max_turns, spent)
    return [turns, *(run_budgets(limits, state.cost, state.run_seconds) if limits else ())]


def run_budgets(limits: Limits, dollars: float, seconds: float) -> list[Budget]:
    return [
        Budget("max_minutes", round(seconds / 60, 2), limits.max_minutes, seconds >= limits.max_minutes * 60),
        Budget("max_cost", round(dollars, 2), limits.max_cost, dollars >= limits.max_cost),
    ]


def refuses(name: str, budgets: list[Budget]) -> str | None:
    """Every limit that is spent is named at once."""
    words = {"max_turns": "{:g} of {:g} turns", "max_minutes": "{:g} of {:g} minutes", "max_cost": "${:g} of ${:g}"}
    if not (spent := [one for one in budgets if one.spent]):
        return None
    used = " and ".join(words[one.option].format(one.used, one.limit) for one in spent)
    return f"{name} has used {used}. Give a higher total: {' '.join(one.flag for one in spent)}."


def expected_calls(settings: Settings, tasks: int = 1) -> int:
    """For tasks that run one after another, unmarked, each right at its first attempt."""
    full = settings.depth == "full"
    ending = tasks * full + settings.reviewers * (full or tasks > 1)  # memory-keepers and the final review
    return len(stages.start_up(settings)) + 1 + tasks * _attempt(settings) + ending


def most_calls(settings: Settings) -> int:
    """A ceiling, unless the user steps in: the largest plans, and every attempt, review and try that is allowed."""
    plans = 1 + settings.max_replans
    tasks = MAX_PLAN * plans
    # Besides its attempts, a task may have a fix in each, one serial retry, and the gate's three reminders.
    rounds = min(settings.max_turns * DEFAULT_WIDTH, tasks * (2 * settings.max_attempts + 4))
    begun = min(tasks, rounds + DEFAULT_WIDTH)
    invalidated = MAX_TRIES * 2 * settings.reviewers * (begun + 1)
    remembered = begun if settings.depth == "full" else 0
    first = 1 + MAX_RESEARCHERS if settings.depth == "auto" else len(stages.start_up(settings))
    once = first + plans * (1 + settings.reviewers) + MAX_SPECIALISTS
    return MAX_TRIES * (once + rounds * (_attempt(settings, marked=True) + 1) + invalidated + remembered)


def _attempt(settings: Settings, *, marked: bool = False) -> int:
    row = stages.of_task(settings, PlannedTask("", 1, (), research=marked, audit=marked))
    return sum(settings.reviewers if stage in stages.REVIEWS else stage != "gate" for stage in row)
