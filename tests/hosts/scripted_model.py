"""A scripted model on loopback, which real hosts take for their vendor's service.

    with ScriptedModel(reply) as model:      # model.url; model.requests holds all that was asked
        ...

`reply(request)` returns the final text, a `Tool` or a list of them, or an `HttpError`. Subagents call it at the same
time, each from a thread of its own. A request that the host makes for itself (a title, a choice of model) is
answered here. Whatever `reply` raises is raised again when the `with` ends.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import urlsplit

TOKENS_IN, TOKENS_OUT = 120, 30  # what every reply says that it used
HANG_UP = object()  # as a reply: the connection is closed with no answer
_serial = count(1)


@dataclass(frozen=True)
class Tool:
    """A call of one of the host's tools. Text for `arguments` makes it a free-form call, which only Codex has."""

    name: str
    arguments: dict | str
    namespace: str | None = None


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "The scripted model refuses."
    headers: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)  # more keys for the error object, such as `type` or `resets_at`


@dataclass(frozen=True)
class Request:
    messages: list  # (speaker, text), where the speaker is system, user, model or tool
    tools: list  # the names on offer
    body: dict = field(repr=False)

    def said(self, speaker):
        return "\n".join(text for who, text in self.messages if who == speaker)

    def latest(self, speaker):
        """What `speaker` has said since the model's last reply."""
        start = max((at for at, (who, _) in enumerate(self.messages) if who == "model"), default=0)
        return "\n".join(text for who, text in self.messages[start:] if who == speaker)

    @property
    def turn(self):
        """How often the model has replied in this conversation."""
        speakers = [who for who, _ in self.messages]
        return sum(who == "model" != before for before, who in zip([None, *speakers], speakers, strict=False))


def _plain(value):
    """All the text in a message's content, however it is nested."""
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in ("type", "role", "name", "cache_control")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_plain, value)))
    return value if isinstance(value, str) else ""


def _event(data, named=True):
    return (f"event: {data['type']}\n" if named else "") + f"data: {json.dumps(data)}\n\n"


