"""Snapshots and recorded cases, for tests of planning's inner parts."""

import gzip
import json
from pathlib import Path

import pytest

from app.intake.envelope import read_body
from app.intake.objects import flatten
from app.planning.snapshot.reader import read_snapshot
from app.settings import Limits


def snapshot_of(items):
    limits = Limits()
    documents = read_body(json.dumps(items).encode(), limits, "max_snapshot_bytes")
    return read_snapshot(flatten(documents, limits, "max_snapshot_objects", []), limits)


def cases(name):
    """Run a test on each answer recorded from descheduler 0.36 or Kubernetes 1.34, on synthetic clusters."""
    with gzip.open(Path(__file__).parents[1] / f"data/planning/{name}.jsonl.gz") as lines:
        return pytest.mark.parametrize("case", list(map(json.loads, lines)), ids=lambda case: case["id"])
