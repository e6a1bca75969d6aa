"""Run a what-if, in a fixed order: new nodes, failures, evictions, new pods, and making room."""

from datetime import datetime

from app.errors import InvalidInputError, shown
from app.planning.report.builder import Report, placements
from app.planning.report.prices import NodePrices
from app.planning.report.reply import Placement, Plan, Summary
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import AddNode, Cordon, Evict, FailNode, SchedulePending
from app.planning.simulation.assurance import conclude
from app.planning.simulation.new_nodes import copies_of
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import Pod, Snapshot
from app.planning.what_if import additions, impact, removals
from app.planning.what_if.make_room import RoomMaker
from app.planning.what_if.manifest import read_manifest
from app.planning.what_if.options import WhatIfOptions, find_nodes, originals


class Scenario:
    def __init__(self, snapshot: Snapshot, options: WhatIfOptions, now: datetime, kind_rules: str) -> None:
        self._snapshot, self._options = snapshot, options
        drained = find_nodes(snapshot.nodes, options.drain, "drain")
        self._manifest = read_manifest(options.add, snapshot, kind_rules)
        self._new = list(copies_of(snapshot, originals(snapshot, options.add_nodes)))
        # A drain spares the new nodes, which may be there to replace the old. An outage does not.
        self._failed = find_nodes([*snapshot.nodes, *self._new], options.fail, "fail")
        failed = set(self._failed)
        self._drained = [node for node in drained if node not in failed]
        namespaces = [each.workload.namespace for each in self._manifest.pod_sets]
        self._simulation = Simulation(
            snapshot,
            options,
            now,
            safe=options.safe,
            refunds="settled",
            nodes=self._new,
            namespaces=namespaces,
        )

    def run(self, prices: NodePrices) -> Plan:
        simulation, scheduler, evictions = self._simulation, self._simulation.scheduler, self._evictions()
        new = range(len(self._snapshot.nodes), simulation.cluster.nodes.count)
        # The nodes that are on their way out close before any Pending pod is placed.
        simulation.apply_all(
            [*map(FailNode, self._failed), *(Cordon(node, drains=True) for node in self._drained)]
        )
        simulation.apply(SchedulePending())
        simulation.apply_all(AddNode(node, is_assumed=True) for node in new if node not in self._failed)
        lost = removals.lost_pods(simulation.cluster, self._failed)
        removals.replace_lost_pods(simulation, lost)
        simulation.apply(SchedulePending())
        notices = list(removals.outage_warnings(simulation, self._failed, lost))
        if simulation.safe:
            removals.evict_safely(simulation, evictions)
        else:
            notices += removals.evict_at_once(simulation, evictions)
        added = additions.add_pods(simulation, self._manifest)
        notices += additions.already_running(simulation.cluster, self._manifest)
        if to_run := self._pods_to_run(added):
            notices += RoomMaker(simulation).run(to_run)
        simulation.give_up_emptied(self._drained)
        assurance = conclude(simulation) if simulation.safe else None

        notices += prices.notices(simulation.cluster.snapshot.nodes, self._new)
        report = Report(simulation, prices, assurance, notices=notices, advises=bool(evictions))
        workloads = impact.workload_rows(simulation, report, added)
        findings = impact.findings(simulation, report, workloads, [*to_run, *(each.pod for each in added)])
        return report.plan(
            Plan,
            report.summary(Summary, added_monthly_cost=prices.cost(self._new), findings=findings),
            placements=placements(scheduler, scheduler.pending) + _placements_of(scheduler, added),
            workloads=workloads,
        )

    def _evictions(self) -> list[Evict]:
        """Each pod goes once, and one on a failed node has gone already."""
        chosen = (self._snapshot.find_pod(key, f"evict[{n}]") for n, key in enumerate(self._options.evict))
        evictions = {pod: Evict(pod, removals.EVICT, "Chosen by the caller") for pod in chosen}
        for node in self._drained:
            for pod in sorted(self._simulation.cluster.residents[node], key=Pod.expendability):
                evictions.setdefault(pod, Evict(pod, removals.DRAIN, f"{pod.node_name} is being drained"))
        failed = set(self._failed)
        return [each for pod, each in evictions.items() if pod.node not in failed or not pod.active]

    def _pods_to_run(self, added: list[additions.Added]) -> list[Pod]:
        new = {each.pod.key: each.pod for each in added if not each.refusal}
        pods = []
        for number, key in enumerate(self._options.make_room):
            path = f"makeRoom[{number}]"
            pod = new.get(key) or self._snapshot.find_pod(key, path)
            if pod.node_name or not pod.active:
                raise InvalidInputError.at(
                    path, f"the pod {shown(key)} is not waiting for a node; name a Pending pod"
                )
            pods.append(pod)
        return pods


def _placements_of(scheduler: Scheduler, added: list[additions.Added]) -> list[Placement]:
    rows = placements(scheduler, [each.pod for each in added if not each.refusal])[::-1]
    result = []
    for pod, _, refusal, assumption in added:
        row = Placement(pod.template.namespace, pod.name, None, refusal) if refusal else rows.pop()
        row.added = True
        if row.node:
            row.reason = f"It fits. {assumption}" if assumption else "It fits"
        result.append(row)
    return result
