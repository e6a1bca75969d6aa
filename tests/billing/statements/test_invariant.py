"""Whatever the order of reports and closings, an account's subtotals add up to what its pods' facts cost."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from app.catalogs.versions.publishing import publish
from tests.support.catalogs import example_with
from tests.support.usage import close, event, live_pod, report, statement

MONTHS = ["2025-09", "2025-10", "2025-11", "2025-12", "2026-01"]
STEP = timedelta(hours=6)  # every time here is a whole number of steps, so the check can count them


class Seen(NamedTuple):
    uid: str
    at: int
    cpu: int
    start: int | None
    finished: int | None
    deleted: bool


def sightings_of(uid, rng):
    start = rng.randrange(400)
    end = start + rng.choice([0, 1, 2, rng.randrange(60)])
    resizes = sorted((rng.randint(start, end), rng.choice([1, 2, 4])) for _ in range(rng.randrange(4)))

    def seen(at, finished=None, deleted=False):
        cpu = [2, *(cpu for time, cpu in resizes if time <= at)][-1]
        return Seen(uid, at, cpu, start if at >= start else None, finished, deleted)

    during = [seen(rng.randint(start - 2, end)) for _ in range(rng.randint(1, 6))]
    endings = [seen(end + 3, finished=end), seen(end + 1, deleted=True), seen(end + 5, end, True)]
    return during + rng.sample(endings, rng.randrange(4))


def expected_costs(sightings, core_rates, minimum, increment):
    """Price one pod a step at a time. Return what each step costs."""
    starts = [each.start for each in sightings if each.start is not None]
    if not starts:
        return []
    ends = [each.finished for each in sightings if each.finished is not None]
    ends = ends or [each.at for each in sightings if each.deleted]
    start, end = starts[0], min(ends) if ends else max(each.at for each in sightings)

    def cost(step):
        sizes = sorted((each.at, each.cpu) for each in sightings)
        cpu = [sizes[0][1], *(cpu for at, cpu in sizes if at <= step)][-1]
        rate = [rate for since, rate in core_rates if since <= step][-1]
        return step, 6 * cpu * (Fraction(rate) + Fraction("0.1"))

    steps = list(range(start, end))
    while ends and (len(steps) < minimum or len(steps) % increment):
        steps.append(max(start, end - 1))
    return [cost(step) for step in steps]


@pytest.mark.parametrize(
    ("seed", "database_url"), list(enumerate(["sqlite"] * 6 + ["postgresql"] * 2)), indirect=["database_url"]
)
def test_subtotals_add_up_to_what_the_final_facts_cost(seed, make_app, database_url, catalogs):
    rng = random.Random(seed)
    zone = rng.choice(["UTC", "Asia/Shanghai", "Asia/Kolkata", "Pacific/Honolulu"])
    zero = datetime(2025, 9, 1, tzinfo=ZoneInfo(zone))
    minimum, increment = rng.choice([0, 3]), rng.choice([1, 2])
    core_rates = [
        (since, f"0.{rng.randrange(10**9):09}1") for since in (-9, *sorted(rng.sample(range(460), 5)))
    ]
    terms = {"minimum_seconds": minimum * STEP.seconds, "increment_seconds": increment * STEP.seconds}
    for since, rate in core_rates:
        publish(catalogs, example_with(rate, **terms), "finance", zero + since * STEP)
    client = make_app(database_url=database_url, billing_time_zone=zone).test_client()

    def as_event(seen):
        start, end = (None if each is None else zero + each * STEP for each in (seen.start, seen.finished))
        kind = "DELETED" if seen.deleted else "MODIFIED"
        return event(kind, live_pod(seen.uid, start, end, seen.cpu), zero + seen.at * STEP)

    pods = {f"pod-{number}": sightings_of(f"pod-{number}", rng) for number in range(30)}
    stream = [seen for sightings in pods.values() for seen in sightings for _ in range(rng.randint(1, 2))]
    rng.shuffle(stream)
    batches = [stream[first : first + 15] for first in range(0, len(stream), 15)]
    closings, closed, voided = sorted(rng.choices(range(len(batches)), k=4)), {}, set()
    for number, batch in enumerate(batches):
        report(client, *map(as_event, batch), account="acme")
        report(
            client, *(as_event(each._replace(uid=f"{each.uid}-too")) for each in batch), account="unclosed"
        )
        if rng.random() < 0.2:
            voided.add(batch[0].uid)
            assert client.delete(f"/usage/{batch[0].uid}?reason=test").status_code == 200
        for month in MONTHS[len(closed) :][: closings.count(number)]:
            closed[month] = close(client, month).data

    costs = {
        uid: expected_costs(sightings, core_rates, minimum, increment) for uid, sightings in pods.items()
    }
    statements = [statement(client, month) for month in MONTHS]
    due = sum(cost for uid in pods.keys() - voided for _, cost in costs[uid])
    assert sum(Fraction(each["subtotal"]) for each in statements) == due
    assert any(each["adjustments"] for each in statements)
    for each in statements:
        parts = [Decimal(part["amount"]) for part in each["lines"] + each["adjustments"]]
        assert sum(parts) == Decimal(each["subtotal"])
    assert closed == {month: client.get(f"/statements/acme/{month}").data for month in closed}
    for month in MONTHS:
        due = sum(
            cost for steps in costs.values() for step, cost in steps if f"{zero + step * STEP:%Y-%m}" == month
        )
        assert Fraction(statement(client, month, "unclosed")["subtotal"]) == due
