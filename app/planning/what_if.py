"""What would happen if the caller evicted these pods, or drained these nodes."""

from collections.abc import Iterator

from app.errors import InvalidInputError, Notice, shown, suggestion
from app.planning.cluster.state import Cluster
from app.planning.eviction.actions import Proposal
from app.planning.eviction.evictor import Evictor
from app.planning.options import WhatIfOptions
from app.planning.policy.model import EvictionLimits
from app.planning.report.builder import PlanBuilder
from app.planning.report.gaps import some
from app.planning.report.reply import Cordon, Plan, Refusal
from app.planning.report.saving import UnitRates
from app.planning.scheduler.scheduler import Scheduler
from app.planning.snapshot.model import Pod, Snapshot

_STATIC = Refusal("static", "A drain leaves static and mirror pods in place")
_DAEMON = Refusal("daemonset", "A drain leaves DaemonSet pods in place")


def what_if(snapshot: Snapshot, options: WhatIfOptions, rates: UnitRates | None) -> Plan:
    """It is one wave: replacements take up room, but are not yet ready, so budgets do not recover."""
    cluster = Cluster(snapshot)
    builder = PlanBuilder(cluster, cluster.nodes.ready)
    scheduler = Scheduler(cluster, scoring := options.scoring or "LeastAllocated")
    evictor = Evictor(cluster, EvictionLimits(), refunds="settled")
    proposals = [
        Proposal(snapshot.find_pod(name, f"evict[{number}]"), None, "Evict", "Chosen by the caller")
        for number, name in enumerate(options.evict)
    ]
    for number, name in enumerate(options.drain):
        node = _find_node(cluster, name, f"drain[{number}]")
        cluster.cordon(node)
        pods = sorted(cluster.residents[node], key=Pod.expendability)
        proposals += [Proposal(pod, None, "Drain", f"{name} is being drained") for pod in pods]
    for proposal in proposals:
        if proposal.pod in evictor.evictions:
            continue
        if refusal := _stays(proposal) or evictor.evict(proposal):
            evictor.block(proposal, refusal)
        else:
            evictor.forecast(scheduler, proposal.pod)
    builder.notices += _drain_flags(
        [pod for pod, each in evictor.evictions.items() if each.proposal.strategy == "Drain"]
    )
    plan = builder.build(evictor, scoring, options.node_prices, rates)
    plan.summary.cordon = [Cordon(name, 1, drain=True) for name in dict.fromkeys(options.drain)]
    return plan


def _find_node(cluster: Cluster, name: str, path: str) -> int:
    if name not in cluster.nodes.index:
        cure = suggestion(name, list(cluster.nodes.index)[:100])
        raise InvalidInputError.at(path, f"the node {shown(name)} is not in the snapshot; {cure}")
    return cluster.nodes.index[name]


def _stays(proposal: Proposal) -> Refusal | None:
    template = proposal.pod.template
    if proposal.strategy != "Drain" or not template.stays_with_node:
        return None
    return _STATIC if template.is_static else _DAEMON


def _drain_flags(drained: list[Pod]) -> Iterator[Notice]:
    running = [pod for pod in drained if not pod.finished]
    if bare := [pod.key for pod in running if not pod.template.owners]:
        yield Notice("drain_needs_force", f"Nothing recreates {some(bare)}; kubectl drain asks for --force")
    if local := [pod.key for pod in running if pod.template.has_local_storage]:
        message = f"Local data stays behind or is lost for {some(local)}"
        yield Notice(
            "drain_loses_data", f"{message}; for emptyDir, kubectl drain asks for --delete-emptydir-data"
        )
