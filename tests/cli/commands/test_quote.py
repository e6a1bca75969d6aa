import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from app.cli.commands.plans import plan, what_if
from app.cli.commands.quote import quote
from app.cli.flags import ApiFlag
from app.planning.policy.choice import PlanOptionsSchema
from app.planning.what_if.options import WhatIfOptionsSchema
from app.pricing.quote.options import QuoteOptionsSchema
from tests.support.commands import deployment, podplan, reply, tainted_cluster, write
from tests.support.server import environment_with

SERVICE = {"kind": "Service", "metadata": {"name": "web"}}


@pytest.mark.parametrize("name", ["web.yaml", "web.json"])
@pytest.mark.parametrize("others", [[], [SERVICE]])
def test_one_file_gives_the_reply_of_the_api(client, name, others):
    write(name, *others, deployment(cpu="1", memory="512m"), deployment("api", cpu="2100m"))
    expected = client.post("/quote?durationSeconds=60&replicas=2", data=Path(name).read_bytes()).json
    assert expected["warnings"]
    assert expected["items"][0]["hints"] or expected["items"][1]["hints"]
    assert reply("quote", name, "--duration-seconds", 60, "--replicas", 2) == expected


FILE_OPTIONS = {"add": "add", "config": "config", "baseline": "baseline", "node_load": "nodeLoad"}
WITHOUT_EFFECT = (
    "devEnableEvictionsInBackground",
    "devEnableSoftTainter",
    "devMigrationCooldown",
    "devMaxMigrationCooldown",
    "devMigrationHistoryWindow",
)
NEED_NO_FLAG = {
    "script",
    *(f"profileCustomizations.{name}" for name in WITHOUT_EFFECT),
}  # script is -o script


def option_paths(schema, parent=""):
    for name, field in schema.names().items():
        if hasattr(field, "schema"):
            yield from option_paths(field.schema, f"{parent}{name}.")
        else:
            yield parent + name


@pytest.mark.parametrize(
    ("command", "schema"),
    [(quote, QuoteOptionsSchema), (plan, PlanOptionsSchema), (what_if, WhatIfOptionsSchema)],
)
def test_every_option_of_the_api_has_a_flag(command, schema):
    wanted = set(option_paths(schema())) - NEED_NO_FLAG
    if command is plan:  # its --excluded-namespaces sets the profile's own list
        wanted.remove("excludedNamespaces")
    by_path = {flag.path for flag in command.params if isinstance(flag, ApiFlag)}
    from_files = {FILE_OPTIONS[flag.name] for flag in command.params if flag.name in FILE_OPTIONS}
    assert by_path | from_files == wanted


def test_files_may_differ_in_format_and_encoding():
    write("a.yaml", deployment("a"), encoding="utf-16")
    write("b.json", deployment("b"), encoding="utf-8-sig")
    Path("c.gz").write_bytes(gzip.compress(json.dumps([deployment("c")]).encode()))
    result = reply("quote", "a.yaml", "b.json", "c.gz", "-", stdin=yaml.safe_dump(deployment("d")))
    assert [item["name"] for item in result["items"]] == list("abcd")
    assert result["total"] == "5.28"


def test_without_a_file_standard_input_is_read():
    assert reply("quote", stdin=json.dumps(deployment()))["total"] == "1.32"


def test_a_folder_gives_its_manifests_and_says_what_it_left_out():
    write("k8s/web.yaml", deployment())
    write("k8s/deep/api.json", deployment("api"))
    write("k8s/values.yaml", {"replicaCount": 3})
    write("k8s/empty.yaml", "# nothing yet\n")
    write("k8s/README.md", "{{ not yaml")
    write("k8s/.git/old.yaml", deployment("old"))
    Path("k8s/deep/loop").symlink_to("..")
    result = podplan("quote", "k8s", "-o", "json")
    assert {item["name"] for item in json.loads(result.stdout)["items"]} == {"web", "api"}
    assert [line.split()[1] for line in result.stderr.splitlines()] == ["k8s/empty.yaml", "k8s/values.yaml"]


def test_a_manifest_that_cannot_be_read_is_never_left_out():
    write("k8s/web.yaml", deployment())
    Path("k8s/api.yaml").symlink_to("moved.yaml")
    assert "k8s/api.yaml: cannot be read" in podplan("quote", "k8s", exit_code=3).stderr


def test_an_envelope_keeps_its_options_and_flags_win():
    write("ask.json", {"manifest": deployment(), "replicas": 1, "durationSeconds": 7200})
    assert reply("quote", "ask.json")["total"] == "0.88"
    assert reply("quote", "ask.json", "--replicas", 2)["total"] == "1.76"


def test_a_fault_names_its_file_and_line():
    write("good.json", deployment())
    write("bad.yaml", SERVICE, deployment("api", cpu="two"))
    line = Path("bad.yaml").read_text().splitlines().index("            cpu: two") + 1
    place = f"bad.yaml:{line}: documents[1].spec.template.spec.containers[0].resources.requests.cpu: "
    for arguments in (["bad.yaml"], ["good.json", "bad.yaml"], ["good.json", "--baseline", "bad.yaml"]):
        result = podplan("quote", *arguments, exit_code=3)
        assert place in result.stderr
        assert result.stdout == ""


