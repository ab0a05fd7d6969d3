"""The routes. Each is a plain function of the request, run in a thread, since most wait on files or programs."""

import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import astuple
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from loop_engineer import api
from loop_engineer.api import Folder, loops, projects, providers, runs
from loop_engineer.base import files
from loop_engineer.base.errors import UserError, explained
from loop_engineer.views import documents, overview

MAX_BODY = files.MB
T = TypeVar("T")


class _Remark(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    replan: bool = False


class _Reply(msgspec.Struct, forbid_unknown_fields=True):
    question: str | None = None


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    question: str
    text: str


def routes(root: Path, logins: providers.Logins) -> list[BaseRoute]:
    def folder(request: Request) -> Folder:
        return projects.named(root, request.path_params["loop"])

    def steer(request: Request) -> object:
        remark = _body(request, _Remark)
        loops.steer(folder(request), remark.text, replan=remark.replan)
        return {}

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    return [
        _api("GET", "/choices", lambda _: providers.choices(root)),
        _api("GET", "/providers/{name}", lambda r: logins.status(r.path_params["name"])),
        _api("POST", "/providers/{name}/login", lambda r: logins.begin(r.path_params["name"])),
        _api("GET", "/loops", lambda _: overview.listing(root)),
        _api("POST", "/loops", lambda r: runs.start(root, _body(r, api.Request))),
        _api("GET", "/loops/{loop}", lambda r: overview.detail(folder(r))),
        _api("GET", "/loops/{loop}/timeline/{key}", lambda r: documents.step_detail(folder(r), r.path_params["key"])),
        _api("GET", "/loops/{loop}/diff", lambda r: documents.diff(folder(r))),
        _api("GET", "/loops/{loop}/report", lambda r: documents.report_tree(folder(r))),
        _api("POST", "/loops/{loop}/cancel", lambda r: loops.cancel(folder(r))),
        _api("POST", "/loops/{loop}/approve", lambda r: loops.reply(folder(r), _body(r, _Reply).question)),
        _api("POST", "/loops/{loop}/answer", lambda r: loops.reply(folder(r), *astuple(_body(r, _Answer)))),
        _api("POST", "/loops/{loop}/steer", steer),
        _api("POST", "/loops/{loop}/resume", lambda r: runs.resume(folder(r), _body(r, api.Request))),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]


def _api(method: str, path: str, answer: Callable[[Request], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            with explained():
                request.state.body = await _bounded(request)
                return _json(await run_in_threadpool(answer, request))
        except UserError as error:
            return _json({"error": str(error)}, 400)

    return Route(f"/api{path}", endpoint, methods=[method])


async def _bounded(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise UserError("The request is over the limit of 1 MB. Move long material to a file that it names.")
    return bytes(body)


def _body(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(request.state.body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The request cannot be used: {error}.") from error


def _json(value: object, code: int = 200) -> Response:
    return Response(msgspec.json.encode(value), code, media_type="application/json")
