"""Input past a limit is refused by name, by a worker whose memory and processor time are capped."""

import io
import json
import os
import resource
import zipfile
from pathlib import Path

import pytest

from app.settings import MIB, Limits
from tests.support.server import serve, wait_until
from tests.support.tokens import bearer
from tests.support.wire import MANIFEST, POD, SLOW, SNAPSHOT, packed

LIMITS = Limits(max_snapshot_bytes=128 * MIB)  # the default would fill 2 GiB of disk
SCHEDULE_STEPS = 1_000_000  # the default is several seconds of work
MEMORY_CAP = 512 * MIB
CPU_SECONDS_CAP = 10  # to stop work that has no bound, and not to time the rest


def pod_with(cpu):
    container = {"name": "app", "resources": {"requests": {"cpu": cpu}}}
    return json.dumps(POD | {"spec": {"containers": [container]}}).encode()


def keys(form, separator):
    return separator.join(form % number for number in range(2_500_000))


def alias_bomb():
    levels = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 9)}]" for level in range(1, 12)]
    return "\n".join(["kind: Pod", "l0: &l0 x", *levels]).encode()


def workbook_bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100 * MIB))
    return file.getvalue()


def cron_jobs():
    job = {"spec": {"template": {"spec": POD["spec"]}}}
    spec = {"timeZone": "Europe/Berlin", "concurrencyPolicy": "Forbid", "jobTemplate": job}
    return [
        {
            "kind": "CronJob",
            "metadata": {"name": f"job-{minute}"},
            "spec": spec | {"schedule": f"{minute}-59 * * * *"},
        }
        for minute in range(50)
    ]


