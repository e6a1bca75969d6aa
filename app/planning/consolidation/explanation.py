"""Say what keeps each node that stays."""

from collections import Counter

import numpy as np

from app.errors import counted
from app.planning.consolidation.problem import Stay
from app.planning.consolidation.reply import StaysBecause
from app.planning.consolidation.search import Search
from app.planning.report.builder import wording
from app.planning.simulation.blockers import Blocker, Cause

_MOST_DRAINS = 200  # of staying nodes, to find a more telling reason than no_room


class Stays:
    """Make one after the search, and before its plan is taken."""

    def __init__(self, search: Search) -> None:
        self._problem = problem = search.problem
        self._search, self._arrivals = search, Counter(search.drain.moved.values())
        but_for_survive = problem.could_join(search.nodes, ["survive"])
        self._needed_to_survive = but_for_survive & ~problem.could_join(search.nodes)
        self._needed_to_survive[search.standby] = True
        staying = np.flatnonzero(~search.nodes & ~problem.for_sale).tolist()
        self.of_node = {node: problem.stays[node] for node in staying}
        for number, node in enumerate([node for node, stays in self.of_node.items() if not stays]):
            if number < _MOST_DRAINS:
                alone = search.drain_alone(node)
                self.of_node[node] = [Stay(why, pod) for pod, why in alone.blocked.items()]
                self.of_node[node] += [Stay(why) for why in alone.kept.values()]
            self.of_node[node] = self.of_node[node] or [Stay(self._why_needed(node))]

    def because(self, node: int, worth: str | None) -> StaysBecause | None:
        if node not in self.of_node:
            return None
        first, *rest = self.of_node[node]
        fields, code = wording(first.blocker), first.blocker.code
        codes = dict.fromkeys(each.blocker.code for each in rest)
        if others := ", ".join(each for each in codes if each != code):
            fields["reason"] = f"{first.blocker.reason.removesuffix('.')}. The node is also kept by: {others}"
        return StaysBecause(pod=first.pod.key if first.pod else None, worth_up_to=worth, **fields)

    def _why_needed(self, node: int) -> Blocker:
        """Say why a node stays although it could be drained by itself."""
        problem, options, search = self._problem, self._problem.options, self._search
        own = problem.packing.counts.item(node)
        if not problem.hourly[node]:
            return Cause.COSTS_NOTHING()
        with problem.prepared(search.nodes):
            if blocker := problem.reserves.blocker(node, search.nodes):
                return blocker
        if options.max_evictions is not None and self._arrivals.total() + own > options.max_evictions:
            return Cause.TOO_MANY_EVICTIONS(pods=counted(own, "pod"))
        if options.survive and self._needed_to_survive[node]:
            return Cause.NEEDED_TO_SURVIVE(domain=options.survive)
        arrivals = self._arrivals[node]
        return Cause.TAKES_EVICTED(pods=counted(arrivals, "evicted pod")) if arrivals else Cause.NO_ROOM()
