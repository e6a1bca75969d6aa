import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import MalformedBodyError
from app.intake.yaml_builder import read_yaml
from app.settings import Limits


def read(text):
    return read_yaml(text.encode(), Limits())


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1e3", 1000),
        ("0.5", 0.5),
        ("2.0", 2),
        ("1_000", 1000),
        ("010", 8),
        ("08", 8),
        ("0x10", 16),
        ("y", True),
        ("Off", False),
        ("~", None),
        ("", None),
        ("1:30", "1:30"),
        ("2030-01-31", "2030-01-31"),
        ("500m", "500m"),
        ("1e999", "1e999"),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!int '1'", 1),
        ("!!python/name:os.getcwd ''", ""),
    ],
)
def test_scalars_read_as_kubectl_reads_them(written, value):
    assert json.dumps(read(f"a: {written}\n")) == json.dumps([{"a": value}])


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    [document] = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]\n")
    assert document["c"] == {"x": 0, "y": 1, "z": 2}


def test_a_key_repeated_with_one_value_is_harmless():
    assert read("x:\n  a: 1\n  a: 1\n") == [{"x": {"a": 1}}]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("x:\n  cpu: 1\n  cpu: 2\n", 3, "given twice"),
        ("a: 1\nb: *missing\n", 2, "needs a complete anchor"),
        ("a: &loop [*loop]\n", 1, "needs a complete anchor"),
        ("a: &x 1\n---\nb: *x\n", 3, "needs a complete anchor"),
        ("a:\n  <<: 1\n", 2, "merges only mappings"),
        ("? [1]\n: 2\n", 1, "a key has to be text"),
        ("a: 1\nb: \x01\n", 2, "not text"),
    ],
)
def test_a_fault_names_its_line(text, line, message):
    with pytest.raises(MalformedBodyError) as refusal:
        read(text)
    [fault] = refusal.value.faults
    assert fault.line == line
    assert message in fault.message


# The prefix keeps text clear of the scalars that PyYAML and kubectl read differently.
TEXT = st.text(st.sampled_from("ab :#-'\"\n\\{[&*|é计"), max_size=100).map("x{}".format)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@settings(max_examples=40)
@given(st.lists(st.dictionaries(TEXT, VALUES, max_size=3), max_size=2), st.booleans(), st.integers(2, 5))
def test_what_an_emitter_writes_reads_back_the_same(documents, flow, indent):
    text = yaml.safe_dump_all(documents, default_flow_style=flow, indent=indent, allow_unicode=True)
    assert read(text) == documents
