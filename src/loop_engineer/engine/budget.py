"""How many model calls a loop can take."""

from loop_engineer.engine import stages
from loop_engineer.engine.schedule import DEFAULT_WIDTH
from loop_engineer.engine.settings import MAX_PLAN, MAX_SPECIALISTS, MAX_TRIES, Settings


def fewest_calls(settings: Settings) -> int:
    """One task, right at the first attempt."""
    ending = 1 + settings.reviewers if settings.depth == "full" else 0  # the memory-keeper and the final review
    return len(stages.start_up(settings)) + 1 + _attempt(settings) + ending


def most_calls(settings: Settings) -> int:
    """A ceiling: the largest plans, every attempt used, verdicts invalidated, and every step tried three times."""
    plans = 1 + settings.max_replans
    tasks = MAX_PLAN * plans
    # Besides its attempts, a task may be retried serially once and be fixed once for the auditor.
    rounds = min(settings.max_turns * DEFAULT_WIDTH, tasks * (settings.max_attempts + 2))
    begun = min(tasks, rounds + DEFAULT_WIDTH)
    invalidated = MAX_TRIES * 2 * settings.reviewers * (begun + 1)
    remembered = begun if settings.depth == "full" else 0
    once = len(stages.start_up(settings)) + plans * (1 + settings.reviewers) + MAX_SPECIALISTS
    return MAX_TRIES * (once + rounds * (_attempt(settings) + 1) + invalidated + remembered)


def _attempt(settings: Settings) -> int:
    calls, stage = 0, stages.following(None, settings, wants_specialist=False)
    while stage:
        calls += settings.reviewers if stage in stages.REVIEWS else stage != "gate"
        stage = stages.following(stage, settings, wants_specialist=False)
    return calls
