"""Let in only the page that this launch opened. The dashboard starts commands, and any site can reach loopback."""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # any port: a tunnel may end on another
_HEADERS = {
    # Trusted types with no policy: the browser refuses to turn any string into markup.
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """The token leads every path. A cookie would also go to whatever listens on the host's other ports."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = scope["type"] != "lifespan" and _refusal(scope, token)
        await (PlainTextResponse(refusal, 403) if refusal else app)(scope, receive, send_with_policy)

    return serve


def _refusal(scope: Scope, token: str) -> str | None:
    headers = Headers(scope=scope)
    if not _HOST.fullmatch(host := headers.get("host", "")):
        return "The dashboard answers only as 127.0.0.1 or localhost."
    if not hmac.compare_digest(scope["path"][1:].split("/")[0].encode(errors="replace"), token.encode()):
        return (
            "This address lacks the dashboard's key, or has an old one. Open the one that `loop-engineer gui` printed."
        )
    origin = headers.get("origin")
    if origin != f"http://{host}" and (origin is not None or scope["method"] not in ("GET", "HEAD")):
        return "The dashboard takes requests only from its own page."
    return None
