"""Lose each zone and each node in turn, and find the workloads that go down with one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

from app.planning.review.findings import Advice, Found, Harm, Proposal, request
from app.planning.review.redundancy import second_replica, spread
from app.planning.review.reply import DetailRequest, FindingCode, LeftOut, Outage, Severity
from app.planning.review.trials import PatchedCluster, next_template
from app.planning.review.workloads import ReviewedWorkload, ReviewedWorkloads
from app.planning.simulation.actions import FailNode
from app.planning.simulation.blockers import Blocker, Parameter
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, ZONE, Pod
from app.planning.what_if import removals
from app.planning.what_if.impact import Fate, Recovery

Scope = Literal["zone", "node"]
# Up to so many pods, or about 2,000 nodes, every loss is simulated in full. Each placement takes longer with
# more nodes, so without a bound the time would grow faster than the cluster.
MOST_LOST_PODS = 60_000
_NOT_SIMULATED = {
    "node": "Nodes whose loss was not simulated; every workload has a ready pod on another",
    "zone": "Large zones whose loss was simulated only for the workloads that are wholly in them",
}
_BRIEF: dict[Scope, Harm] = {"node": Harm.ONE_NODE, "zone": Harm.ONE_ZONE}
_COVERED_BY: dict[Harm, tuple[FindingCode, ...]] = {
    Harm.LOST_WITH_ZONE: ("lost_with_node",),
    Harm.ONE_REPLICA: ("lost_with_node", "lost_with_zone"),
    Harm.ONE_READY: ("lost_with_node", "lost_with_zone", "pending"),
}


@dataclass(frozen=True, eq=False)  # a zone has too many nodes to hash
class Domain:
    scope: Scope
    name: str
    nodes: tuple[int, ...]

    @property
    def request(self) -> DetailRequest:
        return request("/what-if", {"fail": [f"{ZONE}={self.name}" if self.scope == "zone" else self.name]})


class Loss(NamedTuple):
    stranded: int | None  # None if some pods were not replaced
    down: dict[ReviewedWorkload, tuple[Fate, tuple[Pod, Blocker] | None]]


class Outages:
    def __init__(self, simulation: Simulation, workloads: ReviewedWorkloads, patched: PatchedCluster) -> None:
        self._simulation, self._workloads, self._patched = simulation, workloads, patched
        nodes = simulation.cluster.snapshot.nodes
        self._nodes = [Domain("node", node.name, (place,)) for place, node in enumerate(nodes)]
        zones: dict[str, list[int]] = {}
        for place, node in enumerate(nodes):
            if ZONE in node.labels:
                zones.setdefault(node.labels[ZONE], []).append(place)
        self.zones = [Domain("zone", name, tuple(zones[name])) for name in sorted(zones)]
        self._zone_of = {node: zone for zone in self.zones for node in zone.nodes}
        self._losses: dict[Domain, Loss] = {}
        self._serves = cache(self._can_be_down)

    def rows(self) -> list[Outage]:
        """Call it before `findings`, so that each loss is simulated once."""
        fatal = {node for each in self._workloads.all for node in self._fatal(each, "node")}
        most = self._simulation.placements + MOST_LOST_PODS
        for domain in (*self._nodes, *self.zones):
            if domain.scope == "zone" or domain in fatal or self._simulation.placements < most:
                self._loss(domain)
        return [self._row(domain) for domain in (*self.zones, *self._nodes)]

    def _row(self, domain: Domain) -> Outage:
        cluster, loss = self._simulation.cluster, self._losses.get(domain)
        pods = (pod for node in domain.nodes for pod in cluster.residents[node])
        names: dict[Fate, list[str]] = defaultdict(list)
        for workload, (fate, _) in loss.down.items() if loss else ():
            is_unsure = fate == "recovers" and loss and loss.stranded is None
            names["unknown" if is_unsure else fate].append(workload.key)
        return Outage(
            domain.scope,
            domain.name,
            nodes=len(domain.nodes),
            pods=sum(pod.is_movable for pod in pods),
            stranded=loss.stranded if loss else None,
            stays_down=sorted(names["stays_down"]),
            recovers=sorted(names["recovers"]),
            unknown=sorted(names["unknown"]),
            control_plane_lost=removals.loses_control_plane(cluster, domain.nodes),
            request=domain.request,
        )

    def findings(self, workloads: Sequence[ReviewedWorkload]) -> Iterator[Found]:
        for workload in filter(self._serves, workloads):
            lost = {scope: self._lost(workload, scope) for scope in _BRIEF}
            brief = self._down_for_a_while(workload)
            if brief and any(lost[scope] and brief.harm is _BRIEF[scope] for scope in lost):
                brief = None  # what stays down is not down for a while
            for found in filter(None, (*lost.values(), brief)):
                found.covered_by = _COVERED_BY.get(found.harm, ())
                yield found

    def left_out(self, rows: Sequence[Outage]) -> Iterator[LeftOut]:
        for scope, skipped in Counter(row.scope for row in rows if row.stranded is None).items():
            yield LeftOut(f"{scope}_losses", skipped, _NOT_SIMULATED[scope])
        if unknown := {name for row in rows if self._is_part(row.scope) for name in row.unknown}:
            message = "Workloads that go down with a node or a zone, and whose recovery cannot be forecast"
            yield LeftOut("unknown_recovery", len(unknown), message)

    def _is_part(self, scope: Scope) -> bool:
        """That everything goes down with the only zone is one fact, and no finding about each workload."""
        return len(self.zones if scope == "zone" else self._nodes) > 1

    def _can_be_down(self, workload: ReviewedWorkload) -> bool:
        """A Job serves nobody, and most DaemonSets only their own node."""
        cluster, template = self._simulation.cluster, workload.pods[0].template
        if template.runs_once or not workload.replicas:
            return False
        return not template.is_daemon or (
            cluster.workloads.has_service(template)
            and not cluster.nodes.eligible(next_template(self._simulation, workload.pods[0])).all()
            and len(workload.replicas) > 1
        )

    def _fatal(self, workload: ReviewedWorkload, scope: Scope) -> list[Domain]:
        """Return the domains that hold a part of every ready replica."""
        common: set[Domain] | None = None
        for pods in workload.replicas if self._serves(workload) else ():
            nodes = (pod.node for pod in pods if pod.node != NOWHERE)
            own = {self._nodes[n] if scope == "node" else self._zone_of.get(n) for n in nodes}
            if not (common := {each for each in own if each and (common is None or each in common)}):
                break
        return sorted(common or (), key=lambda each: each.name)

    def _loss(self, domain: Domain) -> Loss:
        if domain not in self._losses:
            self._losses[domain] = self._lose(self._simulation, domain)
        return self._losses[domain]

    def _lose(self, simulation: Simulation, domain: Domain) -> Loss:
        """Of a very large zone, only the workloads that are wholly in it are replaced.

        They then have all the free room to themselves, so one that stays down would do so in any case.
        """
        lost = removals.lost_pods(simulation.cluster, domain.nodes)
        earlier = len(simulation.scheduler.preempted)
        if is_partial := domain.scope == "zone" and len(lost) * len(self.zones) > MOST_LOST_PODS:
            whole = (each for each in self._workloads.of(lost) if domain in self._fatal(each, "zone"))
            wanted = {pod.index for each in whole for pod in each.pods}
            lost = [pod for pod in lost if pod.index in wanted]
        with simulation.trial():
            simulation.apply_all(map(FailNode, domain.nodes))
            removals.replace_lost_pods(simulation, lost)
            recovery, down = Recovery(simulation, earlier), {}
            for workload in filter(self._serves, self._workloads.of(recovery.lost.values())):
                if fate := recovery.fate(workload.replicas):
                    # By its affinity, it may need one of the pods that were left out.
                    is_unsure = is_partial and workload.pods[0].template.affinity
                    down[workload] = "unknown" if is_unsure else fate, recovery.obstacle(workload.replicas)
            return Loss(None if is_partial else recovery.stranded(), down)

    def _lost(self, workload: ReviewedWorkload, scope: Scope) -> Found | None:
        if not self._is_part(scope):
            return None
        # A workload may also be pushed out by the pods of a domain in which it has none.
        suspects = [*self._fatal(workload, scope), *self._pushing_out.get(workload, ())]
        for domain in (each for each in suspects if each.scope == scope):
            fate, evidence = self._loss(domain).down.get(workload, (None, None))
            if fate == "stays_down" and evidence:
                harm = Harm.LOST_WITH_NODE if scope == "node" else Harm.LOST_WITH_ZONE
                proposal = self._to_recover(workload, domain, *evidence)
                severity: Severity = "medium" if workload.identity.kind == "Pod" else "high"
                return Found(
                    workload, harm, severity, {scope: domain.name}, proposal, domain.request, evidence
                )
        return None

    @cached_property
    def _pushing_out(self) -> dict[ReviewedWorkload, list[Domain]]:
        found: dict[ReviewedWorkload, list[Domain]] = {}
        for domain, loss in self._losses.items():
            for workload in loss.down:
                found.setdefault(workload, []).append(domain)
        return found

    def _to_recover(self, workload: ReviewedWorkload, domain: Domain, pod: Pod, blocker: Blocker) -> Proposal:
        template = next_template(self._simulation, pod)
        if workload.identity.kind == "Pod":
            return Proposal(Advice.ADD_CONTROLLER)
        if blocker.code == "not_replaced" and not template.is_daemon:
            return Proposal(Advice.MEND_REPLACEMENT)
        advice = Advice.REPLICATE_DATA if template.claims else Advice.WIDEN

        def recovers(patched: Simulation) -> bool:
            fate, _ = self._lose(patched, domain).down.get(workload, ("recovers", None))
            return fate == "recovers"

        otherwise = Proposal(advice, {"domain": domain.scope})
        if self._loss(domain).stranded is None:  # the zone's other pods would want the new nodes too
            return otherwise
        return self._patched.more_nodes(template, recovers, otherwise, domain.nodes)

    def _down_for_a_while(self, workload: ReviewedWorkload) -> Found | None:
        count, pod = len(workload.replicas), workload.replicas[0][0]
        if workload.identity.kind == "Pod":  # nothing brings it back
            return None
        if count == 1:
            detail = request("/what-if", {"evict": [pod.key]})
            if (size := self._simulation.cluster.workloads.tally(pod).size) > 1:
                proposal = Proposal(Advice.MAKE_READY)
                return Found(workload, Harm.ONE_READY, "medium", {"replicas": size}, proposal, detail)
            proposal = second_replica(self._simulation, workload, "zone" if self._is_part("zone") else "node")
            return Found(workload, Harm.ONE_REPLICA, "low", {}, proposal, detail)
        for scope, harm in _BRIEF.items():
            for domain in self._fatal(workload, scope) if self._is_part(scope) else ():
                parameters: dict[str, Parameter] = {"replicas": count, scope: domain.name}
                proposal = spread(self._simulation, workload, scope)
                return Found(workload, harm, "medium", parameters, proposal, domain.request)
        return None
