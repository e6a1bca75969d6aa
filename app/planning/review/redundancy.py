"""The fixes for a workload that goes down with one pod, node or zone."""

import msgspec
from msgspec.structs import replace

from app.kube import wire
from app.kube.owners import TEMPLATE_HASH
from app.kube.selectors import selector_of
from app.planning.review.findings import Advice, Proposal, object_patch, workload_patch
from app.planning.review.trials import add_replica, could_run, declared, new_replica, next_template, roll_out
from app.planning.review.workloads import ReviewedWorkload
from app.planning.simulation.reserves import next_revision
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import HOSTNAME, ZONE, Spread


def second_replica(simulation: Simulation, workload: ReviewedWorkload, domain: str) -> Proposal:
    pod, identity = workload.pods[0], workload.identity
    controller = workload.snapshot.controllers.get(identity)
    if pod.template.claims:
        return Proposal(Advice.REPLICATE_DATA, {"domain": domain})
    if not workload.can_be_patched or (controller and controller.strategy == "Recreate"):
        return Proposal(Advice.ADD_REPLICA)  # whoever chose Recreate may never want two at once

    def runs() -> bool:
        example = new_replica(simulation, pod)
        with simulation.trial():
            return add_replica(simulation, example, next(declared(simulation, example, 1)))

    if scaling := workload.snapshot.autoscalers.get(identity):
        target = identity._replace(kind="HorizontalPodAutoscaler", name=scaling.autoscaler)
        patch = object_patch(target, minReplicas=2, maxReplicas=max(2, scaling.most))
        return Proposal(Advice.RAISE_MIN_REPLICAS, {"autoscaler": scaling.autoscaler}, patch, runs)
    return Proposal(Advice.ADD_REPLICA, {}, object_patch(identity, replicas=2), runs)


def spread(simulation: Simulation, workload: ReviewedWorkload, domain: str) -> Proposal:
    """Zones come first: a workload that is spread over two is on two nodes too."""
    template = next_revision(next_template(simulation, workload.replicas[0][0]))
    table, nodes = simulation.cluster.nodes, could_run(simulation, template)
    has_zones = table.domains(ZONE).having(nodes)[1:].sum() > 1
    if template.claims:
        return Proposal(Advice.REPLICATE_DATA, {"domain": domain})
    if template.is_daemon or nodes.sum() < 2 or (domain == "zone" and not has_zones):
        return Proposal(Advice.WIDEN, {"domain": domain})
    key, proposal = ZONE if has_zones else HOSTNAME, Proposal(Advice.SPREAD)
    proposal.parameters["domain"] = "zone" if has_zones else "node"
    if not (selector := _selector_of(workload)):
        return proposal
    # Half may share a domain. A tighter rule would keep pods Pending sooner.
    skew, by_revision = max(1, len(workload.placed) // 2), workload.identity.kind == "Deployment"
    constraint = {
        "topologyKey": key,
        "maxSkew": skew,
        "whenUnsatisfiable": "DoNotSchedule",
        "nodeTaintsPolicy": "Honor",  # or else a lost zone would keep the replacements Pending
        "labelSelector": msgspec.to_builtins(selector),
    } | ({"matchLabelKeys": [TEMPLATE_HASH]} if by_revision else {})
    revision = selector_of({TEMPLATE_HASH: template.labels[TEMPLATE_HASH]}) if by_revision else ()
    rule = Spread(key, (*wire.selector(selector), *revision), skew, hard=True, honors_taints=True)
    others = [each for each in template.spreads if each.topology_key != key]  # the patch replaces that one

    def is_spread() -> bool:
        landed, blocker = roll_out(simulation, workload.placed, replace(template, spreads=(*others, rule)))
        return not blocker and len({table.nodes[node].labels.get(key) for node in landed}) > 1

    proposal.patch = workload_patch(workload, template={"spec": {"topologySpreadConstraints": [constraint]}})
    proposal.check = is_spread
    return proposal


def _selector_of(workload: ReviewedWorkload) -> wire.LabelSelector | None:
    """Where the snapshot lacks a Deployment, its pods' labels stand in for its selector."""
    namespace, kind, name = workload.identity
    owner = workload.snapshot.objects.get(kind, namespace, name)
    if owner and kind in ("Deployment", "StatefulSet"):
        selector: wire.LabelSelector | None = owner.spec.selector
        return selector
    labels = {key: value for key, value in workload.pods[0].template.labels.items() if key != TEMPLATE_HASH}
    return wire.LabelSelector(labels) if labels and kind == "Deployment" else None
