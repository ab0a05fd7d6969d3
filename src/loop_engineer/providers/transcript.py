"""What a call prints, as it comes: a redacted and capped file for people, and as much as its result needs."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from loop_engineer.base import files
from loop_engineer.base.redact import MASK, redact
from loop_engineer.base.templates import line, printable
from loop_engineer.providers.base import Entry, Provider, json_object

MAX_HEAD, MAX_END = 12 * files.MB, files.MB  # of the file, over all calls of a step
MAX_ENTRY = 4000
MAX_LINE = 2 * files.MB  # a result has at most 1 MB
MAX_DENIED = 10
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_LEAST_SECRET = 8


class Tail:
    """The latest lines that fit a size."""

    def __init__(self, size: int) -> None:
        self.rows: deque[bytes] = deque()
        self.room, self.lost = size, 0

    def add(self, row: bytes) -> None:
        self.rows.append(row)
        self.room -= len(row) + 50  # what Python needs to hold one
        while self.room < 0 and len(self.rows) > 1:
            gone = len(self.rows.popleft())
            self.room, self.lost = self.room + gone + 50, self.lost + gone

    @property
    def text(self) -> str:
        return b"".join(list(self.rows)).decode(errors="replace")


class Transcript:
    def __init__(self, provider: Provider, file: IO[bytes], env: Mapping[str, str]) -> None:
        self._provider, self._file, self._lock = provider, file, threading.Lock()
        self._secrets = [
            v
            for name, v in env.items()
            if _SECRET_NAME.search(name) and len(v) >= _LEAST_SECRET and not os.path.isabs(v)
        ]
        self._counted, self._end, self._in_key = Tail(MAX_LINE), Tail(MAX_END), False
        self._out, self._err = Tail(MAX_LINE), Tail(64 * files.KB)
        self._action = ""
        self.heard, self.is_busy = time.monotonic(), False  # busy: a tool has begun, and not ended
        self.denied: dict[str, None] = {}

    @property
    def output(self) -> tuple[str, str]:
        with self._lock:
            return self._counted.text + self._out.text, self._err.text

    @property
    def action(self) -> str:
        return line(self.masked(self._action))[:200]

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return redact(printable(text))

    def follow(self, source: int, is_stdout: bool) -> None:
        for row in self._lines(source):
            with self._lock:
                event = json_object(row.decode(errors="replace")) if is_stdout and row.startswith(b"{") else {}
                (
                    self._err
                    if not is_stdout
                    else self._counted
                    if event and self._provider.counts(event)
                    else self._out
                ).add(row)
                entries = None
                with suppress(AttributeError, TypeError, KeyError):  # a shape that this version does not know
                    described = self._provider.describe(event) if event else None
                    entries = None if described is None else [Entry(kind, str(text)) for kind, text in described]
                for entry in self._plain(row, is_stdout) if entries is None else entries:
                    self._add(entry)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            if self._end.lost:
                self._file.write(f"[... {self._end.lost / files.MB:.1f} MB left out ...]\n".encode())
            self._file.writelines(self.masked(row.decode(errors="replace")).encode() for row in self._end.rows)
            self._file.close()

    def _lines(self, source: int) -> Iterator[bytes]:
        """Of one that is too long, only its start."""
        begun = b""
        with open(source, "rb", buffering=0) as stream:
            while chunk := stream.read(65536):
                self.heard = time.monotonic()
                *ended, rest = chunk.split(b"\n")
                for row in ended:
                    yield begun + row + b"\n"
                    begun = b""
                begun += rest if len(begun) < MAX_LINE else b""
        if begun:
            yield begun

    def _plain(self, row: bytes, is_stdout: bool) -> Iterator[Entry]:
        text, was_in_key = row[: 2 * MAX_ENTRY].decode(errors="replace"), self._in_key
        self._in_key = "-----END " not in text and (
            was_in_key or bool(re.search("-----BEGIN .*PRIVATE KEY[A-Z ]*-----\\s*$", text))
        )
        denied = not is_stdout and self._provider.denial and re.search(self._provider.denial, text)
        if not was_in_key:
            yield Entry("is denied", denied[0]) if denied else Entry("says" if is_stdout else "notes", text)

    def _add(self, entry: Entry) -> None:
        text = entry.text.strip("\n") or (self._action if entry.kind == "is denied" else "")
        if len(text) > MAX_ENTRY:  # between words, so that no part of a secret escapes its mask
            start, end = (
                re.sub(r"(?<!\S)\S{1,500}\Z", "", text[: MAX_ENTRY - 1000]),
                re.sub(r"\A\S{1,500}(?!\S)", "", text[-1000:]),
            )
            text = f"{start}\n[... cut ...]\n{'' if 'PRIVATE KEY' in text else end}"
        if entry.kind != "notes":
            self.is_busy = entry.kind == "does"
        if entry.kind == "does":
            self._action = text
        elif entry.kind == "is denied" and len(self.denied) < MAX_DENIED:
            self.denied[line(self.masked(text))[:300]] = None
        if not text or self._file.closed:
            return
        shown = f"{time.strftime('%H:%M:%S')} {entry.kind}: {text}".replace("\n", "\n    ") + "\n"
        with suppress(OSError):  # a full disk must not stall the call
            if self._file.tell() < MAX_HEAD:
                self._file.write(self.masked(shown).encode(errors="replace"))
            elif self._file.tell() < MAX_HEAD + 3 * MAX_END:
                self._end.add(shown.encode(errors="replace"))


def opened(provider: Provider, path: Path, env: Mapping[str, str]) -> Transcript:
    file = path.open("ab", buffering=0)
    file.write(f"{time.strftime('%H:%M:%S')} Calling {provider.name}\n".encode())
    return Transcript(provider, file, env)
