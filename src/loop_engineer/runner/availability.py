"""Which providers can be called now. A run's steps, and a batch's loops, share what one of them has found out."""

import threading
import time
from collections import Counter
from collections.abc import Sequence

from loop_engineer.engine.limits import FailedCall, Stop, after_failed_call
from loop_engineer.runner.models import Spec
from loop_engineer.store.batches import Batch


class Availability:
    def __init__(self, deadline: float, batch: Batch | None = None) -> None:
        self._batch = batch
        self._deadline, self._lock = deadline, threading.Lock()  # on the monotonic clock
        self._until: dict[str, float] = {}
        self._waits: Counter[str] = Counter()
        self._lost: dict[str, Stop] = {}
        self.why: dict[str, str] = {}

    def next(self, specs: Sequence[Spec]) -> tuple[Spec, float] | Stop:
        """The first that can be called, or else the soonest, with the seconds until then."""
        with self._lock:
            if not (left := [spec for spec in specs if str(spec) not in self._lost]):
                if self._batch:
                    self._batch.halt(self._lost[str(specs[0])].reason)
                return self._lost[str(specs[0])]
            now = time.monotonic()
            for key in map(str, left):
                if (
                    self._batch
                    and (seconds := self._batch.paused_for(key)) > max(0, self._until.get(key, 0) - now) + 0.1
                ):
                    self._until[key], self.why[key] = now + seconds, f"another loop of the batch could not call {key}"
            return min(((spec, max(0, self._until.get(str(spec), 0) - now)) for spec in left), key=lambda pair: pair[1])

    def answered(self, spec: Spec) -> None:
        with self._lock:
            self._waits.pop(str(spec), None)

    def failed(self, spec: Spec, call: FailedCall) -> None:
        with self._lock:
            key, now = str(spec), time.monotonic()
            if self._until.get(key, 0) > now:  # a step beside this one has just heard the same
                return
            then = after_failed_call(call, self._waits[key], self._deadline - now, time_in)
            self.why[key] = f"{call.provider} is {call.trouble} ({call.error})"
            self._waits[key] += 1
            if isinstance(then, Stop):
                self._lost[key] = then
            else:
                self._until[key] = now + (then or 0)
                if self._batch and call.kind == "limit":
                    self._batch.pause(key, then or 0)


def time_in(seconds: float) -> str:
    return time.strftime("%a %H:%M:%S", time.localtime(time.time() + seconds))
