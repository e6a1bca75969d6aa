"""Plans through gunicorn, against `json.loads` of the same body with the garbage collector off."""

import gc
import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from statistics import quantiles

from rich.console import Console
from rich.table import Table

from tests.benchmarks.bodies import LARGE, MEDIUM, body, in_subprocess
from tests.benchmarks.quotes import deployment
from tests.benchmarks.shapes import CONTENDED_SHAPES, SHAPES
from tests.support.objects import ago
from tests.support.server import children, serve

URL = (
    f"/deschedule-plan?profiles=AffinityAndTaints,TopologyAndDuplicates,LifecycleAndUtilization&now={ago(0)}"
)
MB = 10**6
ROUNDS = 3
TARGETS = {"forecast=false": 1.5, "forecast=true": 3, "safe=true": 5}  # for the large cluster


def _loads_seconds(path):
    """Time a second load: the first also pays for getting the memory, which would flatter the service."""
    gc.disable()
    data = path.read_bytes()
    json.loads(data)
    started = time.perf_counter()
    value = json.loads(data)
    seconds = time.perf_counter() - started
    del value
    return seconds


def _send(server, path, query, url=URL):
    """Return the status, and the seconds from the first byte sent to the last byte received."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=600, blocksize=2**20)
    with closing(connection), path.open("rb") as file:
        started = time.perf_counter()
        connection.request("POST", f"{url}&{query}", file, {"Content-Length": str(path.stat().st_size)})
        reply = connection.getresponse()
        reply.read()
        return reply.status, time.perf_counter() - started


def _seconds(server, path, query, url=URL):
    status, seconds = _send(server, path, query, url)
    assert status == 200, status
    return seconds


def _best(*measures):
    """The measures take turns, so that a slow spell of the machine does not fall on one of them alone."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


@contextmanager
def server_table(title, *columns):
    table = Table(*columns, title=title)
    with serve() as server:
        yield server, table.add_row
    Console(width=110).print(table)


def speed():
    columns = ("Pods", "Body", "json.loads", "Mode", "Request", "Ratio", "Target")
    with server_table("Plans (best of 3)", *columns) as (server, row):
        for size in (MEDIUM, LARGE):
            path = body(size)
            requests = (partial(_seconds, server, path, query) for query in TARGETS)
            yardstick, *times = _best(partial(in_subprocess, _loads_seconds, path), *requests)
            for (query, target), seconds in zip(TARGETS.items(), times, strict=True):
                figures = (f"{yardstick:.2f} s", query, f"{seconds:.2f} s", f"{seconds / yardstick:.1f}")
                shown = str(target) if size == LARGE else ""
                row(f"{size[1]:,}", f"{path.stat().st_size / MB:.0f} MB", *figures, shown)


def anonymous_memory(pid):
    """Add up a process and all below it. Mapped files, which the system can drop, do not count."""
    own = 0
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024
    return own + sum(map(anonymous_memory, children(pid)))


def memory():
    columns = ("Body", "Size", "Request", "Before", "Peak", "After")
    with server_table("Memory of the whole server, safe=true (target: under 1,500 MB)", *columns) as (
        server,
        row,
    ):
        for form in ("compact", "indented", "gzip"):
            path, pid = body(LARGE, form), server.process.pid
            before = peak = anonymous_memory(pid)
            with ThreadPoolExecutor(1) as pool:
                request = pool.submit(_seconds, server, path, "safe=true")
                while not request.done():
                    peak = max(peak, anonymous_memory(pid))
                    time.sleep(0.05)
            time.sleep(1)
            sizes = [
                f"{each / MB:,.0f} MB" for each in (path.stat().st_size, before, peak, anonymous_memory(pid))
            ]
            row(form, sizes[0], f"{request.result():.1f} s", *sizes[1:])


def shapes():
    columns = ("Shape", "Mode", "15,000 pods", "150,000 pods", "Growth")
    title = "Ten times the pods (best of 3; target: at most 15 times the time)"
    with server_table(title, *columns) as (server, row):
        for shape in (None, *SHAPES):
            name = shape.__name__.replace("_", " ") if shape else "as generated"
            paths = [body(size, shape=shape) for size in (MEDIUM, LARGE)]
            for query in TARGETS:
                before, after = _best(*(partial(_seconds, server, path, query) for path in paths))
                row(name, query, f"{before:.2f} s", f"{after:.1f} s", f"{after / before:.1f}")


def contention():
    title = "Five times the pods, safe (best of 3; target: at most 7 times the time)"
    url = URL.replace("LifecycleAndUtilization", "LongLifecycle")
    with server_table(title, "Shape", "Seed", "2,000 pods", "10,000 pods", "Growth") as (server, row):
        for shape, (seed, is_full) in product(CONTENDED_SHAPES, [(17, False), (1, True)]):
            paths = [body((n // 30, n), shape=shape, seed=seed, is_full=is_full) for n in (2_000, 10_000)]
            before, after = _best(*(partial(_seconds, server, path, "safe=true", url) for path in paths))
            figures = f"{before:.2f} s", f"{after:.1f} s", f"{after / before:.1f}"
            row(shape.__name__.replace("_", " "), str(seed), *figures)


def yaml_speed():
    with server_table("YAML, forecast=false (target: 10 MB/s)", "Body", "Request", "Speed") as (server, row):
        path = body(MEDIUM, "yaml")
        size, [seconds] = path.stat().st_size / MB, _best(partial(_seconds, server, path, "forecast=false"))
        row(f"{size:.0f} MB", f"{seconds:.1f} s", f"{size / seconds:.1f} MB/s")


def _quote_until(server, done):
    latencies, failures = [], 0
    while not done.wait(0.01):
        started = time.perf_counter()
        failures += server.post("/quote", deployment()).status_code != 200
        latencies.append(1000 * (time.perf_counter() - started))
    return latencies, failures


def crowded():
    title = "Quotes while four of the largest plans are sent at once (target: p99 under 100 ms)"
    with (
        server_table(title, "Plans", "Quotes", "Failed", "p50", "p99") as (server, row),
        ThreadPoolExecutor(5) as pool,
    ):
        path, done = body(LARGE), threading.Event()
        quoting = pool.submit(_quote_until, server, done)
        try:
            statuses = sorted(status for status, _ in pool.map(lambda _: _send(server, path, ""), range(4)))
        finally:
            done.set()
        latencies, failures = quoting.result()
        cuts = quantiles(latencies, n=100)
        row(str(statuses), f"{len(latencies):,}", str(failures), f"{cuts[49]:.1f} ms", f"{cuts[98]:.1f} ms")