def test_a_syntax_error_names_its_file_and_line():
    write("k8s/web.yaml", deployment())
    write("k8s/bad.yaml", "kind: Pod\nspec: [\n")
    assert "k8s/bad.yaml:3: the YAML is not valid" in podplan("quote", "k8s", exit_code=3).stderr


def test_a_clash_between_files_names_both():
    files = write("a.json", deployment()), write("b.json", deployment(cpu="4"))
    message = podplan("quote", *files, exit_code=3).stderr
    assert "b.json: metadata.name" in message
    assert "is also at a.json, but differs" in message


def test_with_several_files_a_warning_names_its_own():
    files = write("a.json", deployment("a")), write("b.json", deployment("b", memory="512m"))
    places = {(each["file"], each["path"].split(".")[0]) for each in reply("quote", *files)["warnings"]}
    assert places == {("b.json", "spec")}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["--replicas", "many"], 3, "--replicas: "),
        (["--start", "2030-01-01T00:00:00Z"], 3, "--end: start needs an end"),
        (["--catalog", "tencent"], 3, "did you mean tencent-eks?"),
        (["--max-monthly", "1,000"], 2, "write an amount"),
        (["--max-monthly", "NaN"], 2, "write an amount"),
        (["--reference", "\udcff"], 2, "not valid UTF-8"),
        (["--idempotency-key", "k"], 2, "give --server"),
        (["-", "--baseline", "-"], 2, "only once"),
        (["missing.yaml"], 2, "does not exist"),
    ],
)
def test_a_wrong_flag_is_named(arguments, exit_code, message):
    write("web.yaml", deployment())
    assert message in podplan("quote", "web.yaml", *arguments, exit_code=exit_code).stderr


def test_no_objects_at_all_is_an_error():
    assert "no Kubernetes objects" in podplan("quote", "-", stdin="", exit_code=3).stderr


@pytest.mark.parametrize(("ceiling", "exit_code"), [("963.60", 0), ("963.59", 1), ("0", 1)])
def test_max_monthly_fails_only_above_it_and_still_prints_the_quote(ceiling, exit_code):
    write("web.yaml", deployment())
    result = reply("quote", "web.yaml", "--max-monthly", ceiling, exit_code=exit_code)
    assert result["monthlyTotal"] == "963.60"


def test_a_baseline_shows_in_the_table_and_the_csv():
    write("new.yaml", deployment(replicas=4))
    write("old/web.yaml", deployment())
    write("old/api.yaml", deployment("api", replicas=2))
    arguments = ("quote", "new.yaml", "--baseline", "old")
    assert "Against the baseline: -321.20 a month, from 1606.00" in podplan(*arguments).stdout
    rows = csv.DictReader(podplan(*arguments, "-o", "csv").stdout.splitlines())
    changes = {row["name"]: (row["change"], float(row["monthlyDifference"])) for row in rows}
    assert changes == {"web": ("changed", 321.2), "api": ("removed", -642.4)}


def test_an_empty_baseline_makes_everything_new():
    result = reply("quote", write("new.yaml", deployment()), "--baseline", write("old.yaml", ""))
    assert result["baseline"]["difference"]["monthlyTotal"] == "963.60"


def test_without_a_database_the_samples_price_and_no_file_is_left(folder):
    manifest = json.dumps(deployment())
    assert reply("quote", "--catalog", "aws-fargate", stdin=manifest)["currency"] == "USD"
    assert "does not exist" in podplan("quote", stdin=manifest, database_url="sqlite:///none.db").stderr
    podplan("plan", stdin=json.dumps(tainted_cluster()))
    assert list(folder.iterdir()) == []


def test_prices_come_from_a_catalog_file_or_else_the_database():
    podplan("catalog", "export", "example", "mine.yaml")
    write("mine.yaml", Path("mine.yaml").read_text().replace("0.12", "1.12"))
    write("web.yaml", deployment())
    assert reply("quote", "web.yaml")["total"] == "1.32"
    assert reply("quote", "web.yaml", "--catalog-file", "mine.yaml")["total"] == "7.32"
    podplan("catalog", "import", "mine.yaml")
    result = reply("quote", "web.yaml")
    assert (result["total"], result["catalog"]["version"]) == ("7.32", 2)


@pytest.mark.parametrize(
    ("command", "module", "objects", "unwanted"),
    [
        ("quote", "quote", deployment(), {"numpy", "sqlalchemy", "flask"}),
        ("plan", "plans", tainted_cluster(), {"sqlalchemy", "flask"}),
    ],
)
def test_a_command_imports_only_what_it_needs(command, module, objects, unwanted):
    probe = (
        "import sys, app.cli.main as cli; cli.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    arguments = [sys.executable, "-c", probe, command, write("objects.json", objects)]
    loaded = set(subprocess.check_output(arguments, env=environment_with(), text=True).split())
    assert f"app.cli.commands.{module}" in loaded
    assert loaded & unwanted == set()
