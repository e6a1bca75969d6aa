"""The bound against brute force, which may put each pod wherever it fits."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from app.planning.consolidation.bound import solver
from tests.support.consolidation import consolidate, priced
from tests.support.objects import pod, required, term


class Host(NamedTuple):
    name: str
    cpu: int  # with 4 GiB a core
    price: int
    zone: str


class Guest(NamedTuple):
    app: str
    cpu: int
    gib: int
    zone: str | None  # the one that it has to run in
    one_a_node: bool
    is_bare: bool


def fits(guest, host, others, percent=100):
    return (
        guest.zone in (None, host.zone)
        and not (guest.one_a_node and guest in others)
        and 100 * sum(each.cpu for each in (guest, *others)) <= percent * host.cpu
        and 100 * sum(each.gib for each in (guest, *others)) <= percent * host.cpu * 4
    )


def layouts(guests, layout, percent=100, may_strand=0):
    """Yield every way to add the guests to the layout."""
    if not guests:
        yield layout
        return
    guest, *rest = guests
    for host, others in layout.items():
        if fits(guest, host, others, percent):
            yield from layouts(rest, {**layout, host: (*others, guest)}, percent, may_strand)
    if may_strand:
        yield from layouts(rest, layout, percent, may_strand - 1)


def without(layout, hosts):
    guests = [guest for host in hosts for guest in layout[host]]
    return guests, {host: others for host, others in layout.items() if host not in hosts}


def stranded(layout, survive):
    """Return the fewest pods that the loss of each node or zone strands."""
    counts = Counter()
    for domain in {getattr(host, survive) for host in layout}:
        guests, rest = without(layout, [host for host in layout if getattr(host, survive) == domain])
        counts[domain], guests = sum(each.is_bare for each in guests), [g for g in guests if not g.is_bare]
        counts[domain] += next(n for n in range(99) if any(True for _ in layouts(guests, rest, may_strand=n)))
    return counts


def best_saving(layout, options):
    survive = {"node": "name", "zone": "zone"}.get(options.get("survive"))
    today = stranded(layout, survive) if survive else None
    sets = [hosts for count in range(len(layout) + 1) for hosts in combinations(layout, count)]
    for hosts in sorted(sets, key=lambda hosts: -sum(host.price for host in hosts)):
        guests, rest = without(layout, hosts)
        if len(guests) > options.get("maxEvictions", 99) or any(guest.is_bare for guest in guests):
            continue
        if any(
            not survive or stranded(after, survive) <= today
            for after in layouts(guests, rest, options["maxFill"])
        ):
            return sum(host.price for host in hosts)
    return 0


def small_cluster(seed, survive):
    rng = random.Random(seed)
    layout = {Host(f"n{n}", rng.choice([6, 8, 12]), rng.randint(1, 9), "ab"[n % 2]): () for n in range(5)}
    for app in "pqrst":
        size = rng.randint(1, 5), rng.choice([1, 4, 8, 16])
        guest = Guest(app, *size, rng.choice([None, None, None, "a"]), rng.random() < 0.3, rng.random() < 0.1)
        for _ in range(1 if guest.is_bare else rng.randint(1, 3)):
            if choices := list(layouts([guest], layout)):
                layout = rng.choice(choices)
    limit = {"survive": rng.choice(["node", "zone"])} if survive else rng.choice([{}, {"maxEvictions": 3}])
    return layout, {"maxFill": rng.choice([75, 90, 100]), **limit}


def items_of(layout):
    for host, guests in layout.items():
        yield priced(host.name, host.price, host.cpu, zone=host.zone)
        for number, guest in enumerate(guests):
            rules = {"affinity": required("podAntiAffinity", term(guest.app))} if guest.one_a_node else {}
            rules |= {"nodeSelector": {"topology.kubernetes.io/zone": guest.zone}} if guest.zone else {}
            name, kind = f"{guest.app}-{host.name}{number}", None if guest.is_bare else "ReplicaSet"
            yield pod(name, host.name, str(guest.cpu), f"{guest.gib}Gi", kind=kind, **rules)


def compare(seeds, survive=False):
    """Return the totals of the plans' savings, the best savings and the bounds."""
    totals = []
    for seed in seeds:
        layout, options = small_cluster(seed, survive)
        summary, best = (
            consolidate(list(items_of(layout)), **options)["summary"],
            best_saving(layout, options),
        )
        saving, bound = (
            Fraction((summary[name] or {}).get("amount", 0)) / 730
            for name in ("monthlySaving", "monthlySavingBound")
        )
        assert saving <= bound and best <= bound, seed
        totals.append((saving, best, bound))
    return [sum(column) for column in zip(*totals, strict=True)]


def test_no_plan_exceeds_the_bound_and_both_come_near_the_best():
    saving, best, bound = compare(range(40))
    assert saving >= 0.95 * best and bound <= 1.05 * best


def test_no_plan_that_survives_a_loss_exceeds_the_bound():
    saving, best, _ = compare(range(25), survive=True)
    assert saving >= 0.7 * best > 0


def test_the_bound_for_large_clusters_holds_too(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_WHOLE_NODES", 0)
    assert compare(range(40, 55))[0] > 0
