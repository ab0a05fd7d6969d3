"""A goal that is a number: read it, and decide whether a change has improved it."""

import math
import re
from collections.abc import Sequence

from loop_engineer.engine.state import State, Task

EXACT_RUNS, NOISY_RUNS = 3, 5
STANDARD_ERRORS = 3
MAX_FRUITLESS = 3
# What would be misread if it were taken apart is matched whole, such as 1m3.2s and 1:05, and then refused.
_DIGITS = r"\.?\d(?:[\d.,]{0,60}\d)?(?:[_:hm\xa0\u2009\u202f']\d[\d.,]{0,60}(?<=\d)){0,9}(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf"(?<![\w.])(?<!\d,)[-+−]?(?:{_DIGITS}|(?:nan|inf)\b)", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)

Samples = Sequence[float]


def last_number(text: str) -> float | None:
    """Raises ValueError, with the cause, for one that cannot be read."""
    if not (found := _NUMBER.findall(text)):
        return None
    word = re.sub(r"[_\xa0\u2009\u202f']", ",", found[-1].replace("−", "-"))
    if not _PLAIN.fullmatch(word) or not math.isfinite(value := float(word.replace(",", ""))):
        raise ValueError(f"`{word[:40]}` is not a plain number. Print one, such as 1234.5")
    return value


def runs_wanted(baseline: Samples, so_far: Samples) -> int:
    """With no `baseline`, this is it."""
    exact = len(set(baseline or so_far)) <= 1
    return NOISY_RUNS if not exact else 1 if baseline else EXACT_RUNS


def value(samples: Samples) -> float:
    return sorted(samples)[len(samples) // 2]


def noise(baseline: Samples, best: Samples, now: Samples) -> float:
    """How far two measurements of the same thing may lie apart. The baseline's spread is scaled to today's size."""
    scale = abs(value(best) / value(baseline)) if value(baseline) else 1
    variance = (_variance(baseline) * scale * scale + _variance(now)) / 2
    return STANDARD_ERRORS * math.sqrt(variance * (1 / len(best) + 1 / len(now)))


def is_better(sign: int, baseline: Samples, best: Samples, now: Samples) -> bool:
    return sign * (value(now) - value(best)) > noise(baseline, best, now)


def meets(state: State, samples: Samples) -> bool:
    goal = state.settings.measure
    return bool(goal and samples and goal.sign * (value(samples) - goal.limit) >= 0)


def is_due(state: State) -> bool:
    """The number still has to improve."""
    return bool(state.settings.measure) and not meets(state, state.best)


def dead_end(state: State, task: Task) -> str | None:
    """Why a task that passed its checks is not kept. Once the target is met, a task only has to keep it met."""
    if not (goal := state.settings.measure) or not task.gate or not state.baseline:
        return None
    now, best = task.gate.samples, state.best
    if is_better(goal.sign, state.baseline.samples, best, now) or (meets(state, best) and meets(state, now)):
        return None
    said = f"the number was {shown(value(now))} with it, and {shown(value(best))} without"
    return f"{said}, which is within the noise" if goal.sign * (value(now) - value(best)) > 0 else said


def standing(state: State) -> str:
    assert state.settings.measure and state.baseline
    first, best = (shown(value(samples)) for samples in (state.baseline.samples, state.best))
    return f"The number went from {first} to {best}, and the target is {state.settings.measure.target}."


def shown(number: float) -> str:
    return f"{number:.10g}"


def _variance(samples: Samples) -> float:
    if len(set(samples)) == 1:
        return 0
    mean = sum(samples) / len(samples)
    return sum((one - mean) * (one - mean) for one in samples) / (len(samples) - 1)
