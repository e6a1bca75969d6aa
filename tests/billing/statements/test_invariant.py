"""Whatever the order of reports, terms and closings, an account's subtotals add up to what its pods cost."""

import random
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from app.billing.ledger import refreshing
from app.catalogs.model import RatePlan
from app.catalogs.versions.publishing import publish
from tests.support.catalogs import example_with
from tests.support.usage import close, event, live_pod, report, set_terms, statement

MONTHS = ["2025-09", "2025-10", "2025-11", "2025-12", "2026-01"]
STEP = timedelta(hours=6)  # every time here is a whole number of steps, so the check can count them
LISTED_AT = 300
PLAN = RatePlan("spot", Decimal("0.25"))


class Seen(NamedTuple):
    uid: str
    at: int
    cpu: int
    plan: str | None
    start: int | None
    created: int
    finished: int | None = None
    failed: int | None = None  # the latest time in a status whose container does not say when it ended
    deleted: bool = False
    deadline: int | None = None


def sightings_of(uid, rng):
    start = rng.randrange(400)
    end = start + rng.choice([0, 1, 2, rng.randrange(60)])
    created = rng.choice([start - 2, start - 2, rng.randint(start, end)])
    # Sizes come back, so a late sighting can fall among earlier ones of another size.
    changes = sorted(
        (rng.randint(start, end), rng.choice([1, 2, 4]), rng.random()) for _ in range(rng.randrange(6))
    )

    def seen(at, **ending):
        cpu, draw = [(2, 1), *(each[1:] for each in changes if each[0] <= at)][-1]
        return Seen(
            uid, at, cpu, "spot" if draw < 0.3 else None, start if at >= start else None, created, **ending
        )

    endings = [
        seen(end + 3, finished=end),
        seen(end + 1, deleted=True),
        seen(end + 5, finished=end, deleted=True),
        seen(end + 4, failed=rng.randint(start, end)),
        seen(end + 2, deadline=end + rng.randint(-1, 3)),
    ]
    return [seen(rng.randint(start - 2, end)) for _ in range(rng.randint(0, 9))] + rng.sample(
        endings, rng.randrange(3)
    )


def expected_run(sightings):
    """Return the start, the end and whether the pod has ended, or None if it costs nothing."""
    if not (started := [each for each in sightings if each.start is not None]):
        return None
    start, last = max(started[0].start, started[0].created), max(each.at for each in sightings)
    running = [
        each.at for each in started if (each.finished, each.failed, each.deleted) == (None, None, False)
    ]
    finished = [each.finished for each in sightings if each.finished is not None]
    failed = [each.failed for each in sightings if each.failed is not None]
    deleted = [each.at for each in sightings if each.deleted]
    end = max(finished or (failed and failed + running) or [min(deleted, default=last)])
    deadline = min((each.deadline for each in sightings if each.deadline is not None), default=end + 1)
    if failed and not (finished or running) and end <= start and deadline > end:
        return None
    return (
        start,
        max(start, min(end, deadline)),
        bool(finished or failed or deleted or deadline <= end or last < LISTED_AT),
    )


def expected_costs(sightings, core_rates, discounts, minimum, increment):
    """Price one pod a step at a time. Return what each step costs."""
    if not (run := expected_run(sightings)):
        return []
    start, end, has_ended = run
    ordered = sorted(sightings, key=lambda each: each.at)

    def cost(step):
        seen = [ordered[0], *(each for each in ordered if each.at <= step)][-1]
        rate = [rate for since, rate in core_rates if since <= step][-1]
        discount = ["0", *(discounts[since] for since in sorted(discounts) if since <= step)][-1]
        share = (1 - Fraction(discount)) * (Fraction(PLAN.multiplier) if seen.plan else 1)
        return step, 6 * seen.cpu * (Fraction(rate) + Fraction("0.1")) * share

    steps = list(range(start, end))
    while has_ended and (len(steps) < minimum or len(steps) % increment):
        steps.append(max(start, end - 1))
    return [cost(step) for step in steps]


def as_event(seen, time):
    start, end = (None if each is None else time(each) for each in (seen.start, seen.finished))
    pod = live_pod(seen.uid, start, end, seen.cpu)
    pod["metadata"]["creationTimestamp"] = time(seen.created).isoformat()
    if seen.deadline is not None:
        pod["metadata"]["deletionTimestamp"] = time(seen.deadline).isoformat()
    if seen.failed is not None:
        pod["status"] |= {
            "phase": "Failed",
            "conditions": [{"lastTransitionTime": time(seen.failed).isoformat()}],
        }
    return event("DELETED" if seen.deleted else "MODIFIED", pod, time(seen.at))


