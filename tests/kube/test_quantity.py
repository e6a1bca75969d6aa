import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.kube.quantity import format_cpu, format_memory, parse_milli, whole
from app.settings import Limits


@pytest.mark.parametrize(
    ("written", "milli"),
    [
        ("500m", 500),
        ("0.5", 500),
        (".5", 500),
        ("2.", 2000),
        ("+2", 2000),
        (" 2 ", 2000),
        (2, 2000),
        (0.1, 100),
        (1e-7, 1),
        (None, 0),
        ("-0", 0),
        ("1e3", 1_000_000),
        ("1E", 10**21),
        ("1E3", 1_000_000),
        ("1k", 1_000_000),
        ("1.5Gi", 1536 * 2**20 * 1000),
        ("1500000n", 2),
        ("0.0001", 1),
    ],
)
def test_a_quantity_is_exact_and_rounds_up_to_a_thousandth(written, milli):
    assert parse_milli(written) == milli


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("4GB", "did you mean 4Gi?"),
        ("512 mi", "did you mean 512Mi?"),
        ("1K", "did you mean 1Ki?"),
        ("1.2.3Gi", "write one such as"),
        ("-1", "negative"),
        ("1,5", "not a quantity"),
        ("", "not a quantity"),
        ("1e3Gi", "not a quantity"),
        ("\N{FULLWIDTH DIGIT ONE}", "not a quantity"),
        (True, "not a quantity"),
        ([1], "not a quantity"),
        (float("inf"), "not a quantity"),
        ("1" * 41, "PODPLAN_MAX_QUANTITY_DIGITS"),
        pytest.param("1" * 10**6, "PODPLAN_MAX_QUANTITY_DIGITS", id="a million digits"),
        ("1e999999999", "PODPLAN_MAX_QUANTITY_EXPONENT"),
        ("1e-999999999", "PODPLAN_MAX_QUANTITY_EXPONENT"),
    ],
)
def test_a_refused_quantity_names_its_cause(written, message):
    with pytest.raises(ValueError) as refusal:
        parse_milli(written)
    assert message in str(refusal.value)
    assert len(str(refusal.value)) < 200


@given(
    st.from_regex(r"[0-9]{1,12}(\.[0-9]{1,12})?", fullmatch=True),
    st.sampled_from(
        [("", 1), ("u", Fraction("1e-6")), ("Mi", 2**20), ("G", 10**9), ("e-2", Fraction("0.01"))]
    ),
)
def test_a_quantity_equals_its_exact_value_rounded_up(number, unit):
    suffix, scale = unit
    assert parse_milli(number + suffix) == math.ceil(Fraction(number) * scale * 1000)


def test_a_remembered_quantity_still_meets_a_lower_limit():
    parse_milli("12345")
    with pytest.raises(ValueError, match="limit of 4 digits"):
        parse_milli("12345", Limits(max_quantity_digits=4))


@pytest.mark.parametrize(
    ("size", "text"), [(0, "0"), (1536 * 2**20, "1536Mi"), (10**9, "1G"), (1001, "1001")]
)
def test_memory_is_written_with_the_largest_suffix_that_divides_it(size, text):
    assert format_memory(size) == text


@given(st.integers(0, 2**40), st.sampled_from([1, 1000, 2**10, 10**6, 2**30]))
def test_a_written_quantity_reads_back_the_same(number, unit):
    assert parse_milli(format_cpu(number * unit)) == number * unit
    assert whole(parse_milli(format_memory(number * unit))) == number * unit
