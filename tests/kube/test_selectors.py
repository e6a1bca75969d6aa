import pytest

from app.kube.selectors import matches, parse_selector

LABELS = {"pool": "general", "generation": "6", "example.com/role": ""}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("pool=general", True),
        ("pool == general, !spot", True),
        ("pool!=general", False),
        ("zone!=a", True),
        ("pool in (gpu, general),zone notin (a)", True),
        ("example.com/role=", True),
        ("zone", False),
        ("generation>5,generation<7", True),
        ("pool>5", False),
    ],
)
def test_a_selector_reads_as_in_kubectl(text, expected):
    assert matches(parse_selector(text), LABELS) == expected


@pytest.mark.parametrize("text", ["pool=(a)", "!pool=a", "pool in a", "a b", ","])
def test_a_malformed_selector_is_refused(text):
    with pytest.raises(ValueError, match="not a label selector"):
        parse_selector(text)
