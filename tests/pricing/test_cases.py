"""Recorded cases: quotes worked out from the rules, and pods as kube-apiserver 1.34 stored them."""

import gzip
import json
import re
from pathlib import Path

import msgspec
import pytest

from app.errors import ProblemError
from app.pricing.reply import Quote
from tests.support.manifests import priced

DATA = Path(__file__).parents[1] / "data"
QUOTES = [json.loads(line) for line in (DATA / "quotes.jsonl").read_bytes().splitlines()]
DEFAULTING = [
    json.loads(line) for line in gzip.decompress((DATA / "defaulting.jsonl.gz").read_bytes()).splitlines()
]
# The API server reads these as 0, or drops them. A price cannot rest on that.
TYPOS = re.compile(r'"(m|\.|Gi|request)"')


def cases(everything, keep):
    return pytest.mark.parametrize("case", list(filter(keep, everything)), ids=lambda case: case["id"])


def post(client, case):
    return client.post(f"/quote?{case.get('query', '')}", data=case["body"].encode())


@cases(QUOTES, lambda case: "error" not in case)
def test_a_quote_has_the_recorded_specs_and_total(client, case):
    reply = post(client, case).json
    assert [[item["spec"][name] for name in ("cpu", "memory", "gpu")] for item in reply["items"]] == case[
        "specs"
    ]
    assert reply["total"] == case["total"]
    assert reply["warnings"] or not case.get("warns")
    assert msgspec.to_builtins(msgspec.convert(reply, Quote)).keys() == reply.keys()


@cases(QUOTES, lambda case: "error" in case)
def test_a_refusal_names_its_cause(client, case):
    reply = post(client, case)
    assert reply.json["code"] == case["error"]
    assert case.get("names", "") in reply.text


def outcome(manifest):
    try:
        item = priced(manifest)["items"][0]
    except ProblemError as error:
        return error.code
    return item["requested"], item["computed"]


def stored_pod(case):
    sent, stored = case["items"][-1]["spec"], case["stored"]
    spec = {
        part: [{**each, "resources": own} for each, own in zip(sent.get(part, []), stored[part], strict=True)]
        for part in ("containers", "initContainers")
    }
    return {**spec, "resources": stored["resources"]}


@cases(DEFAULTING, lambda case: case["accepted"])
def test_a_pod_is_sized_as_the_api_server_stores_it(case):
    expected = "invalid_input" if TYPOS.search(json.dumps(case["items"])) else outcome(stored_pod(case))
    assert outcome(case.get("yaml", case["items"])) == expected
    assert expected != "invalid_input" or TYPOS.search(json.dumps(case["items"]))


@cases(DEFAULTING, lambda case: case["accepted"] and "LimitRange" in case["about"])
def test_a_pod_that_the_api_server_accepts_gets_no_warning(case):
    assert priced(case["items"])["warnings"] == []


@cases(DEFAULTING, lambda case: not case["accepted"] and not re.search("huge pages|overhead", case["about"]))
def test_a_pod_that_the_api_server_refuses_is_refused_or_warned_of(case):
    manifest = case.get("yaml", case["items"])
    assert outcome(manifest) == "invalid_input" or "would refuse" in str(priced(manifest)["warnings"])