@pytest.mark.parametrize(
    ("seed", "database_url"), list(enumerate(["sqlite"] * 5 + ["postgresql"] * 2)), indirect=["database_url"]
)
def test_subtotals_add_up_to_what_the_final_facts_cost(seed, make_app, database_url, catalogs, monkeypatch):
    monkeypatch.setattr(refreshing, "PAGE", 20)
    monkeypatch.setattr("app.store.database._SQLITE_POLL_SECONDS", 0)  # no other writer waits
    rng = random.Random(seed)
    zone = rng.choice(["UTC", "Asia/Shanghai", "Asia/Kolkata", "Pacific/Honolulu"])
    zero = datetime(2025, 9, 1, tzinfo=ZoneInfo(zone))
    minimum, increment = rng.choice([0, 3]), rng.choice([1, 2])
    rules = {"minimum_seconds": minimum * STEP.seconds, "increment_seconds": increment * STEP.seconds}
    client = make_app(database_url=database_url, billing_time_zone=zone).test_client()
    core_rates, discounts, closed, voided = {}, {}, {}, set()

    def time(step):
        return zero + step * STEP

    def change_prices(since):
        core_rates[since] = f"0.{rng.randrange(10**6):06}1"
        publish(catalogs, example_with(core_rates[since], plans=(PLAN,), **rules), "finance", time(since))

    def change_terms(since):
        discounts[since] = rng.choice(["0", "0.1", "0.5", "1"])
        for account in ("acme", "unclosed"):
            set_terms(client, time(since), account, discount=discounts[since])

    def send(batch, account, suffix, **options):
        for plan in (None, "spot"):
            events = [
                as_event(each._replace(uid=each.uid + suffix), time) for each in batch if each.plan == plan
            ]
            report(client, *events, account=account, plan=plan, source="cluster", **options)

    change_prices(-9)
    pods = {f"pod-{number}": sightings_of(f"pod-{number}", rng) for number in range(36)}
    stream = [seen for sightings in pods.values() for seen in sightings for _ in range(rng.randint(1, 2))]
    rng.shuffle(stream)
    batches = [stream[first : first + 20] for first in range(0, len(stream), 20)]
    closings, listing = sorted(rng.choices(range(len(batches)), k=4)), rng.randrange(len(batches))
    for number, batch in enumerate(batches):
        send(batch, "acme", "", listedAt=time(LISTED_AT).isoformat() if number == listing else None)
        send(batch, "unclosed", "-too")
        if rng.random() < 0.2:
            voided.add(batch[0].uid)
            assert client.delete(f"/usage/{batch[0].uid}?reason=test").status_code == 200
        rng.choice([change_prices, change_terms])(rng.randrange(124 * len(closed), 500))
        for month in MONTHS[len(closed) :][: closings.count(number)]:
            held = live_pod(f"held-{month}", zero, zero + STEP, cpu=100)
            report(client, held)
            close(client, month, status=409)
            client.delete(f"/usage/held-{month}?reason=test")
            closed[month] = close(client, month).data

    rates = sorted(core_rates.items())
    costs = {uid: expected_costs(seen, rates, discounts, minimum, increment) for uid, seen in pods.items()}
    statements = [statement(client, month) for month in MONTHS]
    due = sum(cost for uid in pods.keys() - voided for _, cost in costs[uid])
    assert sum(Fraction(each["subtotal"]) for each in statements) == due
    assert any(each["adjustments"] for each in statements)
    for each in statements:
        parts = [Decimal(part["amount"]) for part in each["lines"] + each["adjustments"]]
        assert (sum(parts), len(each["adjustments"])) == (Decimal(each["subtotal"]), each["adjustmentCount"])
    assert closed == {month: client.get(f"/statements/acme/{month}").data for month in closed}

    by_day = Counter()
    for step, cost in (each for steps in costs.values() for each in steps):
        by_day[f"{time(step):%Y-%m-%d}"] += cost
    for group in ("namespace", "workload"):  # the one from stored sums, and the other from the charges
        found = Counter()
        for row in client.get(f"/costs?account=unclosed&from=2025-09&groupBy={group}").json["rows"]:
            found[row["start"][:10]] += Fraction(row["amount"])
        assert found == by_day
    for month in MONTHS:
        draft = statement(client, month, "unclosed")
        assert Fraction(draft["subtotal"]) == sum(by_day[day] for day in by_day if day.startswith(month))
        for line in draft["lines"]:
            listed = client.get(f"/statements/unclosed/{month}/pods?{line['podsQuery']}").json["pods"]
            assert len(listed) == line["pods"]
