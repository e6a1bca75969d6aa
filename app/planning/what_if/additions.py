"""Adding the pods of a manifest to the simulated cluster."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from app.errors import Notice
from app.kube.selectors import NodeTerm, Requirement
from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.report.gaps import naming
from app.planning.simulation.actions import AddPods
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import Pod, Template
from app.planning.what_if.manifest import AddedManifest, NewPods


class Added(NamedTuple):
    pod: Pod
    workload: Workload
    refusal: str | None  # why the API server would not create it
    assumption: str | None  # what its placement assumes


def add_pods(simulation: Simulation, manifest: AddedManifest) -> list[Added]:
    """Pass the pods through admission, and put them at the back of the queue."""
    cluster, replacements = simulation.cluster, simulation.replacements
    limits = cluster.snapshot.limits
    for claim in manifest.claims:
        simulation.scheduler.filters.volumes.expect(claim)
    added: list[Added] = []
    admitted: list[tuple[Pod, Pod]] = []
    with simulation.trial():
        for pod_set in manifest.pod_sets:
            for pod in _replicas(cluster, pod_set, replacements.of_new(pod_set.example).template):
                if len(added) == limits.max_added_pods:
                    raise limits.exceeded("max_added_pods", "The number of added pods", "add fewer", "add")
                obstacle = replacements.obstacle(pod_set.example)
                # Admission words its findings for the replacement of a running pod.
                finding = obstacle and obstacle.reason.replace("its replacement", "it").replace(
                    "no longer exists", "does not exist"
                )
                if obstacle and obstacle.outcome != "unknown":
                    added.append(Added(pod, pod_set.workload, finding, None))
                else:
                    replacements.charge(pod_set.example)
                    added.append(Added(pod, pod_set.workload, None, finding))
                    admitted.append((pod, pod_set.example))
    if added:
        cluster.add_pods([each.pod for each in added])
        simulation.apply(AddPods(admitted))
    return added


def already_running(cluster: Cluster, manifest: AddedManifest) -> Iterator[Notice]:
    workloads = (each.workload for each in manifest.pod_sets)
    if names := [f"{each.namespace}/{each.name}" for each in workloads if each in cluster.workloads]:
        message = "The cluster already runs {}; the new pods are placed beside the old ones"
        yield naming("already_running", message, names, "add")


def _replicas(cluster: Cluster, pod_set: NewPods, template: Template) -> Iterator[Pod]:
    example, kind = pod_set.example, pod_set.workload.kind
    if kind == "DaemonSet":
        for node in np.flatnonzero(cluster.nodes.eligible(template) & ~cluster.failed):
            name = cluster.snapshot.nodes[node].name
            yield replace(example, name=f"{example.name}-{name}", template=_tied_to(template, name))
        return
    if pod_set.node_name:
        template = _tied_to(template, pod_set.node_name)
    for number in range(pod_set.replicas):
        yield replace(
            example, name=example.name if kind == "Pod" else f"{example.name}-{number}", template=template
        )


def _tied_to(template: Template, node_name: str) -> Template:
    term = NodeTerm((), (Requirement("metadata.name", "In", (node_name,)),))
    return replace(template, node_rules=replace(template.node_rules, required=(term,)))
