"""The routes. Each is a plain function of the request, run in a thread, since most wait on files or programs."""

import mimetypes
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import asdict
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from loop_engineer import api
from loop_engineer.api import Batch, Folder, batches, loops, plans, projects, providers, runs
from loop_engineer.base import files
from loop_engineer.base.errors import UserError, explained
from loop_engineer.views import batches as tables
from loop_engineer.views import changed_files, documents, listing, overview

MAX_BODY = files.MB
T = TypeVar("T")
Answer = Callable[[Request], object]


class _Remark(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    replan: bool = False


class _Reply(msgspec.Struct, forbid_unknown_fields=True):
    question: str | None = None


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    question: str
    text: str


class _Apply(msgspec.Struct, forbid_unknown_fields=True):
    verified: bool = False


class _Proposal(msgspec.Struct, forbid_unknown_fields=True):
    draft: bool = False


class _Once:
    """A request that comes again with the same Idempotency-Key, since its reply was lost, gets that reply again."""

    def __init__(self, answer: Answer) -> None:
        self._answer, self._lock = answer, threading.Lock()
        self._replies: dict[tuple[str, str, int], object] = {}

    def __call__(self, request: Request) -> object:
        if not (key := request.headers.get("idempotency-key")):
            return self._answer(request)
        with self._lock:
            if (same := (key[:100], request.url.path, hash(request.state.body))) not in self._replies:
                self._replies[same] = self._answer(request)
            return self._replies[same]


def routes(root: Path, logins: providers.Logins) -> list[BaseRoute]:
    def folder(request: Request) -> Folder:
        return projects.named(root, request.path_params["loop"])

    def of_loop(method: str, path: str, answer: Callable[..., object], shape: type | None = None) -> Route:
        """`answer` takes the loop, the rest of the path, and the body's fields by name."""

        def given(request: Request) -> object:
            _, *rest = request.path_params.values()
            return answer(folder(request), *rest, **(asdict(_body(request, shape)) if shape else {}))

        return _api(method, f"/loops/{{loop}}{path}", given)

    def of_batch(method: str, path: str, answer: Callable[[Batch, Request], object]) -> Route:
        return _api(
            method, f"/batches/{{id}}{path}", lambda r: answer(projects.named_batch(root, r.path_params["id"]), r)
        )

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    return [
        _api("GET", "/choices", lambda _: providers.choices(root)),
        _api("GET", "/providers/{name}", lambda r: logins.status(r.path_params["name"])),
        _api("POST", "/providers/{name}/login", lambda r: logins.begin(r.path_params["name"])),
        _api("GET", "/loops", lambda _: listing.listing(root)),
        _api("POST", "/loops", lambda r: runs.start(root, _body(r, api.Request))),
        of_loop("GET", "", overview.detail),
        of_loop("GET", "/timeline/{key}", documents.step_detail),
        of_loop("GET", "/timeline/{key}/transcript", documents.transcript),
        of_loop("GET", "/diff", documents.diff),
        of_loop("GET", "/files", changed_files.index),
        of_loop("GET", "/files/{after}", changed_files.document),
        of_loop("GET", "/files/{before}/{after}", changed_files.lines),
        of_loop("GET", "/report", documents.report_tree),
        of_loop("GET", "/limits", runs.budgets),
        of_loop("GET", "/plan", plans.editable),
        of_loop(
            "POST", "/plan", lambda loop, text, known: _done(plans.replace(loop, text, known=known)), plans.Editable
        ),
        of_loop("POST", "/cancel", loops.cancel),
        of_loop("POST", "/approve", loops.reply, _Reply),
        of_loop("POST", "/answer", lambda loop, question, text: loops.reply(loop, question, text), _Answer),
        of_loop("POST", "/steer", lambda loop, **remark: _done(loops.steer(loop, **remark)), _Remark),
        _api("POST", "/loops/{loop}/resume", lambda r: runs.resume(folder(r), _body(r, api.Request))),
        of_loop("POST", "/continue", batches.go_on),
        of_loop("POST", "/apply", lambda loop, verified: runs.apply(loop, verified=verified)._asdict(), _Apply),
        of_loop("POST", "/undo", lambda loop: {"files": runs.undo(loop)}),
        of_loop("POST", "/pr", lambda loop, draft: {"url": batches.propose(loop, draft=draft)}, _Proposal),
        of_batch("GET", "", lambda batch, _: tables.table(batch)),
        of_batch("GET", "/limits", lambda batch, _: batches.budgets(batch, api.Request())),
        of_batch("POST", "/cancel", lambda batch, _: batches.cancel(batch)),
        of_batch("POST", "/resume", lambda batch, r: batches.resume(batch, _body(r, api.Request))),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]


def _done(_: object) -> dict[str, object]:
    return {}


def _api(method: str, path: str, answer: Answer) -> Route:
    answer = _Once(answer) if method == "POST" else answer

    async def endpoint(request: Request) -> Response:
        try:
            with explained():
                request.state.body = await _bounded(request)
                return _json(await run_in_threadpool(answer, request))
        except UserError as error:
            return _json({"error": str(error), "option": error.option}, 400)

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
