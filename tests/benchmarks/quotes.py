"""Quotes a second through gunicorn, against a bare Flask route that parses the same bodies."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from flask import Flask, Response, request
from rich.console import Console
from rich.table import Table

from tests.support.postgres import running_postgres
from tests.support.server import ROOT, serve

SECONDS = int(os.environ.get("BENCH_SECONDS", "3"))
ROUNDS = 3
CONNECTIONS = 16
BATCH = 500
BATCH_CONNECTIONS = 6
DISTINCT = 60_000  # far more than the service's caches hold

# Sends the lines of a file in turn, and prints its figures as JSON.
_SCRIPT = """
local bodies, sent, key = {}, 0, nil
function init(args)
  for line in io.lines(args[1]) do bodies[#bodies + 1] = line end
  key = args[2]
end
function request()
  sent = sent + 1
  local headers = {["Content-Type"] = "application/json"}
  if key then headers["Idempotency-Key"] = key .. "-" .. sent end
  return wrk.format("POST", nil, headers, bodies[sent % #bodies + 1])
end
function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\\n[%f, %f, %f, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    e.status + e.connect + e.read + e.write + e.timeout))
end
"""


class Load(NamedTuple):
    rate: float
    p50: float
    p99: float


def yardstick(size):
    app, reply = Flask(__name__), b" " * size

    @app.post("/quote")
    def quote():
        request.get_json()
        return Response(reply, content_type="application/json")

    app.get("/healthz")(lambda: "")
    return app


def deployment(name="web", replicas=3, sizes=(("2", "4Gi", "4", "4Gi"), ("1", "2Gi", "1", "2Gi"))):
    containers = [
        {
            "name": container,
            "image": f"registry.example.com/{name}-{container}:1.4",
            "ports": [{"containerPort": 8080}],
            "env": [{"name": "LOG_LEVEL", "value": "info"}],
            "resources": {
                "requests": {"cpu": size[0], "memory": size[1]},
                "limits": {"cpu": size[2], "memory": size[3]},
            },
        }
        for container, size in zip(("app", "proxy"), sizes, strict=True)
    ]
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "shop", "labels": labels},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def workloads():
    """Return mixes of bodies, from the kindest to the caches to the least kind."""
    rng = random.Random(1)

    def sizes():
        pairs = [(rng.randint(50, 3000), rng.randint(64, 6000)) for _ in range(2)]
        return [(f"{cpu}m", f"{memory}Mi", f"{2 * cpu}m", f"{2 * memory}Mi") for cpu, memory in pairs]

    def fleet(shapes):
        return [deployment(f"web-{n}", rng.randint(1, 20), shapes[n % len(shapes)]) for n in range(DISTINCT)]

    common = fleet([sizes() for _ in range(500)])
    return {
        "one body": [deployment()] * BATCH,
        "distinct, 500 pod sizes": common,
        "the same, each with its own duration": [
            {"manifest": body, "reference": f"order-{n}", "durationSeconds": rng.randint(1, 86400)}
            for n, body in enumerate(common)
        ],
        "distinct, no size repeats": fleet([sizes() for _ in range(DISTINCT)]),
    }


def load(url, bodies, number, connections=CONNECTIONS, recorded=False):
    """Run wrk once. Each round starts at other bodies than the last one has just sent."""
    start = number * len(bodies) // ROUNDS
    with tempfile.TemporaryDirectory() as folder:
        script, lines = Path(folder, "post.lua"), Path(folder, "bodies")
        script.write_text(_SCRIPT)
        lines.write_text("\n".join(bodies[start:] + bodies[:start]))
        options = ["-t1", f"-c{connections}", f"-d{SECONDS}s", "--timeout", "30s", "-s", script]
        arguments = [lines, f"round-{number}"] if recorded else [lines]
        done = subprocess.run(
            ["wrk", *options, url, "--", *arguments], capture_output=True, text=True, check=True
        )
    *figures, failures = json.loads(done.stdout.splitlines()[-1])
    assert figures[0] and not failures, f"Requests to {url} failed, or none was answered in time"
    return Load(*figures)


def typical(loads):
    return Load(*map(median, zip(*loads, strict=True)))


def _add(table, name, measured, rate, ratio=""):
    table.add_row(name, f"{rate:,.0f}", f"{measured.p50:.1f}", f"{measured.p99:.1f}", ratio)


def _previews(table, server, name, workload):
    bodies = [json.dumps(body) for body in workload]
    batches = [f"[{','.join(bodies[start : start + BATCH])}]" for start in range(0, len(bodies), BATCH)]
    assert server.post("/quote/batch", batches[0]).json["quoted"] == BATCH
    app = f"tests.benchmarks.quotes:yardstick({len(server.post('/quote', bodies[0]).data)})"
    gunicorn = [Path(sys.executable).with_name("gunicorn"), "-c", ROOT / "config/gunicorn.conf.py"]
    with serve(command=[*gunicorn, "-b", "127.0.0.1:{port}", app]) as bare:
        # The three take turns, so that a noisy moment does not fall on one of them alone.
        rounds = [
            (
                load(f"{bare.url}/quote", bodies, number),
                load(f"{server.url}/quote", bodies, number),
                load(f"{server.url}/quote/batch", batches, number, BATCH_CONNECTIONS),
            )
            for number in range(ROUNDS)
        ]
    flask, single, batch = map(typical, zip(*rounds, strict=True))
    batched = batch.rate * BATCH
    _add(table, f"Bare Flask: {name}", flask, flask.rate)
    _add(table, "  previews", single, single.rate, f"{single.rate / flask.rate:.2f} of Flask (target 0.5)")
    _add(table, f"  batches of {BATCH}", batch, batched, f"{batched / single.rate:.1f} x previews")


def _recorded(table, name, **settings):
    with serve(**settings) as server:
        bodies = [json.dumps(deployment())]
        recorded = typical(
            load(f"{server.url}/quote", bodies, number, recorded=True) for number in range(ROUNDS)
        )
    _add(table, f"Recorded on {name}", recorded, recorded.rate)


def run():
    if not shutil.which("wrk"):
        sys.exit("The quote benchmark needs wrk; install it first")
    table = Table("Two-container Deployment", "Quotes/s", "p50 ms", "p99 ms", "Ratio", title="Quotes")
    with serve() as server:
        for name, bodies in workloads().items():
            _previews(table, server, name, bodies)
    _recorded(table, "SQLite")
    with running_postgres() as postgres:
        _recorded(table, "PostgreSQL", database_url=postgres.new_database())
    Console(width=120).print(table)


if __name__ == "__main__":
    run()
