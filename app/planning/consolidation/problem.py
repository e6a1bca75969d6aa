"""One request's problem: which nodes may go, within which limits, and the most that could be saved.

A plan is a set of nodes to do without. Those that are for sale count as there already, so that not buying
one is the same as removing an empty one.
"""

import math
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInputError
from app.kube.selectors import describe, matches, parse_selector
from app.planning.cluster.nodes import Floats, Mask
from app.planning.consolidation.bound.limits import (
    Limit,
    capacity_limits,
    keeping,
    spread_limits,
    survival_limits,
)
from app.planning.consolidation.bound.packing import Packing, read_packing
from app.planning.consolidation.bound.solver import Effort, Solver
from app.planning.consolidation.options import ConsolidationOptions
from app.planning.consolidation.survival import Survival
from app.planning.report.prices import NodePrices
from app.planning.simulation.actions import AddNode, Cordon, Evict, RemoveNode, SchedulePending
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.nodes import why_kept
from app.planning.simulation.reserves import Reserve
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Node, Pod, Snapshot

_EFFORT = Effort(branches=300, gap=0)  # enough to close the gap on every fleet of the benchmark
_MARKET_EFFORT = Effort(branches=30, gap=0.002)  # zones make many choices equal, so no effort closes it
_SOLVER_ERROR = 1e-8  # as a fraction of the bound


class Question(NamedTuple):
    snapshot: Snapshot
    options: ConsolidationOptions
    now: datetime
    prices: NodePrices


class Stay(NamedTuple):
    """What keeps a node: the node itself, or a pod that cannot leave it."""

    blocker: Blocker
    pod: Pod | None = None
    lacks_room: bool = False  # the pod may move, but no other node has room for it