QUOTE, BATCH, PLAN, CATALOGS = "/quote", "/quote/batch", "/deschedule-plan", "/catalogs"
ITEMS = b'{"kind": "List", "items": ['
CONTAINERS = b'{"kind": "Pod", "metadata": {"name": "a"}, "spec": {"nodeName": "free", "containers": ['
YEARS = "start=2030-01-01T00:00:00Z&end=2039-01-01T00:00:00Z"
# The limit, the route, and a function that makes the body.
CASES = [
    ("max_quote_bytes", QUOTE, lambda: bytes(LIMITS.max_quote_bytes + 1)),
    ("max_quote_bytes", QUOTE, lambda: packed(b"", b" ", 4096)),
    ("max_batch_bytes", BATCH, lambda: packed(b"", b" ", 4096)),
    ("max_catalog_bytes", CATALOGS, lambda: packed(b"", b" ", 512)),
    ("max_unpacked_xlsx_bytes", CATALOGS, workbook_bomb),
    ("max_catalog_rows", CATALOGS, lambda: packed(b"family,cpu,memory,price\n", b"a,1,1Gi,1\n", 3)),
    ("max_snapshot_bytes", "/what-if?drain=a", lambda: bytes(LIMITS.max_snapshot_bytes + 1)),
    ("max_snapshot_bytes", PLAN, lambda: packed(b"", b" ", 4096)),
    ("max_yaml_bytes", PLAN, lambda: packed(b"items:\n", b"- a: b\n", 100)),
    ("max_depth", QUOTE, lambda: b'{"a":' * 1_000_000),
    ("max_depth", QUOTE, lambda: b"[" * 500_000),
    ("max_depth", QUOTE, lambda: b"[" * 5_000_000),
    ("max_depth", QUOTE, lambda: b"a: " + b"[" * 5_000_000),
    ("max_depth", PLAN, lambda: b"- " * 1_000_000),
    ("max_depth", CATALOGS, lambda: b"families: " + b"[" * 1_000_000),
    ("max_alias_nodes", QUOTE, alias_bomb),
    ("max_manifest_objects", QUOTE, lambda: packed(ITEMS, b"{},", 30, b"{}]}")),
    ("max_manifest_objects", QUOTE, lambda: packed(b"[", b"{},", 30, b"{}]")),
    ("max_manifest_objects", QUOTE, lambda: packed(b"", b'{"a":1}', 30)),
    ("max_manifest_objects", QUOTE, lambda: packed(b"", b"---\nkind: Service\n", 30)),
    ("max_manifest_objects", QUOTE, lambda: packed(b"items:\n", b"- {}\n", 30)),
    ("max_snapshot_objects", PLAN, lambda: packed(ITEMS, b"{},", 100, b"{}]}")),
    ("max_batch_requests", BATCH, lambda: packed(b"[", b"{},", 60, b"{}]")),
    ("max_batch_requests", BATCH, lambda: packed(b'{"requests": [', b"{},", 60, b"{}]}")),
    ("max_object_keys", QUOTE, lambda: b"{%s}" % keys(b'"%d":0', b",")),
    ("max_object_keys", QUOTE, lambda: b"[{%s}]" % keys(b'"%d":0', b",")),
    ("max_object_keys", QUOTE, lambda: b'{"manifest":{%s}}' % keys(b'"%d":0', b",")),
    ("max_object_keys", QUOTE, lambda: keys(b"k%d: 0", b"\n")),
    ("max_object_keys", QUOTE, lambda: [dict.fromkeys(range(60_000), 0)] * 30),
    ("max_option_bytes", QUOTE, lambda: packed(b'{"manifest": {}, "replicas": [', b"{},", 30, b"{}]}")),
    ("max_workload_bytes", QUOTE, lambda: packed(CONTAINERS, b"{},", 30, b"{}]}}")),
    ("max_pod_containers", QUOTE, lambda: CONTAINERS + b"{}," * 50_000 + b"{}]}}"),
    (
        "max_plan_memory_bytes",
        PLAN,
        lambda: packed(SNAPSHOT[:-1] + b"," + CONTAINERS, b"{},", 120, b"{}]}}]"),
    ),
    ("max_quantity_digits", QUOTE, lambda: pod_with("9" * 500_000)),
    ("max_quantity_exponent", QUOTE, lambda: pod_with("1e999999999")),
    ("max_replicas", f"{QUOTE}?replicas={10**30}", lambda: MANIFEST),
    ("max_period_seconds", f"{QUOTE}?durationSeconds={10**30}", lambda: MANIFEST),
    ("max_schedule_steps", f"{QUOTE}?runSeconds=90&{YEARS}", cron_jobs),
]


@pytest.fixture(scope="module")
def server():
    with serve(
        workers=1,
        max_snapshot_bytes=LIMITS.max_snapshot_bytes,
        max_plan_memory_bytes=MEMORY_CAP // 2,
        max_schedule_steps=SCHEDULE_STEPS,
    ) as running:
        running.token = bearer(running.podplan("token", "create", "tester", "--scope", "plan,catalogs"))
        yield running


def cap(pid):
    """Past either cap the process, or a plan's child that inherits them, fails."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    seconds = ticks // os.sysconf("SC_CLK_TCK") + CPU_SECONDS_CAP
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY_CAP, resource.RLIM_INFINITY))


@pytest.mark.parametrize(("limit", "path", "body"), CASES)
def test_input_past_a_limit_is_refused_by_name_within_the_caps(server, limit, path, body):
    [worker] = wait_until(server.workers)
    cap(worker)
    reply = server.post(path, body(), server.token)
    assert reply.status_code in (413, 422)
    assert f"PODPLAN_{limit.upper()}" in reply.json["detail"]
    assert server.workers() == [worker]


def test_a_plan_is_stopped_at_its_time_limit():
    with serve(workers=1, max_plan_seconds=2, max_concurrent_plans=1) as server:
        assert "PODPLAN_MAX_PLAN_SECONDS" in server.post(PLAN, SLOW).json["detail"]
        wait_until(lambda: server.post(PLAN, SNAPSHOT).status_code == 200, 10)
