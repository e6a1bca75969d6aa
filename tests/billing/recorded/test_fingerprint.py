import json

import pytest
import yaml

from app.billing.recorded.fingerprint import SentRequest
from app.errors import InvalidInputError
from app.pricing.quote.request import QuoteRequest
from app.settings import Limits
from tests.support.manifests import container, pod, resource, size

POD = pod(container(size(1, "2Gi"), env=[{"name": "PASSWORD", "value": "hunter2"}]))


def fingerprint(body, query=()):
    text = body if isinstance(body, str) else json.dumps(body)
    return SentRequest(text.encode(), query, Limits()).fingerprint(b"{}")


def record(client, manifest):
    return client.post("/quote", json=manifest, headers={"Idempotency-Key": "k"})


def test_version_2_keeps_its_bytes():
    assert fingerprint({"manifest": POD, "baseline": [resource("Service")], "replicas": 2}) == (
        "2:4c337205f44578fad53582103292f7e4424a8fd98fcadef3d6660b94366f04ae"
        ":44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    )


def test_format_order_and_secrets_leave_no_mark():
    other = pod(container(size(1, "2Gi"), env=[{"name": "PASSWORD", "value": "other"}]))
    as_yaml = yaml.dump_all([resource("Service"), resource("Secret"), other])
    envelope = {"manifest": [POD, resource("Service")], "nodes": 2}
    assert fingerprint(as_yaml, [("nodes", "2")]) == fingerprint(envelope)


def test_a_field_that_no_release_reads_yet_is_covered():
    assert fingerprint(pod(nodeSelector={"env": "a"})) != fingerprint(pod(nodeSelector={"env": "b"}))


def test_a_key_replays_after_pricing_reads_more(client, monkeypatch):
    first = record(client, POD)
    monkeypatch.setattr(QuoteRequest, "priced_input", lambda *_: b'{"more": 1}')
    assert record(client, POD).data == first.data
    assert record(client, pod(name="other")).status_code == 409


def test_a_key_replays_after_pricing_refuses_its_request(client, monkeypatch):
    def refuse(*_):
        raise InvalidInputError("a slip")

    first = record(client, POD)
    monkeypatch.setattr("app.billing.recorded.recording.read_request", refuse)
    assert record(client, POD).data == first.data
    assert record(client, pod(name="other")).status_code == 422


@pytest.mark.parametrize("value", ["1e999", "9" * 5000], ids=["huge", "long"])
def test_any_number_may_stand_in_a_field_that_is_not_priced(client, value):
    body = json.dumps(pod(priority="X")).replace('"X"', value)
    assert client.post("/quote", data=body, headers={"Idempotency-Key": "k"}).status_code == 200


def test_a_comparison_with_an_empty_file_is_recorded_and_differs_from_none(client):
    assert record(client, {"manifest": POD, "baseline": ""}).status_code == 200
    assert record(client, {"manifest": POD}).status_code == 409
