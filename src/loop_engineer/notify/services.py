"""All that we ask of Apprise. It is slow to import, so this module is imported only where it is needed."""

import re
import threading
from urllib.parse import unquote

import apprise

from loop_engineer.base.templates import line
from loop_engineer.notify.send import Message

# Chat services find mentions even in plain text. A word joiner, which takes no room, hides them.
_MENTION = re.compile(r"(?<!\w)@(?=[\w&!])|<(?=!)")
_NO_CHAT = re.compile(r"(json|xml|form|mailto)s?://", re.IGNORECASE)
_LOADING = threading.Lock()


def service(url: str) -> apprise.NotifyBase | None:
    """None if Apprise cannot use the URL. Nothing is sent."""
    # Without the image addresses, a reader's client fetches no icon from Apprise's site.
    asset = apprise.AppriseAsset(app_id="loop-engineer", app_desc="loop-engineer", image_url_mask="", image_url_logo="")
    with _LOADING:
        return apprise.Apprise.instantiate(url, asset=asset)


def deliver(url: str, message: Message) -> str | None:
    """Returns the problem, if there was one."""
    if not (target := service(url)):
        return "Apprise cannot use its URL. Remove the channel and add it again."
    body = message.body if _NO_CHAT.match(url) else _MENTION.sub("\\g<0>\u2060", message.body)
    result = apprise.Apprise(target).notify(body, message.title, message.tone, body_format=apprise.NotifyFormat.TEXT)
    if result:
        return None
    said = next((entry.message for entry in result.logs()), "The service did not take the message.")
    return line(_without_secrets(said, url))[:300]


def _without_secrets(text: str, url: str) -> str:
    """Any longer part of the URL may be a secret."""
    parts = set(re.findall(r"[^/:@?&=#]{6,}", f"{url}/{unquote(url)}".partition("://")[2]))
    for part in sorted(parts, key=len, reverse=True):
        text = text.replace(part, "****")
    return text
