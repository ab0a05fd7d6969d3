"""Listen on loopback, and serve one project's dashboard."""

import os
import secrets
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount

from loop_engineer.api.providers import Logins
from loop_engineer.base import process
from loop_engineer.base.errors import UserError
from loop_engineer.views.listing import listing
from loop_engineer.web.auth import guarded
from loop_engineer.web.routes import routes

HOST, PORT = "127.0.0.1", 4317


class Dashboard:
    """It listens from the moment it is made, so `url` can be opened before `serve` is called."""

    def __init__(self, root: Path, port: int | None = None) -> None:
        self._root, self._token, self._socket = root, secrets.token_urlsafe(24), _listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/{self._token}/"

    def show(self, page: str = "") -> None:
        """In a process of its own: a browser may print to our output, which for MCP is the protocol."""
        process.start([*process.own_command("webbrowser"), "-t", self.url + page], self._root)

    def serve(self) -> None:
        logins = Logins(self._root)

        @asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            # A browser takes a while to start, and the journals are read meanwhile.
            threading.Thread(target=_read_ahead, args=[self._root], daemon=True).start()
            yield
            logins.end()

        app = Starlette(
            routes=[Mount(f"/{self._token}", routes=routes(self._root, logins))],
            middleware=[Middleware(guarded, self._token)],
            lifespan=lifespan,
        )
        options = uvicorn.Config(app, ws="none", log_config=None, access_log=False, proxy_headers=False)
        uvicorn.Server(options).run([self._socket])


def _read_ahead(root: Path) -> None:
    with suppress(UserError, OSError):  # the page will say so
        listing(root)


def _listen(port: int | None) -> socket.socket:
    if port is None:  # another project's dashboard may have the usual one
        with suppress(OSError):
            return socket.create_server((HOST, PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UserError(f"Port {port} cannot be used: {cause}. Choose another, or leave --port out.") from error
