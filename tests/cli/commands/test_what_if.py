import csv
import json

import pytest

from tests.support import objects
from tests.support.commands import deployment, podplan, reply, write
from tests.support.objects import node, pod

CLUSTER = [
    node("a", 4, zone="east", labels={"pool": "old"}),
    node("b", 4, zone="west", labels={"pool": "old"}),
    pod("web-1", "a", 3),
]
EAST = "pool=old,topology.kubernetes.io/zone=east"


@pytest.fixture(autouse=True)
def files():
    write("cluster.json", CLUSTER)
    write("app.yaml", deployment("api", replicas=5))


def test_the_flags_give_what_the_envelope_and_the_query_give(client):
    options = {"fail": [EAST], "add": deployment("api", replicas=5), "addNodes": [{"like": "b", "count": 2}]}
    expected = objects.what_if(CLUSTER, **options)["placements"]
    flags = ("--fail", EAST, "--add", "app.yaml", "--add-nodes", "b:2")
    assert reply("what-if", "cluster.json", *flags)["placements"] == expected
    query = {"fail": EAST, "addNodes": json.dumps(options["addNodes"])}
    body = {"snapshot": CLUSTER, "add": options["add"]}
    assert client.post("/what-if", query_string=query, json=body).json["placements"] == expected
    assert sum(row["node"] is not None for row in expected) == 4


@pytest.mark.parametrize(("findings", "exit_code"), [("pending,blocked", 0), ("pending,down", 1), ("any", 1)])
def test_fail_on_prints_the_answer_and_sets_the_exit_code(findings, exit_code):
    result = podplan("what-if", "cluster.json", "--fail", "a", "--fail-on", findings, exit_code=exit_code)
    assert "Findings: down" in result.stdout


def test_placements_and_workloads_are_tables_too():
    def rows(table):
        result = podplan("what-if", "cluster.json", "--add", "app.yaml", "--show", table, "-o", "csv")
        return list(csv.DictReader(result.stdout.lstrip("\ufeff").splitlines()))

    assert [row["node"] for row in rows("placements")] == ["b", "b", "", "", ""]
    assert [(row["name"], row["readyAfter"]) for row in rows("workloads")] == [("api", "2")]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("--fail a --fail-on dwon", 2, "did you mean down"),
        ("--fail a -o script", 2, "cannot carry out --fail"),
        ("--add-nodes a:some", 3, "--add-nodes: "),
        ("--add bad.yaml", 3, "bad.yaml:"),
    ],
)
def test_a_fault_names_its_flag_or_file(arguments, exit_code, message):
    write("bad.yaml", deployment(cpu="lots"))
    assert message in podplan("what-if", "cluster.json", *arguments.split(), exit_code=exit_code).stderr