class NodeProblem:
    def __init__(self, question: Question, for_sale: Sequence[Node] = (), *, is_market: bool = False) -> None:
        """In a market, each node `for_sale` stands for any number like it. That gives only bounds."""
        snapshot, self.options, now, self.prices = question
        options, self._is_market = self.options, is_market
        self.simulation = simulation = Simulation(
            snapshot, options, now, chooses_nodes=True, max_fill=options.max_fill, nodes=for_sale
        )
        simulation.apply(SchedulePending())
        assert simulation.reserves
        self.reserves, cluster = simulation.reserves, simulation.cluster
        self.nodes, self.for_sale = cluster.snapshot.nodes, cluster.nodes.are_new
        self.reserves.all += self._least_nodes()
        self.survival = Survival(simulation, options.survive) if options.survive else None
        self.eviction = cache(_eviction)
        own_reasons = [[] if node.like else list(self._of_node(at)) for at, node in enumerate(self.nodes)]
        with simulation.trial():
            simulation.apply_all(map(AddNode, np.flatnonzero(self.for_sale).tolist()))
            self.packing = packing = read_packing(simulation)
            self.stays = self._find_stays(own_reasons)  # a node that has none is a candidate for removal
            self._survival_limits = (
                list(survival_limits(cluster, packing, self.survival)) if self.survival else []
            )
        self._capacity_limits = cache(lambda max_fill: capacity_limits(cluster, packing, max_fill))
        self._spread_limits = list(spread_limits(simulation, packing))
        self.candidates: Mask = np.array([not stays for stays in self.stays], dtype=bool)
        candidates = (self.nodes[node] for node in np.flatnonzero(self.candidates))
        if (options.node_prices or options.node_types) and (types := self.prices.unpriced(candidates)):
            message = f"there is no price for {types}; add it, or leave those nodes out with nodeSelector"
            raise InvalidInputError.at("nodePrices", message)
        hourly = [self.prices.hourly(node) for node in self.nodes]
        self.is_priced: Mask = np.array([price is not None for price in hourly], dtype=bool)
        # Without any prices, every node counts as 1.
        self.hourly = [price or Fraction(not self.is_priced.any()) for price in hourly]
        self.values: Floats = np.array(self.hourly, dtype=float)  # for the solver
        self._all_for_sale = sum((self.hourly[node] for node in np.flatnonzero(self.for_sale)), Fraction(0))

    @cached_property
    def bound(self) -> Fraction:
        return self.bound_for(self.candidates)

    @contextmanager
    def prepared(self, nodes: Mask, standby: Sequence[int] = ()) -> Iterator[Sequence[RemoveNode]]:
        with self.simulation.trial():
            yield self.prepare(nodes, standby)

    def prepare(self, nodes: Mask, standby: Sequence[int] = ()) -> list[RemoveNode]:
        """Buy and cordon for a plan that does without these nodes. Give the actions that remove them."""
        simulation, leaving = self.simulation, np.flatnonzero(nodes & ~self.for_sale).tolist()
        if bought := np.flatnonzero(self.for_sale & ~nodes).tolist():
            simulation.apply_all([*map(AddNode, bought), SchedulePending()])
        simulation.apply_all([*(Cordon(node, for_node=node) for node in leaving), *map(Cordon, standby)])
        return [RemoveNode(node, for_node=node) for node in leaving]

    def saving(self, nodes: Mask) -> Fraction:
        return sum((self.hourly[node] for node in np.flatnonzero(nodes)), -self._all_for_sale)

    def limits(self, lifted: Container[str | None] = ()) -> list[Limit]:
        """Return the limits that every plan obeys, if the options with these names are lifted."""
        most_evictions = None if "maxEvictions" in lifted else self.options.max_evictions
        return [
            *self._capacity_limits(100 if "maxFill" in lifted else self.options.max_fill),
            *(() if "survive" in lifted else self._survival_limits),
            *(() if "keepSpread" in lifted else self._spread_limits),
            *([] if most_evictions is None else [Limit(self.packing.counts.astype(float), most_evictions)]),
            *(
                keeping(nodes, least)
                for nodes, least, blocker in self.reserves.all
                if np.count_nonzero(nodes & ~self.for_sale) >= least
                and not (blocker.cause.remedy and blocker.cause.remedy.option in lifted)
            ),
        ]

    def likely_limits(self) -> list[Limit]:
        """Return limits that most plans obey. They guide the search, and never the bound."""
        narrowed = self.packing.within_spread_domains(self.simulation)
        return capacity_limits(self.simulation.cluster, narrowed, self.options.max_fill)

    def solver(self, limits: Sequence[Limit]) -> Solver:
        copies = len(self.packing.pods) + len(self.nodes) if self._is_market else 1
        return Solver(limits, np.where(self.for_sale, 1.0 - copies, 0.0))

    def could_join(self, removed: Mask, lifted: Container[str | None] = ()) -> Mask:
        """Return the nodes of which any one could be removed too, as far as the limits tell."""
        allowed = ~removed
        for costs, most in self.limits(lifted):
            allowed &= costs <= most - costs @ removed
        return allowed

    def bound_for(self, candidates: Mask, lifted: Container[str | None] = ()) -> Fraction:
        """Return the most that a plan can save an hour, if it moves only the pods of removed nodes."""
        effort = _MARKET_EFFORT if self.for_sale.any() else _EFFORT
        bound = self.solver(self.limits(lifted)).maximize(self.values, candidates, effort).bound
        # Any saving is a multiple of the greatest common divisor of the prices, so round down to one.
        prices = {self.hourly[node] for node in np.flatnonzero(candidates)}
        divisor = Fraction(
            math.gcd(*(price.numerator for price in prices)),
            math.lcm(*(price.denominator for price in prices)),
        )
        return divisor and min(
            Fraction(max(0, bound) * (1 + _SOLVER_ERROR)) // divisor * divisor - self._all_for_sale,
            self.saving(candidates),
        )

    def _least_nodes(self) -> Iterator[Reserve]:
        """A pool that is below its minimum already keeps what it has."""
        for selector, asked in self.options.min_nodes.items():
            nodes = self.simulation.cluster.nodes.selected(parse_selector(selector))
            if least := min(asked, int(np.count_nonzero(nodes & ~self.for_sale))):
                yield Reserve(nodes, least, Cause.TOO_FEW_NODES(least=asked, selector=selector))

    def _find_stays(self, own_reasons: list[list[Blocker]]) -> list[list[Stay]]:
        packing, rules = self.packing, self.simulation.pods
        stays = [[Stay(each) for each in reasons] for reasons in own_reasons]
        for node in np.flatnonzero(~self.for_sale).tolist():
            # In a market, one node for sale may stand for as many as a reserve needs.
            if not self._is_market and (blocker := self.reserves.blocker(node, self.simulation.leaving)):
                stays[node].append(Stay(blocker))
        fits_elsewhere = _fits_elsewhere(packing, packing.room(self.options.max_fill))
        for pod, fits in zip(packing.pods, fits_elsewhere, strict=True):
            if rules.blocker(pod):
                stays[pod.node] += [Stay(each, pod) for each in rules.blockers(pod)]
            elif not fits:
                stays[pod.node].append(Stay(self._why_no_node_fits(pod), pod, lacks_room=True))
        return stays

    def _of_node(self, node: int) -> Iterator[Blocker]:
        simulation, selector, source = self.simulation, self.options.node_selector, self.nodes[node]
        if not matches(selector, source.labels):
            yield Cause.NOT_SELECTED(selector=describe(selector))
        if not simulation.cluster.snapshot.pods:
            yield Cause.NO_PODS_KNOWN()
        if not source.ready:
            yield Cause.NODE_NOT_READY()
        if blocker := why_kept(simulation.scheduler, node, simulation.now):
            yield blocker

    def _why_no_node_fits(self, pod: Pod) -> Blocker:
        simulation = self.simulation
        with simulation.trial():
            simulation.apply(Cordon(pod.node, for_node=pod.node))
            return simulation.apply(self.eviction(pod)) or Cause.PENDS(detail="It fits no other node")


def _eviction(pod: Pod) -> Evict:
    return Evict(pod, "Consolidation", f"{pod.node_name} is to be removed", must_move=True, for_node=pod.node)


def _fits_elsewhere(packing: Packing, room: Floats) -> Mask:
    """Staying nodes only ever lose room, so a pod that fits no other node today never will."""
    examples, kind = packing.kinds
    fitting = (np.flatnonzero(packing.slots(example, room)) for example in examples)
    first_and_last = np.array(
        [nodes[[0, -1]] if len(nodes) else (NOWHERE,) * 2 for nodes in fitting]
    ).reshape(-1, 2)
    first, last = first_and_last[kind].T
    fits: Mask = (first != NOWHERE) & ((first != packing.node) | (last != packing.node))
    return fits
