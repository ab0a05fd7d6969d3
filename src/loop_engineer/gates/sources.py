"""Check that what a piece of research cites exists."""

import http.client
import ipaddress
import os
import re
import socket
import ssl
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from loop_engineer.engine.ownership import inside

MAX_ADDRESSES = 60
MAX_REDIRECTS = 5
TIMEOUT_SECONDS = 10

_URL = re.compile(r"https?://(?:[^\s<>\"'`()\[\]|]|\([^\s<>()]*\))+", re.IGNORECASE)
_CODE = re.compile(r"^[ \t]*```.*?^[ \t]*```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"`?((?:[\w.-]+/)*[\w.-]*[\w-]\.[A-Za-z]\w{0,7})`?(?:[:#]\S*)?(?:$|,?\s+[(:–—-]|,\s+(?:line|p))")
_DOMAIN = re.compile(r"(?:[\w-]+\.)+(?:com|org|net|edu|gov|io|dev|ai|int|uk|de|eu)(?:/|$)|10\.\d+/", re.IGNORECASE)

Rule = Callable[[str], bool]


class Sources(NamedTuple):
    missing: list[str]  # each with what is wrong
    found: int
    unchecked: list[str]


def is_public(address: str) -> bool:
    """May we connect to this IP address on a model's word?"""
    ip = ipaddress.ip_address(address.split("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in ipaddress.ip_network("64:ff9b::/96"):
            return is_public(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if inner := ip.ipv4_mapped or ip.sixtofour:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def addresses_in(prose: str) -> list[str]:
    """Addresses in code are examples, not citations."""
    return _urls(_CODE.sub("", prose))


def check(sources: Iterable[str], project: Path, may_connect: Rule = is_public) -> Sources:
    missing, unchecked, found = [], [], 0
    urls: dict[str, None] = {}
    for source in sources:
        cited = _FILE.match(source)
        if addresses := _urls(source):
            urls.update(dict.fromkeys(addresses))
        elif any(
            (path := inside(name, str(project))) and os.path.exists(project / path)
            for name in (source, cited and cited[1])
            if name
        ):
            found += 1
        elif cited and not _DOMAIN.match(source) and inside(cited[1]):
            missing.append(f"{cited[1]} (no such file in the project)")
        else:
            unchecked.append(source)
    asked = list(urls)[:MAX_ADDRESSES]
    unchecked += list(urls)[MAX_ADDRESSES:]
    with ThreadPoolExecutor(8) as pool:
        for url, answer in zip(asked, pool.map(lambda url: _ask(url, may_connect), asked), strict=True):
            if answer == "found":
                found += 1
            elif answer == "unknown":
                unchecked.append(url)
            else:
                missing.append(f"{url} (HTTP {answer})")
    return Sources(missing, found, unchecked)


def _urls(text: str) -> list[str]:
    return [url.rstrip(".,;:!?*_") for url in _URL.findall(text)]


def _ask(url: str, may_connect: Rule) -> Literal["found", "unknown"] | int:
    for _ in range(MAX_REDIRECTS + 1):
        try:
            status, location = _get(url, may_connect)
            url = urljoin(url, location or "")
        except (OSError, ValueError, http.client.HTTPException):
            return "unknown"
        if not (300 <= status < 400 and location):
            return status if status in (404, 410) else "found" if status < 300 else "unknown"
    return "unknown"


def _get(url: str, may_connect: Rule) -> tuple[int, str | None]:
    """Connect to the very address that was vetted: a second look-up could name another."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("not a plain web address")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    addresses = [str(info[4][0]) for info in socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM)]
    if not all(map(may_connect, addresses)):
        raise ValueError("not a public address")
    connection = http.client.HTTPConnection(parts.hostname, port)
    try:
        connection.sock = socket.create_connection((addresses[0], port), TIMEOUT_SECONDS)
        if parts.scheme == "https":
            connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=parts.hostname)
        target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe="%/:=&?~+!$,;'@()*[]")
        headers = {"Host": parts.netloc, "User-Agent": "loop-engineer (link check)", "Accept": "*/*"}
        connection.request("GET", target, headers=headers)
        response = connection.getresponse()
        return response.status, response.getheader("Location")
    finally:
        connection.close()
