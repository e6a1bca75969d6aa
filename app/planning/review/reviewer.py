"""From a snapshot to its review."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import get_args

from app.errors import InvalidInputError, Notice, shown, suggestion
from app.kube.owners import is_system_namespace
from app.planning.consolidation.advice import MOST_ADVISED_PODS
from app.planning.consolidation.planner import consolidate
from app.planning.consolidation.reply import ConsolidationPlan
from app.planning.options import SafetyOptions
from app.planning.report.gaps import forecast_gaps, snapshot_gaps, some
from app.planning.report.prices import NodePrices
from app.planning.review import usage
from app.planning.review.costs import PoolCosts, saving_steps
from app.planning.review.findings import Found
from app.planning.review.options import ReviewOptions
from app.planning.review.outages import Outages
from app.planning.review.reply import (
    SEVERITIES,
    FindingCode,
    LeftOut,
    Outage,
    Review,
    ReviewFinding,
    ReviewSummary,
    Severity,
)
from app.planning.review.room import Room
from app.planning.review.trials import PatchedCluster
from app.planning.review.upgrades import Upgrades
from app.planning.review.workloads import ACCEPT, ReviewedWorkload, ReviewedWorkloads
from app.planning.simulation.actions import SchedulePending
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.metrics import METRICS_COMMAND
from app.planning.snapshot.model import Snapshot

_CODES: tuple[FindingCode, ...] = get_args(FindingCode)
# The fixes of one code are checked, the worst finding's first, for about a second. Preparing a check takes
# as long as a few placements.
_MOST_CHECKED_PLACEMENTS, _PLACEMENTS_A_CHECK = 8_000, 5


class Reviewer:
    def __init__(self, snapshot: Snapshot, options: ReviewOptions, now: datetime, prices: NodePrices) -> None:
        self._snapshot, self._options, self._now, self._prices = snapshot, options, now, prices
        # Findings are about the cluster, so they do not depend on what the caller lets a plan do.
        drains = SafetyOptions(scoring=options.scoring, allow_downtime=True)
        self._simulation = Simulation(snapshot, drains, now)
        self._simulation.apply(SchedulePending())
        self._patched = PatchedCluster(self._simulation)
        self._workloads = ReviewedWorkloads(self._simulation.cluster)
        self._left_out: list[LeftOut] = []
        self._notices: list[Notice] = []

    def review(self) -> Review:
        simulation, snapshot, options = self._simulation, self._snapshot, self._options
        chosen, costs = self._chosen(), PoolCosts(simulation.cluster, self._prices)
        outages = Outages(simulation, self._workloads, self._patched)
        upgrades, room = Upgrades(simulation, self._patched), Room(simulation, self._patched)
        rows = outages.rows()
        found = [
            *outages.findings(chosen),
            *upgrades.findings(chosen),
            *usage.findings(simulation, chosen),
            *room.findings(chosen),
        ]
        self._left_out += [*outages.left_out(rows), *upgrades.left_out(), *room.left_out()]
        found = sorted(_with_implications(self._worth_listing(found)), key=_rank)
        accepted = self._accepted(found)
        baseline = {each.id: each.severity for each in found if each.id not in accepted}
        known = {key for key, severity in baseline.items() if _is_known(severity, options.known.get(key))}
        findings = self._checked([each for each in found if each.id in baseline and each.id not in known])
        counted = [each for each in findings if not each.implied_by]
        severities, codes = Counter(each.severity for each in counted), Counter(each.code for each in counted)
        plan = None if options.workload else self._consolidation()
        summary = ReviewSummary(
            nodes=len(snapshot.nodes),
            zones=len(outages.zones),
            pods=len(snapshot.pods),
            workloads=len(chosen),
            findings={each: severities[each] for each in SEVERITIES},
            by_code={each: codes[each] for each in _CODES if codes[each]},
            accepted=sum(each.id in accepted and not each.implied_by for each in found),
            known=sum(each.id in known and not each.implied_by for each in found),
            resolved=[] if options.workload else sorted(options.known.keys() - baseline.keys() - accepted),
            monthly_cost=costs.monthly,
            monthly_idle_cost=costs.monthly_idle,
            monthly_saving=plan.summary.monthly_saving if plan else None,
            nodes_freed=plan.summary.nodes_freed if plan else [],
        )
        notices = {*self._notices, *self._warnings(rows), *self._prices.notices(snapshot.nodes, costs.nodes)}
        return Review(
            summary,
            sorted(notices, key=lambda each: (each.code, each.message)),
            findings,
            [each.finding(is_checked=False) for each in found if each.id in accepted],
            rows,
            costs.pools,
            list(saving_steps(plan, options, snapshot)) if plan else [],
            self._left_out,
            baseline,
        )

    def _chosen(self) -> list[ReviewedWorkload]:
        key, workloads = self._options.workload, self._workloads.all
        if key is None or (workloads := [each for each in workloads if each.key == key]):
            return workloads
        namespace = key.partition("/")[0]
        near = sorted(self._workloads.all, key=lambda each: each.identity.namespace != namespace)[:100]
        cure = suggestion(key, [each.key for each in near])
        raise InvalidInputError.at("workload", f"{shown(key)} has no pods in the snapshot; {cure}")

    def _worth_listing(self, found: list[Found]) -> list[Found]:
        """OpenShift's operators undo any change in its namespaces, and its upgrades allow for their pods."""

        def is_noise(each: Found) -> bool:
            namespace = each.workload.identity.namespace
            is_platform = is_system_namespace(namespace) and namespace != "kube-system"
            is_by_design = each.severity == "low" or each.workload.identity.kind == "Pod"
            return is_platform and is_by_design and not self._options.workload

        if noise := sum(map(is_noise, found)):
            self._left_out.append(
                LeftOut("platform", noise, "Low findings and bare pods in OpenShift's namespaces")
            )
        return [each for each in found if not is_noise(each)]

    def _accepted(self, found: Sequence[Found]) -> set[str]:
        accepts = {workload: workload.accepts() for workload in {each.workload for each in found}}
        for workload, codes in accepts.items():
            for code in codes.difference(_CODES):
                message = f"{ACCEPT} of {workload.key} has {shown(code)}; {suggestion(code, _CODES)}"
                self._notices.append(Notice("unknown_finding", message))
        return {each.id for each in found if accepts[each.workload] & {each.harm.code, each.implied_by}}

    def _checked(self, found: Sequence[Found]) -> list[ReviewFinding]:
        """One check of a zone's loss may cost as much as all others, so each code has its own allowance."""
        findings, unchecked = [], 0
        spent = Counter[FindingCode]()
        for each in found:
            before, code = self._placements(), each.harm.code
            is_checked = spent[code] < _MOST_CHECKED_PLACEMENTS
            unchecked += bool(each.proposal.check) and not is_checked
            findings.append(each.finding(is_checked=is_checked))
            spent[code] += self._placements() - before + _PLACEMENTS_A_CHECK * bool(each.proposal.check)
        if unchecked:
            message = "Fixes that were not simulated; the option workload checks those of one workload"
            self._left_out.append(LeftOut("fix_checks", unchecked, message))
        return findings

    def _placements(self) -> int:
        return self._simulation.placements + self._patched.placements

    def _consolidation(self) -> ConsolidationPlan:
        """Consolidation refuses a node without a price. A review gives no amount, and warns."""
        try:
            plan = consolidate(self._snapshot, self._options, self._now, self._prices)
        except InvalidInputError:
            if not (self._options.node_prices and self._prices.unpriced(self._snapshot.nodes)):
                raise
            unpriced = dataclasses.replace(self._options, node_prices={})
            plan = consolidate(self._snapshot, unpriced, self._now, NodePrices({}, None))
        pods = sum(len(each.placed) for each in self._workloads.all if not each.pods[0].template.is_daemon)
        if pods > MOST_ADVISED_PODS and plan.obstacles and not plan.remedies:
            message = "Obstacles to a larger saving; at this size podplan consolidate gives only their bounds"
            self._left_out.append(LeftOut("saving_steps", len(plan.obstacles), message))
        return plan

    def _warnings(self, outages: Sequence[Outage]) -> Iterator[Notice]:
        cluster, snapshot = self._simulation.cluster, self._snapshot
        yield from (*snapshot.notices, *snapshot_gaps(snapshot))
        pods = [each.pods[0] for each in self._workloads.all]
        yield from (each for each in forecast_gaps(cluster, pods, []) if each.code != "sampled_scoring")
        if "PodMetrics" not in snapshot.objects:
            message = f"Requests were not compared with use, for lack of PodMetrics. Add: {METRICS_COMMAND}"
            self._left_out.append(LeftOut("usage", len(self._workloads.all), message))
        if len(snapshot.nodes) == 1:
            yield Notice("one_node", "The cluster has one node, so everything is lost with it")
        elif sum(row.scope == "zone" for row in outages) == 1:
            yield Notice("one_zone", "The nodes are in one zone, so everything is lost with it")
        elif names := [row.name for row in outages if row.control_plane_lost]:
            message = f"The control plane is lost with {some(names)}, and no pod is replaced until it is back"
            yield Notice("control_plane_lost", f"{message}. The findings assume that it still works")


def _with_implications(found: list[Found]) -> list[Found]:
    """Only a finding that is at least as severe can stand for another."""
    ranks = {(each.workload, each.harm.code): SEVERITIES.index(each.severity) for each in found}
    for each in found:
        own = SEVERITIES.index(each.severity)
        covering = (code for code in each.covered_by if ranks.get((each.workload, code), own + 1) <= own)
        each.implied_by = next(covering, None)
    return found


def _rank(found: Found) -> tuple[bool, int, int, int]:
    severity, code = SEVERITIES.index(found.severity), _CODES.index(found.harm.code)
    return bool(found.implied_by), severity, code, -len(found.workload.pods)


def _is_known(severity: Severity, before: Severity | None) -> bool:
    return before is not None and SEVERITIES.index(before) <= SEVERITIES.index(severity)
