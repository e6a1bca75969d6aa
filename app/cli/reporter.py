"""Send a stream of pod events to `POST /usage` in batches, through outages of the service."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw

from app.cli.inputs.watch import Event
from app.cli.output.terminal import warn
from app.errors import ProblemError, TooLargeError

_BATCH = 500
_LONGEST_PAUSE_SECONDS = 15
_PATIENCE_SECONDS = 600  # for the service to come back, once the input has ended
_POSITION = re.compile(r"\[(\d+)\]\.?")


class Reporter:
    """Events are timed when they are read, so an outage delays them without changing a bill."""

    def __init__(self, send: Callable[[list[Raw]], Any], interval: float, resend_interval: float) -> None:
        self._send, self._interval, self._resend_interval = send, interval, resend_interval
        self._waiting: deque[Raw] = deque()
        self._running: dict[str, Raw] = {}  # by UID
        self._reading = threading.Lock()
        self._input_ended = threading.Event()
        self._input_error: Exception | None = None
        self._batch = _BATCH
        self.sent = self.refused = 0

    def run(self, events: Iterable[Event], observed_at: str | None) -> None:
        threading.Thread(target=self._read, args=(events, observed_at), daemon=True).start()
        resent_at = time.monotonic()
        try:
            while not self._input_ended.wait(self._interval):
                if not observed_at and time.monotonic() - resent_at >= self._resend_interval:
                    self._see_running_pods_again()
                    resent_at = time.monotonic()
                self._flush()
        except KeyboardInterrupt:
            self._input_ended.set()
        self._flush()
        if self._input_error:
            raise self._input_error

    def _read(self, events: Iterable[Event], observed_at: str | None) -> None:
        try:
            for event in events:
                pod = Raw(msgspec.json.encode(event["object"]))
                with self._reading:
                    self._queue(event.get("type"), pod, event.get("observedAt") or observed_at)
                    self._track(event, pod)
        except Exception as error:  # raised in the main thread, once what came before it is sent
            self._input_error = error
        finally:
            self._input_ended.set()

    def _queue(self, kind: object, pod: Raw, observed_at: object = None) -> None:
        event = {"type": kind, "object": pod, "observedAt": observed_at or datetime.now(UTC)}
        self._waiting.append(Raw(msgspec.json.encode(event)))

    def _track(self, event: Event, pod: Raw) -> None:
        with suppress(KeyError, TypeError, AttributeError):  # the service says what is wrong with such a pod
            uid, status = event["object"]["metadata"]["uid"], event["object"]["status"]
            if event["type"] == "DELETED" or status.get("phase") in ("Succeeded", "Failed"):
                self._running.pop(uid, None)
            elif status.get("startTime"):
                self._running[uid] = pod

    def _see_running_pods_again(self) -> None:
        """A pod is billed only up to its latest sighting, and a watch says nothing of a quiet one."""
        with self._reading:
            for pod in self._running.values():
                self._queue("MODIFIED", pod)

    def _flush(self) -> None:
        pause, waited_since_end = 1, 0
        while self._waiting:
            try:
                self._send_batch()
                pause = 1
            except ProblemError as problem:
                has_ended = self._input_ended.is_set()
                is_hopeless = has_ended and (not self.sent or waited_since_end >= _PATIENCE_SECONDS)
                if problem.status not in (408, 503) or is_hopeless:
                    raise
                warn(f"{problem.detail}. {len(self._waiting):,} sightings wait; trying again in {pause} s")
                time.sleep(pause)
                waited_since_end += pause if has_ended else 0
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _send_batch(self) -> None:
        with self._reading:
            batch = list(islice(self._waiting, self._batch))
        try:
            warnings = self._send(batch)["warnings"]
        except ProblemError as problem:
            self._drop_refused(batch, problem)
            return
        self._replace(len(batch), [])
        self.sent += len(batch)
        for notice in warnings:
            warn(_about(batch, notice.get("path", ""), notice["message"]))

    def _drop_refused(self, batch: list[Raw], problem: ProblemError) -> None:
        """One pod that cannot be billed must not hold up the others."""
        faults = {int(match[1]): each for each in problem.faults if (match := _POSITION.match(each.path))}
        if faults:
            for fault in faults.values():
                warn(f"Not reported: {_about(batch, fault.path, fault.message)}")
            self._replace(len(batch), [each for position, each in enumerate(batch) if position not in faults])
            self.refused += len(faults)
        elif isinstance(problem, TooLargeError) and len(batch) > 1:
            self._batch = len(batch) // 2
        else:
            raise problem

    def _replace(self, count: int, kept: list[Raw]) -> None:
        with self._reading:
            for _ in range(count):
                self._waiting.popleft()
            self._waiting.extendleft(reversed(kept))


def _about(batch: list[Raw], path: str, message: str) -> str:
    """Name the pod, since its place in a batch means nothing to the reader."""
    with suppress(KeyError, TypeError):
        if match := _POSITION.match(path):
            metadata = msgspec.json.decode(batch[int(match[1])])["object"]["metadata"]
            field = path[match.end() :].removeprefix("object").lstrip(".")
            return ": ".join(filter(None, (f"{metadata['namespace']}/{metadata['name']}", field, message)))
    return message
