"""Tell a failed call's kind from the host's own words, and when a usage limit ends."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from loop_engineer.engine.limits import CallFailure
from loop_engineer.providers.base import Reply

_STATUS = re.compile(r"(?:HTTP|status|code|API Error)\W{0,4}([45]\d\d)\b", re.IGNORECASE)
_BILLING = re.compile(
    r"credit balance|insufficient.(?:quota|credits?|funds)|quota exceeded\. check your plan"
    r"|out of credits|spend(?:ing)? (?:cap|limit)",
    re.I,
)
_LOGIN = re.compile(
    r"not (?:logged|signed) in|(?:invalid|incorrect) api.key|api.key not valid|no authentication|unauthenticated"
    r"|authentication (?:failed|required)|missing environment variable|no inference provider|unauthorized"
    r"|failed to authenticate|(?:login|session|token) (?:has )?expired|token could not be refreshed",
    re.IGNORECASE,
)
_LIMIT = re.compile(
    r"usage.limit|rate.limit|hit your [\w -]{0,30}limit|quota|resource.exhausted|too many requests", re.I
)
_OUTAGE = re.compile(
    r"overloaded|at capacity|high demand|unavailable|gateway|internal server error|connection (?:error|refused|reset)"
    r"|(?:unable to|cannot|could not|failed to) connect|stream disconnected|fetch failed|error sending request"
    r"|request timed out|socket hang up|\bE(?:CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN|NETUNREACH)\b",
    re.IGNORECASE,
)
_SPAN = re.compile(r"(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[ ,]*(?:and )?){1,4})", re.IGNORECASE)
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_CLOCK = re.compile(
    r"(?:resets?|again)(?: at| on)? "
    r"(?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)


def kind(reply: Reply) -> CallFailure:
    status = reply.status or (int(found[1]) if (found := _STATUS.search(reply.error)) else 0)
    if status == 402 or _BILLING.search(reply.error):
        return "billing"
    if status == 401 or (status != 429 and _LOGIN.search(reply.error)):
        return "login"
    if status == 429 or _LIMIT.search(reply.error):
        return "limit"
    return "outage" if status == 408 or status >= 500 or _OUTAGE.search(reply.error) else "other"


def reset_time(reply: Reply, now: float) -> float | None:
    """None if the host named no time, or one that has just passed."""
    at = reply.reset_at
    with suppress(ValueError, LookupError, OSError):  # a date or a zone that does not exist
        if not at and (span := _SPAN.search(reply.error)):
            parts = re.findall(r"([\d.]+) ?([a-z]+)", span[1].lower())
            at = now + sum(float(n) * (0.001 if unit == "ms" else _UNITS[unit[0]]) for n, unit in parts)
        elif not at and (clock := _CLOCK.search(reply.error)):
            at = _next(clock, datetime.fromtimestamp(now).astimezone(_zone(clock["zone"]))).timestamp()
    return at if at and at > now else None


def _zone(name: str | None) -> tzinfo | None:
    return ZoneInfo(name) if name else None


def _next(clock: re.Match[str], now: datetime) -> datetime:
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "pm" else 0)
    at = now.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = "jan feb mar apr may jun jul aug sep oct nov dec".index(clock["month"].lower()) // 4 + 1
        return at.replace(year=at.year + (month < at.month), month=month, day=int(clock["day"]))
    return at + timedelta(days=1) if at < now - timedelta(hours=1) else at
