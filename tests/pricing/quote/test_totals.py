from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest

from app.catalogs.files import sample
from app.catalogs.model import Family, RatePlan, Spec
from app.pricing.reply import Quote
from tests.support.catalogs import example_with
from tests.support.manifests import GPU, NOW, container, cron_job, item, pod, priced, refusal, size, version

PERIOD = {"start": "2029-12-31T23:00:00Z", "end": "2030-01-01T02:00:00Z"}


def doubled_at_new_year(**settings):
    return [version(example_with(**settings)), version(example_with("0.34", **settings), 2, NOW)]


@pytest.mark.parametrize(
    ("requests", "options", "exact"),
    [
        (size(2, "4Gi"), {"replicas": 2, "durationSeconds": 300}, "0.073344"),
        (size(4, "8Gi"), {"replicas": 10, "durationSeconds": 1200}, "2.93376"),
        (size(4, "8Gi"), {"replicas": 10, "durationSeconds": 1200, "plan": "contract"}, "2.20032"),
        (size(4, "8Gi"), {"replicas": 10, "durationSeconds": 1200, "plan": "spot"}, "0.586752"),
    ],
)
def test_tencent_prices_as_its_examples_do(requests, options, exact):
    tencent = sample("tencent-eks")
    catalog = replace(tencent, plans=(*tencent.plans, RatePlan("contract", Decimal("0.75"))))
    assert priced(pod(container(requests)), catalog, **options)["exactTotal"] == exact


def test_fargate_prices_as_its_example_does():
    reply = priced(pod(container(size("250m", "512Mi"))), "aws-fargate", replicas=10, durationSeconds=108_000)
    assert (reply["exactTotal"], reply["total"], reply["currency"]) == ("4.36968", "4.37", "USD")


def test_line_items_give_quantity_unit_and_unit_price():
    lines = item(pod(container(limits={GPU: 1})), replicas=3, durationSeconds=1800)["lineItems"]
    assert [
        (each["quantity"], each["unit"], Decimal(each["unitPrice"]), each["amount"]) for each in lines
    ] == [
        ("15", "core-hour", Decimal("0.12"), "1.80"),
        ("60", "GiB-hour", Decimal("0.05"), "3.00"),
        ("1.5", "card-hour", Decimal("11.5"), "17.25"),
    ]


def test_a_fixed_price_is_one_line():
    flat = Family("flat", "cpu", (Spec(2000, 2**32, fixed_price=Decimal("0.5")),))
    quoted = item(pod(), replace(sample("example"), families=(flat,)))
    assert [(each["unit"], each["amount"]) for each in quoted["lineItems"]] == [("pod-hour", "0.50")]
    assert quoted["unrequested"]["share"] == 0.5


@pytest.mark.parametrize(("seconds", "billed"), [(1, 600), (600, 600), (601, 900), (3600, 3600)])
def test_time_is_rounded_up_to_the_minimum_and_the_increment(seconds, billed):
    catalog = example_with(minimum_seconds=600, increment_seconds=300)
    assert (
        priced(pod(), catalog, durationSeconds=seconds)["exactTotal"]
        == priced(pod(), durationSeconds=billed)["exactTotal"]
    )


@pytest.mark.parametrize(("currency", "total"), [("JPY", "6"), ("CNY", "5.50"), ("KWD", "5.500")])
def test_the_total_is_rounded_to_the_currencys_minor_unit(currency, total):
    assert priced(pod(), example_with(currency=currency), replicas=25)["total"] == total


def test_tax_is_applied_to_the_total():
    reply = priced(pod(), example_with(tax_rate=Decimal("0.06")))
    figures = [reply[name] for name in ("subtotal", "tax", "exactTotal", "total", "monthlyTotal")]
    assert figures == ["0.22", "0.0132", "0.2332", "0.23", "170.24"]
    assert reply["items"][0]["amount"] == "0.22"


def test_rounding_the_lines_never_moves_the_total_across_a_half():
    # Each costs 0.000333..., and fifteen of them exactly 0.005.
    reply = priced([pod(name=f"p{n}") for n in range(15)], example_with("0.02"), durationSeconds=10)
    assert (reply["exactTotal"], reply["total"]) == ("0.005", "0.01")
    assert sum(Decimal(each["amount"]) for each in reply["items"]) == Decimal("0.005")


def test_an_unknown_plan_names_the_nearest():
    assert "did you mean spot?" in refusal(pod(), "tencent-eks", plan="sopt").detail


def test_a_period_is_split_where_the_prices_change():
    reply = priced(pod(), history=doubled_at_new_year(), **PERIOD)
    assert [
        (part["catalogVersion"], part["start"], part["end"], part["amount"]) for part in reply["parts"]
    ] == [
        (1, "2029-12-31T23:00:00Z", "2030-01-01T00:00:00Z", "0.22"),
        (2, "2030-01-01T00:00:00Z", "2030-01-01T02:00:00Z", "0.88"),
    ]
    assert [line["catalogVersion"] for line in reply["items"][0]["lineItems"]] == [1, 1, 2, 2]
    assert [part["hourlyPrice"] for part in reply["items"][0]["parts"]] == ["0.22", "0.44"]
    assert reply["total"] == "1.10"
    assert msgspec.to_builtins(msgspec.convert(reply, Quote)).keys() == reply.keys()


@pytest.mark.parametrize(
    ("options", "versions"),
    [
        ({}, [2]),
        ({"at": PERIOD["start"], "durationSeconds": 86400}, [1]),
        ({"at": PERIOD["end"], **PERIOD}, [2]),
        ({"start": PERIOD["start"], "end": "2030-01-01T00:00:00Z"}, [1]),
        ({"start": PERIOD["start"], "durationSeconds": 3601}, [1, 2]),
    ],
)
def test_the_version_is_the_one_in_force(options, versions):
    reply = priced(pod(), history=doubled_at_new_year(), **options)
    assert [part["catalogVersion"] for part in reply["parts"]] == versions


def test_a_change_within_a_second_neither_loses_nor_adds_time():
    history = [version("example"), *(version("example", n, NOW + timedelta(microseconds=n)) for n in (2, 3))]
    parts = priced(pod(), history=history, **PERIOD)["parts"]
    assert [(part["catalogVersion"], part["durationSeconds"]) for part in parts] == [(1, 3601), (3, 7199)]


def test_a_run_through_a_price_change_is_rounded_up_only_once():
    history = doubled_at_new_year(increment_seconds=3600)
    assert (
        priced(pod(), history=history, start="2029-12-31T23:30:00Z", durationSeconds=2000)["total"] == "0.33"
    )


def test_a_scheduled_run_has_the_price_of_its_start():
    assert (
        priced(cron_job("@hourly"), history=doubled_at_new_year(), runSeconds=1800, **PERIOD)["total"]
        == "0.55"
    )


def test_a_time_before_the_first_version_is_refused():
    assert refusal(pod(), history=[version("example", 1, NOW)], **PERIOD).faults[0].path == "start"