class _Messages:
    """Anthropic's."""

    def read(self, body):
        messages = [("system", _plain(body.get("system")))]
        for message in body["messages"]:
            speaker, content = message["role"].replace("assistant", "model"), message["content"]
            for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
                is_result = block["type"] == "tool_result"
                messages.append(("tool", _plain(block.get("content"))) if is_result else (speaker, _plain(block)))
        return messages, [tool["name"] for tool in body.get("tools", ())]

    def whole(self, text, calls):
        uses = [
            {"type": "tool_use", "id": f"toolu_{next(_serial)}", "name": c.name, "input": c.arguments} for c in calls
        ]
        return {
            "id": f"msg_{next(_serial)}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": uses or [{"type": "text", "text": text}],
            "stop_reason": "tool_use" if uses else "end_turn",
            "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
        }

    def stream(self, text, calls):
        message = self.whole(text, calls)
        events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
        for index, block in enumerate(message["content"]):
            if calls:
                empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            else:
                empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
            events += [
                {"type": "content_block_start", "index": index, "content_block": block | empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        ending = {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
        return "".join(map(_event, [*events, ending, {"type": "message_stop"}]))


class _Responses:
    """OpenAI's, for Codex."""

    def read(self, body):
        messages, offered = [("system", body.get("instructions") or "")], list(body.get("tools") or ())
        speakers = {"assistant": "model", "developer": "system", "system": "system"}
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "additional_tools":
                offered += item["tools"]
            elif kind in ("function_call", "custom_tool_call"):
                messages.append(("model", _plain(item)))
            elif "output" in item:
                messages.append(("tool", _plain(item["output"])))
            else:
                messages.append((speakers.get(item.get("role"), "user"), _plain(item.get("content", item))))
        return messages, [tool.get("name") for group in offered for tool in group.get("tools", [group])]

    def whole(self, text, calls):
        output = []
        for call in calls:
            item = {"call_id": f"call_{next(_serial)}", "name": call.name}
            if isinstance(call.arguments, str):
                item |= {"type": "custom_tool_call", "input": call.arguments}
            else:
                item |= {"type": "function_call", "namespace": call.namespace, "arguments": json.dumps(call.arguments)}
            output.append(item)
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        return {"id": f"resp_{next(_serial)}", "output": output or [message], "usage": usage}

    def stream(self, text, calls):
        response = self.whole(text, calls)
        events = [
            {"type": "response.created", "response": {"id": response["id"]}},
            *({"type": "response.output_item.done", "item": item} for item in response["output"]),
            {"type": "response.completed", "response": response},
        ]
        return "".join(map(_event, events))


class _Chat:
    """Chat completions, for OpenCode, Copilot and Hermes."""

    def read(self, body):
        speakers = {"assistant": "model", "developer": "system"}
        messages = [(speakers.get(one["role"], one["role"]), _plain(one.get("content"))) for one in body["messages"]]
        return messages, [tool.get("function", tool).get("name") for tool in body.get("tools") or ()]

    def whole(self, text, calls, key="message"):
        message = {"role": "assistant", "content": text}
        for index, call in enumerate(calls):
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            entry = {"index": index, "id": f"call_{next(_serial)}", "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        choice = {"index": 0, key: message, "finish_reason": "tool_calls" if calls else "stop"}
        return {"id": f"chat_{next(_serial)}", "model": "scripted", "choices": [choice], "usage": usage}

    def stream(self, text, calls):
        return _event(self.whole(text, calls, "delta"), named=False) + "data: [DONE]\n\n"


class _Gemini:
    def read(self, body):
        messages = [("system", _plain(body.get("systemInstruction")))]
        for content in body["contents"]:
            for part in content["parts"]:
                answer = part.get("functionResponse")
                messages.append(("tool", _plain(answer["response"])) if answer else (content["role"], _plain(part)))
        return messages, [one["name"] for tool in body.get("tools", ()) for one in tool.get("functionDeclarations", ())]

    def whole(self, text, calls):
        parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls]
        candidate = {"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        return {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": TOKENS_IN + TOKENS_OUT}}

    def stream(self, text, calls):
        return _event(self.whole(text, calls), named=False)


_DIALECTS = {
    "messages": _Messages(),
    "responses": _Responses(),
    "completions": _Chat(),
    "generateContent": _Gemini(),
    "streamGenerateContent": _Gemini(),
}
# Any text does for a title. Gemini's router wants these keys.
_ASIDE = json.dumps({"complexity_reasoning": "Simple.", "complexity_score": 1})
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


class _Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        self._fail(HttpError(404, "The scripted model has no such endpoint."))

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        endpoint = urlsplit(self.path).path.replace(":", "/").rpartition("/")[2]
        if not (dialect := _DIALECTS.get(endpoint)):
            self.do_GET()
            return
        body = json.loads(data)
        reply = self.server.model._answer(dialect, body)
        if reply is HANG_UP:
            return
        if isinstance(reply, HttpError):
            self._fail(reply)
            return
        text, calls = (reply, []) if isinstance(reply, str) else ("", [reply] if isinstance(reply, Tool) else reply)
        if body.get("stream") or endpoint.startswith("stream"):
            self._send(200, dialect.stream(text, calls), {"Content-Type": "text/event-stream"})
        else:
            self._send(200, json.dumps(dialect.whole(text, calls)), {})

    def _fail(self, error):
        """In a form that the clients of all four dialects read."""
        inner = {"type": _ERROR_TYPES.get(error.status, "api_error"), "message": error.message}
        code = {"code": error.status} if "Content" in self.path else {}
        self._send(error.status, json.dumps({"type": "error", "error": inner | code | error.details}), error.headers)

    def _send(self, status, text, headers):
        data = text.encode()
        with suppress(ConnectionError):  # a host that is exiting does not wait
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class ScriptedModel:
    def __init__(self, reply):
        self.reply, self.requests, self._raised = reply, [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Exchange)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._raised:
            raise self._raised[0]

    def _answer(self, dialect, body):
        try:
            request = Request(*dialect.read(body), body)
            if not request.tools or "thread_title" in str(body.get("client_metadata")):
                return _ASIDE
            self.requests.append(request)
            return self.reply(request)
        except Exception as error:
            self._raised.append(error)
            return HttpError(400, f"The script failed: {error!r}")
