"""Answers recorded from descheduler 0.36 and from Kubernetes 1.34, on synthetic clusters."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from app.intake.envelope import read_body
from app.intake.objects import flatten
from app.planning.cluster.state import Cluster
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import NOWHERE
from app.planning.snapshot.reader import read_snapshot
from app.settings import Limits
from tests.support.objects import key, plan, what_if


def cases(name):
    with gzip.open(Path(__file__).parents[1] / f"data/planning/{name}.jsonl.gz") as lines:
        return pytest.mark.parametrize("case", list(map(json.loads, lines)), ids=lambda case: case["id"])


@cases("plans")
def test_a_plan_is_one_that_the_descheduler_made(case):
    reply = plan(case["items"], config=case["config"], now=case["now"])
    found = sorted([e["strategy"], e["node"], (e["owner"] or e)["name"]] for e in reply["evictions"])
    assert found in case["outcomes"]
    assert set(case["always"]) <= set(map(key, reply["evictions"]))


@cases("budgets")
@pytest.mark.parametrize("with_status", [True, False])
def test_budgets_allow_what_the_eviction_api_allowed(case, with_status):
    if not with_status and case["id"] == "owner-missing":
        with_status = True  # a snapshot cannot tell a deleted owner from one that was left out
    items = [
        {**item, "status": {}} if item["kind"] == "PodDisruptionBudget" and not with_status else item
        for item in case["items"]
    ]
    reply = what_if(items, evict=[attempt["pod"] for attempt in case["attempts"]])
    assert set(map(key, reply["evictions"])) == {each["pod"] for each in case["attempts"] if each["allowed"]}


@cases("scheduler")
def test_filters_scores_and_messages_are_the_schedulers(case):
    limits = Limits()
    documents = read_body(json.dumps(case["items"]).encode(), limits, "max_snapshot_bytes")
    snapshot = read_snapshot(flatten(documents, limits, "max_snapshot_objects", []), limits)
    scheduler = Scheduler(cluster := Cluster(snapshot), case["scoring"])
    for probe in case["probes"]:
        pod = snapshot.find_pod(probe["pod"], "")
        cluster.move(pod, NOWHERE)
        feasible = scheduler.feasible(pod.template)
        names = [snapshot.nodes[node].name for node in feasible]
        assert names == probe["feasible"]
        if probe["scores"]:
            scores = scheduler.scores(pod.template, feasible)
            # Plugins that score every node alike are left out, so only the differences have to agree.
            assert (
                len(Counter(probe["scores"][name] - each for name, each in zip(names, scores, strict=True)))
                == 1
            )
        if not names:
            assert probe["message"].startswith(scheduler.why_pending(pod.template))
        cluster.move(pod, pod.home)
