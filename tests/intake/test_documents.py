"""Every form in which people save objects gives the same objects."""

import codecs
import gzip
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInputError, MalformedBodyError
from app.intake.envelope import open_envelope, read_body
from app.intake.objects import flatten
from app.settings import MIB, Limits

LIMITS = Limits()
NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-1"}}
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "labels": {"team": "计费"}}}
LIST = {"apiVersion": "v1", "kind": "List", "items": [NODE, POD]}
LOG = (
    b"==== START logs for container web of pod shop/web ====\n"
    b'{"kind": "Pod", \xff not JSON\n==== END logs for container other of pod a/b ====\n'
    b"no newline==== END logs for container web of pod shop/web ====\n"
)


def as_json(value, **options):
    return json.dumps(value, ensure_ascii=False, **options).encode()


def as_yaml(value):
    return yaml.safe_dump(value, allow_unicode=True).encode()


def raw_list(item):
    return {"kind": f"{item['kind']}List", "items": [{"metadata": item["metadata"]}]}


def objects(body, notices=None):
    documents, _ = open_envelope(read_body(body, LIMITS, "max_snapshot_bytes"), "snapshot", LIMITS)
    found = flatten(documents, LIMITS, "max_snapshot_objects", [] if notices is None else notices)
    return [(each.kind, json.loads(bytes(each.json))["metadata"]) for each in found]


FORMS = {
    "JSON list": as_json(LIST, indent=4),
    "JSON with sorted keys": as_json(LIST, sort_keys=True),
    "JSON array": as_json([NODE, POD]),
    "lists in an array": as_json([[NODE], {"kind": "List", "items": [None, POD]}]),
    "JSON lines": as_json(NODE) + b"\n" + as_json(POD) + b"\n",
    "JSON back to back": as_json(NODE) + as_json(POD),
    "JSON between dashes": as_json(NODE) + b"\n---\n" + as_json(POD),
    "raw API lists": as_json(raw_list(NODE)) + as_json(raw_list(POD)),
    "YAML list": as_yaml(LIST),
    "YAML sequence": as_yaml([NODE, POD]),
    "YAML in flow style": yaml.safe_dump(LIST, default_flow_style=True).encode(),
    "helm template": b"---\n# Source: a\n%s---\n# empty\n---\n%s...\n" % (as_yaml(NODE), as_yaml(POD)),
    "YAML joined by cat": as_yaml(NODE) + as_yaml(POD),
    "marked YAML joined by cat": as_yaml(NODE) + codecs.BOM_UTF8 + as_yaml(POD),
    "indented YAML": b"".join(b"    " + line for line in as_yaml(LIST).splitlines(True)),
    "YAML copied from a web page": as_yaml(LIST).replace(b" ", "\N{NO-BREAK SPACE}".encode()),
    "JSON then YAML": as_json(NODE) + b"\n" + as_yaml(POD),
    "envelope": as_json({"snapshot": LIST, "safe": True}),
    "envelope of text": as_json({"snapshot": as_yaml(LIST).decode()}),
}
DUMPS = {
    "JSON": as_json(raw_list(NODE), indent=4) + b"\n" + LOG + as_json(raw_list(POD), indent=4) + b"\n" + LOG,
    "YAML": as_yaml(raw_list(NODE)) + LOG + b"---\n" + as_yaml(raw_list(POD)) + LOG,
}
PACKINGS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "mark": lambda text: codecs.BOM_UTF8 + text,
    "PowerShell": lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.decode().encode("utf-16-be"),
    "UTF-16 LE without a mark": lambda text: text.decode().encode("utf-16-le"),
    "UTF-32": lambda text: text.decode().encode("utf-32"),
    "gzip": gzip.compress,
    "gzip in parts, padded": lambda text: gzip.compress(text[:9]) + gzip.compress(text[9:]) + bytes(5000),
    "gzip of UTF-16": lambda text: gzip.compress(text.decode().encode("utf-16")),
}
EXPECTED = [("Node", NODE["metadata"]), ("Pod", POD["metadata"])]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_in_every_packing_gives_the_same_objects(form):
    assert {name: objects(pack(FORMS[form])) for name, pack in PACKINGS.items()} == dict.fromkeys(
        PACKINGS, EXPECTED
    )


@pytest.mark.parametrize("packing", ["plain", "CRLF", "gzip"])
@pytest.mark.parametrize("dump", DUMPS)
def test_the_logs_in_a_cluster_dump_are_passed_over(dump, packing):
    assert objects(PACKINGS[packing](DUMPS[dump])) == EXPECTED


