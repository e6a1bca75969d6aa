"""Prometheus metrics, summed over all workers of a server."""

import os
import threading

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector

from app.api.shared_directory import shared_directory, under_gunicorn

_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
Labels = tuple[str, str, int, str]  # route, method, status, problem code


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "podplan_http_requests",
            "Requests answered. The code is the problem's, or empty.",
            ("route", "method", "status", "code"),
            registry=self._registry,
        )
        self._durations = Histogram(
            "podplan_http_request_duration_seconds",
            "Time until the reply starts, the upload included.",
            ("route", "method"),
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._series: dict[Labels, tuple[Counter, Histogram]] = {}
        self._lock = threading.Lock()

    def count(self, labels: Labels, seconds: float) -> None:
        try:
            requests, durations = self._series.get(labels) or self._bind(labels)
        except OSError:  # no room for a new series, which must not fail the request
            return
        requests.inc()
        durations.observe(seconds)

    def exposition(self) -> bytes:
        if not under_gunicorn():
            return generate_latest(self._registry)
        with self._lock:
            _share_between_workers()
        merged = CollectorRegistry()
        MultiProcessCollector(merged)  # type: ignore[no-untyped-call]
        return generate_latest(merged)

    def _bind(self, labels: Labels) -> tuple[Counter, Histogram]:
        with self._lock:
            if under_gunicorn():
                _share_between_workers()
            self._series[labels] = self._requests.labels(*labels), self._durations.labels(*labels[:2])
            return self._series[labels]


def _share_between_workers() -> None:
    if _DIRECTORY_VARIABLE not in os.environ:
        os.environ[_DIRECTORY_VARIABLE] = str(shared_directory())
        # The library chose where values live when it was imported, before the folder was known.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
