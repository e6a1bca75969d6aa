import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import TooLargeError
from app.intake.envelope import read_body
from app.intake.guards import has_more_objects, is_deeper
from app.settings import MIB, Limits

TRICKY_TEXT = st.text('[]{}"\\a')
VALUES = st.recursive(
    TRICKY_TEXT, lambda inner: st.lists(inner) | st.dictionaries(TRICKY_TEXT, inner), max_leaves=8
)


def depth(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES, st.integers(1, 4))
def test_depth_counts_containers_and_not_brackets_in_text(value, limit):
    assert is_deeper(memoryview(json.dumps(value).encode()), limit) == (depth(value) > limit)


@pytest.mark.parametrize("opening", [b'{"a": ', b"{a: "])
def test_json_and_yaml_may_nest_exactly_to_the_limit(opening):
    limits = Limits(max_depth=5)
    assert read_body(opening * 5 + b"1" + b"}" * 5, limits, "max_quote_bytes")
    with pytest.raises(TooLargeError, match="PODPLAN_MAX_DEPTH"):
        read_body(opening * 6 + b"1" + b"}" * 6, limits, "max_quote_bytes")


def test_a_large_array_may_hold_exactly_the_limit():
    array = memoryview(b"[{}, {}, {}" + b" " * MIB + b"]")
    assert not has_more_objects(array, 3)
    assert has_more_objects(array, 2)


@pytest.mark.parametrize("separator", [b"", b"---\n"], ids=["JSON", "YAML"])
def test_splitting_keys_over_documents_does_not_get_round_their_limit(separator):
    def body(documents, keys):
        return (separator + json.dumps(dict.fromkeys(range(keys))).encode() + b"\n") * documents

    limits = Limits(max_object_keys=100)
    assert len(read_body(body(50, 10), limits, "max_quote_bytes")) == 50
    with pytest.raises(TooLargeError, match="PODPLAN_MAX_OBJECT_KEYS"):
        read_body(body(2, 90), limits, "max_quote_bytes")
