"""The snapshots that the plan benchmarks send. Each is written once a run, by a process of its own."""

import gzip
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import msgspec
import yaml

from tests.support.clusters import Shape, make_cluster

MEDIUM, LARGE = (500, 15_000), (5_000, 150_000)


def in_subprocess(function, *arguments):
    """Keep gigabytes of Python objects out of the process that holds the stopwatch."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="podplan-bench-")


@cache
def body(size, form="compact", shape=None, seed=1, is_full=True):
    """Return the path of a snapshot. `form` is compact, indented, gzip (of indented) or yaml."""
    path = Path(_folder().name, f"{seed}-{size[1]}-{shape.__name__ if shape else 'plain'}.{form}")
    in_subprocess(_write, path, size, form, shape, seed, is_full)
    return path


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def _write(path, size, form, shape, seed, is_full):
    items = make_cluster(seed, Shape(*size, pdbs=is_full, full=is_full))
    if shape:
        shape(items)
    snapshot = {"apiVersion": "v1", "items": items, "kind": "List"}
    if form == "yaml":
        path.write_text(yaml.dump(snapshot, Dumper=_Dumper))
        return
    data = json.dumps(snapshot, separators=(",", ":")).encode()
    data = data if form == "compact" else msgspec.json.format(data, indent=4)
    path.write_bytes(gzip.compress(data, 1) if form == "gzip" else data)
