"""Add, list, test, switch and remove channels, for any front end. Nothing returned or raised holds a secret."""

import itertools
import re
import time
from typing import get_args
from urllib.parse import quote

from msgspec import Struct, structs

from loop_engineer.base.errors import UserError
from loop_engineer.notify import channel_file, send
from loop_engineer.notify.channel_file import Channel, Kind
from loop_engineer.notify.send import Delivery, Message

__all__ = ["Kind"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SECRETS = {"telegram": "bot token", "slack": "webhook URL or bot token", "url": "Apprise URL"}
MAX_SECRET = 4096
MAX_CHANNELS = 50


class Masked(Struct, frozen=True):
    name: str
    kind: Kind
    enabled: bool
    address: str


def listed() -> list[Masked]:
    return [_masked(channel) for channel in channel_file.load()]


def add(kind: str, secret: str = "", to: str = "", name: str | None = None) -> Masked:
    """`SECRETS` says what `secret` is for each kind. `to` is a Telegram chat, or a Slack bot's channel or user."""
    known, to = kind_named(kind), to.strip()
    url = _url(known, secret.strip().removeprefix("\ufeff"), to)
    if name is not None and not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,39}", name := name.lower()):
        raise UserError("A channel's name is up to 40 letters, digits, dots, hyphens or underscores.")
    with channel_file.editing() as channels:
        names = {channel.name for channel in channels}
        if twin := next((channel for channel in channels if (channel.kind, channel.url) == (known, url)), None):
            raise UserError(f"That channel is already stored, as {twin.name}.")
        if name in names:
            raise UserError(f"The name {name} is taken. Choose another, or remove that channel first.")
        if len(channels) >= MAX_CHANNELS:
            raise UserError(f"There are {MAX_CHANNELS} channels, which is the limit. Remove one first.")
        stem = _scheme(url) if known == "url" else known
        free = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        channels.append(Channel(name or next(each for each in free if each not in names), known, url, to))
    return _masked(channels[-1])


def set_enabled(name: str, enabled: bool) -> Masked:
    with channel_file.editing() as channels:
        index = _index(channels, name)
        channels[index] = structs.replace(channels[index], enabled=enabled)
    return _masked(channels[index])


def remove(name: str) -> Masked:
    with channel_file.editing() as channels:
        return _masked(channels.pop(_index(channels, name)))


def send_test(name: str | None = None) -> list[Delivery]:
    """To the named channel, even a disabled one, or else to all that are enabled."""
    stored = channel_file.load()
    chosen = [stored[_index(stored, name)]] if name is not None else [each for each in stored if each.enabled]
    if not chosen:
        raise UserError("No channel is enabled. Add one with `loop-engineer notify add`, or enable one.")
    message = Message("loop-engineer: test", "You will hear here when a loop starts, waits or ends.", "info")
    return send.send(chosen, [message], time.monotonic() + send.SECONDS)


def kind_named(word: str) -> Kind:
    for kind in KINDS:
        if kind == word.lower():
            return kind
    raise UserError(f"That is no kind of channel. The kinds: {', '.join(KINDS)}.")


def _index(channels: list[Channel], name: str) -> int:
    names = [channel.name for channel in channels]
    if name.lower() not in names:
        fix = f"The channels: {', '.join(names)}." if names else "Add one with `loop-engineer notify add`."
        raise UserError(f"There is no channel of that name. {fix}")
    return names.index(name.lower())


def _masked(channel: Channel) -> Masked:
    """Services keep secrets in any part of a URL, the host and the path included, so only the scheme is shown."""
    address = f"{_scheme(channel.url)}://****" if channel.url else "this computer"
    return Masked(channel.name, channel.kind, channel.enabled, f"{address}/{channel.to}" if channel.to else address)


def _scheme(url: str) -> str:
    return match[1].lower() if (match := re.match(r"(\w{1,32})://", url)) else "url"


def _url(kind: Kind, secret: str, to: str) -> str:
    if kind not in SECRETS:
        if secret or to:
            raise UserError(f"A {kind} channel takes no secret and no recipient. Leave them out.")
        return ""
    if not secret or len(secret) > MAX_SECRET or not secret.isprintable():
        raise UserError(f"Give the {SECRETS[kind]}, as one line of at most {MAX_SECRET} characters.")
    if kind == "telegram":
        url = _telegram(secret, to)
    elif kind == "slack" and not secret.lower().startswith("https://"):
        url = _slack_bot(secret, to)
    elif to:
        raise UserError("A URL already says where its messages go. Leave the recipient (--to) out.")
    else:
        url = secret
    from loop_engineer.notify import services

    if not (service := services.service(url)) or (kind == "slack" and service.service_name != "Slack"):
        shape = "https://hooks.slack.com/services/T…/B…/…" if kind == "slack" else "ntfy://TOPIC or jsons://HOST/PATH"
        raise UserError(
            f"Apprise cannot use that URL. It should look like {shape}; see https://appriseit.com/services/."
        )
    if not service.enabled:
        raise UserError(f"{service.service_name} needs a package that is not installed. Choose another service.")
    return url


def _telegram(token: str, chat: str) -> str:
    if not re.fullmatch(r"(bot)?\d+:[\w-]+", token, re.ASCII):
        raise UserError("That is no Telegram bot token. @BotFather gives one that looks like 123456789:AA….")
    if not re.fullmatch(r"(-?\d{1,32}|@[A-Za-z]\w+)(:\d+)?", chat, re.ASCII):
        raise UserError("Telegram needs a chat id (--to): a number such as 12345678 or -100123456, or a @channelname.")
    return f"tgram://{token}/{quote(chat, safe='')}"


def _slack_bot(token: str, to: str) -> str:
    if not re.fullmatch(r"(xoxe\.)?xox[abp]-[A-Za-z0-9-]+", token):
        raise UserError("That is neither a Slack webhook URL (https://hooks.slack.com/…) nor a bot token (xoxb-…).")
    if not re.fullmatch(r"[#@]?[\w-]{1,32}|[\w.+-]+@[\w.-]+\.\w+", to, re.ASCII):
        raise UserError(
            "A Slack bot needs a recipient (--to): a channel's name or id, a user's id, or an e-mail address."
        )
    is_id = re.fullmatch(r"[CDGUW][A-Z0-9]{8,}", to)  # without the plus, Apprise takes it for a channel's name
    return f"slack://{token}/{quote(f'+{to}' if is_id else to, safe='')}"