@pytest.mark.parametrize("form", ["JSON list", "JSON array", "lists in an array", "envelope"])
def test_a_body_too_large_to_unpack_in_memory_reads_the_same(form):
    padded = FORMS[form].replace(b"[", b"[" + b" " * 17 * MIB, 1)
    assert objects(gzip.compress(padded, 1)) == EXPECTED


@pytest.mark.parametrize(("tokens", "warned"), [(["next"], True), (["next", ""], False)])
def test_a_paged_list_is_reported_unless_its_last_page_is_there(tokens, warned):
    notices = []
    objects(b"".join(as_json(raw_list(POD) | {"metadata": {"continue": each}}) for each in tokens), notices)
    assert [notice.code for notice in notices] == ["list_cut_short"] * warned


def test_options_beside_the_objects_are_returned_and_null_is_no_option():
    documents = read_body(as_json({"manifest": POD, "replicas": 2, "at": None}), LIMITS, "max_quote_bytes")
    assert open_envelope(documents, "manifest", LIMITS)[1] == {"replicas": 2}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "is empty"),
        (b"# only a comment\n---\n", "is empty"),
        (b"@deployment.yaml", "--data-binary"),
        (b"```yaml\nkind: Pod\n```\n", "Markdown fence"),
        (b"deployment.yaml", "--data-binary @file"),
        (as_yaml(POD).replace(b"\n", b""), "--data-binary instead of -d"),
        (b"kind: Pod\nmetadata:\n\tname: a\n", "Line 3: the YAML is not valid"),
        (b"kind: Pod\nmetadata:\n  name: {{ .Values.name }}\n", "render the template"),
        (b'{"kind": "Pod",\n"metadata": {},\n}', "Line 2: the JSON is not valid: trailing comma"),
        (b'// my pod\n{"kind": "Pod"}', "Line 1: JSON cannot hold comments"),
        (b'[\n/* my pod */ {"kind": "Pod"}]', "Line 2: JSON cannot hold comments"),
        (b'{"kind": "Pod",\n"spec": {"a": 1 // one\n}}', "Line 2: JSON cannot hold comments"),
        (b'{"kind": "Pod", // mine\n"spec": {}}', "Line 1: JSON cannot hold comments"),
        (b'{"kind": "Pod", # mine\n"spec": {}}', "Line 1: JSON cannot hold comments"),
        (b'{"kind": "Pod"}\n// the end', "Line 2: JSON cannot hold comments"),
        (as_json(LIST)[:-5], "ends too early"),
        (b'{"\xff": 1}', "save it as UTF-8"),
        (as_yaml(POD).decode().encode("gb18030"), "save it as UTF-8"),
        (as_yaml(POD).decode().encode("utf-16")[:-1], "save it as UTF-8"),
        (gzip.compress(as_json(LIST), mtime=0)[:-9], "cut short"),
        (b"\x1f\x8b not gzip at all", "damaged"),
        (DUMPS["JSON"][:-20], "ends inside this log"),
    ],
)
def test_a_body_that_cannot_be_read_is_refused_with_its_cause(body, message):
    with pytest.raises(MalformedBodyError) as refusal:
        objects(body)
    assert message in refusal.value.detail


@pytest.mark.parametrize("padding", [0, 2 * MIB])
@pytest.mark.parametrize(
    ("value", "path"),
    [
        ({"kind": "List", "items": [NODE, 7]}, "items[1]"),
        ({"kind": "List", "items": {}}, "items"),
        ({"kind": "List", "items": [{"kind": 7}]}, "items[0].kind"),
        ({"snapshot": 7}, "snapshot"),
    ],
)
def test_a_value_of_the_wrong_type_is_named_by_its_path(value, path, padding):
    with pytest.raises(InvalidInputError) as refusal:
        objects(as_json(value).replace(b"[", b"[" + b" " * padding))
    assert [fault.path for fault in refusal.value.faults] == [path]


@given(st.lists(st.dictionaries(st.text(), st.text()), min_size=1), st.sampled_from([b"", b"\n", b" \r\n"]))
def test_joined_json_splits_where_it_was_joined(metadata, gap):
    body = gap.join(as_json({"kind": "Pod", "metadata": each}) for each in metadata)
    assert objects(body) == [("Pod", each) for each in metadata]
