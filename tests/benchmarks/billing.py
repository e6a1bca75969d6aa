"""Usage reports and statements through gunicorn, on both databases."""

import json
import random
import re
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.table import Table

from app.billing.usage import rows
from app.billing.usage.facts import Measurement, PodFacts
from app.pricing.tariff import PodSize
from app.store import accounts
from app.store.database import Database
from tests.support.clusters import Shape, make_cluster
from tests.support.postgres import running_postgres
from tests.support.server import serve
from tests.support.usage import HOUR, OCTOBER

BATCH, BATCHES, CLIENTS = 500, 40, 2
STATEMENT_PODS = 100_000, 1_000_000
GIB = 2**30


def _databases():
    with tempfile.TemporaryDirectory() as folder:
        yield "SQLite", f"sqlite:///{folder}/podplan.db"
    with running_postgres() as postgres:
        yield "PostgreSQL", postgres.new_database()


def _batches():
    """Pods of the size that kubectl prints, each with its own UID."""
    pods = [each for each in make_cluster(1, Shape(30, 600, full=True)) if each["kind"] == "Pod"]
    pods = [each for each in pods if each["status"]["phase"] == "Running"]
    for _ in range(BATCHES):
        batch = [
            each
            | {
                "metadata": each["metadata"] | {"uid": str(uuid.uuid4())},
                "status": each["status"] | {"startTime": OCTOBER.isoformat()},
            }
            for each in random.choices(pods, k=BATCH)
        ]
        yield json.dumps(batch).encode()


def _sightings_a_second(server, bodies, hours):
    def send(body):
        reply = server.post(f"/usage?accountFrom=namespace&observedAt={OCTOBER + hours * HOUR:%FT%TZ}", body)
        assert reply.status_code == 200, reply.json

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, bodies))
    return BATCH * BATCHES / (time.perf_counter() - started)


def sightings():
    random.seed(1)
    bodies = list(_batches())
    title = f"Sightings a second, in batches of {BATCH} pods of {len(bodies[0]) // BATCH:,} bytes"
    table = Table("Database", "New pods", "Seen again", title=title)
    for name, url in _databases():
        with serve(database_url=url) as server:
            table.add_row(name, *(f"{_sightings_a_second(server, bodies, hours):,.0f}" for hours in (1, 2)))
    Console(width=110).print(table)


def _add_pods(url, account, count):
    """Write what reports of finished pods would leave: 50 namespaces, 4 sizes and runs of up to 3 hours."""
    database, first = Database(url), int(OCTOBER.timestamp())
    sizes = [PodSize(1000 * cores, 2000 * cores * GIB, 0) for cores in (1, 2, 4, 8)]
    uids = [str(uuid.uuid4()) for _ in range(count)]

    def pod(uid):
        start, size = first + random.randrange(30 * 86400), random.choice(sizes)
        end = start + random.randrange(1, 3 * 3600)
        names = account, "example", None, f"team-{random.randrange(50)}", f"job-{uid[:8]}", '{"app":"job"}'
        return PodFacts(
            uid, *names, end, start, end, end, (Measurement(size, size.cpu, size.memory),), ((0, size),)
        )

    for offset in range(0, count, 20_000):
        with database.session() as session:
            accounts.add_missing(session, [account], "CNY", "UTC")
            rows.add_pods(session, map(pod, uids[offset : offset + 20_000]))
    database.close()


def _timed(server, method, path, count):
    started = time.perf_counter()
    reply = server.request(method, path, timeout=900)
    seconds = time.perf_counter() - started
    assert sum(each["pods"] for each in reply.json["lines"]) == count
    return seconds


def _peak_megabytes(server):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in server.workers())
    return max(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in statuses) // 1000


def statements():
    random.seed(1)
    table = Table("Database", "Pods", "Draft", "Closing", "Worker's peak memory", title="Statements")
    for name, url in _databases():
        baseline = None
        for count in STATEMENT_PODS:
            with serve(database_url=url, workers=1) as server:
                _add_pods(url, f"pods-{count}", count)
                path = f"/statements/pods-{count}/2025-10"
                seconds = _timed(server, "GET", path, count), _timed(server, "POST", f"{path}/close", count)
                baseline = baseline or seconds
                times = (
                    f"{each:.1f} s ({each / base:.1f}x)" for each, base in zip(seconds, baseline, strict=True)
                )
                table.add_row(name, f"{count:,}", *times, f"{_peak_megabytes(server)} MB")
    Console(width=110).print(table)
