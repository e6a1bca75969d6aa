"""A remembered preview is, byte for byte, the one that pricing would give."""

import json
import random
from datetime import timedelta

import msgspec
import pytest

from app.errors import ProblemError
from app.intake.options import load_options
from app.pricing.quote import forms as quote_forms
from app.pricing.quote.forms import QuoteForms
from app.pricing.quote.options import QuoteOptionsSchema
from app.pricing.quote.quoting import quote
from app.pricing.quote.request import read_options, read_request
from app.settings import MIB, Limits
from tests.support.catalogs import example_with
from tests.support.manifests import NOW, container, cron_job, pod, resource, size, template, version, workload

LIMITS = Limits()
HOUR = timedelta(hours=1)
HISTORY = [version("example"), version(example_with("0.31"), 2, NOW + HOUR)]
PREFIX = HISTORY[0].catalog.annotation_prefix
NAMES = ["web", "", 'a"b', "100%b", "\0", "名前", 7]
OPTIONS = [
    {},
    {"durationSeconds": 90},
    {"replicas": 4},
    {"nodes": 3},
    {"runSeconds": 60},
    {"start": NOW.isoformat(), "durationSeconds": 7200},
    {"baseline": pod()},
]


def manifests(name, namespace):
    names = {"name": name, "namespace": namespace}
    misplaced, nightly = workload(**names), cron_job("0 1 * * *")
    misplaced["metadata"]["annotations"] = {f"{PREFIX}cpu": "4"}
    nightly["metadata"] = names
    target = {"kind": "Deployment", "name": name}
    return [
        pod(**names),
        pod(container(size(2, "2Gi")), **names),
        pod(container(size(1, "512m")), **names),
        pod(container(size(9000, "1Gi")), **names),
        workload(**names),
        workload(**names, replicas=2),
        workload(**names, replicas=-1),
        workload(**names, template=template(annotations={f"{PREFIX}cpu": "4", f"{PREFIX}mem": "8Gi"})),
        workload("DaemonSet", **names),
        workload("Job", **names, suspend=True),
        misplaced,
        nightly,
        [workload(**names), resource("Service", **names)],
        [
            workload(**names),
            resource("HorizontalPodAutoscaler", **names, scaleTargetRef=target, maxReplicas=5),
        ],
    ]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ProblemError as error:
        return error.document()


def fresh_json(*arguments):
    return msgspec.json.encode(quote(*arguments))


def request_for(manifest, **options):
    return read_request(json.dumps({"manifest": manifest, **options}).encode(), (), LIMITS)


@pytest.mark.parametrize("capacity", [32 * MIB, 50_000])
def test_every_reply_is_that_of_pricing_afresh(capacity):
    rng, forms = random.Random(1), QuoteForms(capacity)
    for _ in range(3000):
        manifest = rng.choice(manifests(rng.choice(NAMES), rng.choice(NAMES)))
        request = request_for(manifest, reference=rng.choice([None, "a", 'b"%s']), **rng.choice(OPTIONS))
        arguments = (request, HISTORY[: rng.randint(1, 2)], NOW + rng.randrange(3) * HOUR, LIMITS)
        assert outcome(forms.quote_json, *arguments) == outcome(fresh_json, *arguments)


def test_a_pod_under_many_names_is_priced_twice(monkeypatch):
    calls, forms = [], QuoteForms()
    monkeypatch.setattr(quote_forms, "quote", lambda *arguments: calls.append(1) or quote(*arguments))
    for number in range(10):
        request = request_for(pod(name=f"web-{number}", namespace=f"shop-{number}"), reference=str(number))
        reply = json.loads(forms.quote_json(request, HISTORY, NOW, LIMITS))
        assert reply["items"][0]["name"] == f"web-{number}"
    assert len(calls) == 2


@pytest.mark.parametrize("seconds", [1, 90, 0, -5, 1.5, "90", True])
@pytest.mark.parametrize(
    "query", [(), (("durationSeconds", "5"),), (("start", NOW.isoformat()),), (("reference", "q"),)]
)
@pytest.mark.parametrize("others", [{}, {"reference": "r"}, {"end": (NOW + HOUR).isoformat()}, {"nodes": -1}])
def test_options_that_skip_the_schema_are_read_as_it_would(seconds, query, others):
    given = {"durationSeconds": seconds, **others}
    expected = outcome(load_options, QuoteOptionsSchema(), query, given)
    assert outcome(read_options, query, given, LIMITS) == expected
