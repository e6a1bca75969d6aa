import gzip
import json

import pytest
import yaml

from tests.support.objects import MAINTENANCE, evicted, node, pod

ITEMS = [node("a", taints=[MAINTENANCE]), node("b"), pod("web-0", "a")]
JSON = json.dumps({"kind": "List", "items": ITEMS}).encode()
FORMS = {
    "json": JSON,
    "gzip": gzip.compress(JSON),
    "powershell": yaml.safe_dump_all(ITEMS).replace("\n", "\r\n").encode("utf-16"),
    "envelope": json.dumps({"snapshot": ITEMS}).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_snapshot_is_planned_in_any_form(client, form):
    assert evicted(client.post("/deschedule-plan?profiles=AffinityAndTaints", data=FORMS[form]).json) == [
        "web-0"
    ]


def test_a_freed_node_is_priced_by_the_default_catalog(client):
    saving = client.post("/what-if?drain=a", data=JSON).json["summary"]["monthlySaving"]
    assert "placeholders" in saving.pop("catalogDescription")
    assert saving == {"amount": "2336.00", "currency": "CNY", "source": "catalog"}


@pytest.mark.parametrize(
    ("query", "body", "status", "code"),
    [
        ("", b"", 400, "malformed_body"),
        ("profiles=LongLifecycle,CompactAndScale", JSON, 422, "profile_conflict"),
        ("saef=true", JSON, 422, "invalid_input"),
    ],
)
def test_a_refusal_in_the_plans_process_reaches_the_caller(client, query, body, status, code):
    reply = client.post(f"/deschedule-plan?{query}", data=body)
    assert (reply.status_code, reply.json["code"]) == (status, code)


def test_profiles_are_described_with_thresholds_and_conflicts(client):
    profiles = {each["name"]: each for each in client.get("/profiles").json["profiles"]}
    assert len(profiles) == 9
    assert profiles["LongLifecycle"]["thresholds"] == {"restarts": 100, "underused": 20, "overused": 50}
    assert profiles["LongLifecycle"]["conflicts"] == [
        "LifecycleAndUtilization",
        "CompactAndScale",
        "KubeVirtRelieveAndMigrate",
    ]
