"""What a review tries beside outages and drains: rollouts, more replicas, and the cluster with its fixes."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from app.kube import wire
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import replacement_of
from app.planning.review.findings import Advice, Proposal
from app.planning.scheduler.scheduler import Scheduler
from app.planning.simulation.actions import AddNode, AddPods, SchedulePending
from app.planning.simulation.blockers import Blocker, Cause
from app.planning.simulation.forecast import blocker_of
from app.planning.simulation.new_nodes import copies_of
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Pod, Template

# A fix that needs more nodes is no small one, and each further node costs another simulation.
_MOST_NEW_NODES = 4


def next_template(simulation: Simulation, pod: Pod) -> Template:
    return simulation.replacements.of(pod).template


def could_run(simulation: Simulation, template: Template) -> Mask:
    """Return the open nodes that suit the pod and are large enough for it, with or without room."""
    nodes = simulation.scheduler.filters.unresolvable(template)
    return nodes & simulation.cluster.nodes.large_enough(template.demand)


class RolledOut(NamedTuple):
    nodes: list[int]  # of the new pods that start
    blocker: Blocker | None = None  # why the next one does not


def roll_out(
    simulation: Simulation,
    pods: Sequence[Pod],
    template: Template,
    unavailable: int = 1,
    count: int | None = None,
) -> RolledOut:
    """Stop so many `unavailable` pods, and one more for each new one that starts, until `count` have."""
    scheduler, old, nodes = simulation.scheduler, _OldPods(simulation.scheduler, pods), list[int]()
    with simulation.trial():
        # A new pod takes over the index of one that has stopped.
        stopped = [old.stop() for _ in pods[:unavailable]]
        for _ in pods[:count]:
            simulation.placements += 1
            decision = scheduler.decide(replacement_of(pods[0], template))
            if decision.node == NOWHERE:
                return RolledOut(nodes, Cause.PENDS(detail=decision.reason or ""))
            nodes.append(decision.node)
            old.per_node[decision.node] += 1
            if unavailable + len(nodes) <= len(pods):
                stopped.append(old.stop())
            scheduler.bind(replacement_of(stopped.pop(), template), decision)
    return RolledOut(nodes)


class _OldPods:
    """A ReplicaSet stops its unready pods first, then those that share a node with most, then the newest."""

    def __init__(self, scheduler: Scheduler, pods: Sequence[Pod]) -> None:
        self._scheduler, self._pods = scheduler, sorted(pods, key=creation_time, reverse=True)
        self._nodes = np.array([pod.node for pod in self._pods], dtype=np.intp)
        self._rank = np.array([0 if pod.ready else 2 * len(pods) for pod in self._pods], dtype=float)
        self.per_node = np.bincount(self._nodes, minlength=scheduler.cluster.nodes.count)  # old and new

    def stop(self) -> Pod:
        place = int((self._rank + self.per_node[self._nodes]).argmax())
        pod, self._rank[place] = self._pods[place], -np.inf
        self.per_node[pod.node] -= 1
        self._scheduler.cluster.place(pod, NOWHERE)
        return pod


def creation_time(pod: Pod) -> float:
    return pod.created.timestamp() if pod.created else 0


def new_replica(simulation: Simulation, pod: Pod) -> Pod:
    """Return a further pod of the same workload, which quotas charge in full."""
    template = next_template(simulation, pod)
    # A StatefulSet gives each new pod claims of its own.
    claims = () if template.owned_by("StatefulSet") else template.claims
    new = replace(pod, template=replace(template, claims=claims), node=NOWHERE, node_name="", ready=False)
    simulation.replacements.of_new(new)
    return new


def refusal(simulation: Simulation, new: Pod) -> Blocker | None:
    obstacle = simulation.replacements.obstacle(new)
    return blocker_of(obstacle) if obstacle and obstacle.outcome != "unknown" else None


def add_replica(simulation: Simulation, example: Pod, pod: Pod) -> bool:
    """Create a pod that the cluster has been told of, and tell whether it gets a node."""
    if refusal(simulation, example):
        return False
    simulation.placements += 1
    simulation.apply(AddPods([(pod, example)]))
    return simulation.scheduler.node_of(pod) != NOWHERE


def declared(simulation: Simulation, example: Pod, count: int) -> Iterator[Pod]:
    """Yield copies that the cluster has been told of. Those outlast a trial, so make few that go unused."""
    size = 32
    while count > 0:
        pods = [replace(example) for _ in range(min(size, count))]
        simulation.cluster.add_pods(pods)
        yield from pods
        count, size = count - size, size * 2


class PatchedCluster:
    """The cluster with the fixes that no trial can make: to budgets and annotations, and further nodes.

    Propose them all before the first check, which builds it.
    """

    def __init__(self, today: Simulation) -> None:
        self._today = today
        self.budgets: dict[tuple[str, str], wire.PodDisruptionBudget] = {}
        self.templates: dict[int, Template] = {}  # by pod index
        self._originals: dict[int, int] = {}  # each node to copy, with its number among them

    @cached_property
    def simulation(self) -> Simulation:
        today, snapshot = self._today, self._today.cluster.snapshot
        patched = dataclasses.replace(
            snapshot,
            budgets=[self.budgets.get((b.metadata.namespace, b.metadata.name), b) for b in snapshot.budgets],
            pods=[replacement_of(pod, self.templates.get(pod.index, pod.template)) for pod in snapshot.pods],
        )
        originals = [snapshot.nodes[node] for node in self._originals for _ in range(_MOST_NEW_NODES)]
        simulation = Simulation(patched, today.options, today.now, nodes=list(copies_of(patched, originals)))
        simulation.apply(SchedulePending())
        return simulation

    @property
    def placements(self) -> int:
        return self.simulation.placements if "simulation" in vars(self) else 0

    def more_nodes(
        self,
        template: Template,
        is_cured: Callable[[Simulation], bool],
        otherwise: Proposal,
        lost: Sequence[int] = (),
    ) -> Proposal:
        """Propose the fewest copies of a node that suits the pod, if some cure the finding."""
        suited, nodes = could_run(self._today, template), self._today.cluster.snapshot.nodes
        suited[list(lost)] = False
        node = next((n for n in np.flatnonzero(suited).tolist() if not nodes[n].is_control_plane), None)
        if node is None:
            return otherwise
        first = len(nodes) + _MOST_NEW_NODES * self._originals.setdefault(node, len(self._originals))
        proposal = Proposal(Advice.ADD_NODE, {"like": nodes[node].name}, otherwise=otherwise)

        def check() -> bool:
            with self.simulation.trial():
                for count in range(1, _MOST_NEW_NODES + 1):
                    self.simulation.apply_all(
                        [AddNode(first + count - 1, is_assumed=True), SchedulePending()]
                    )
                    if is_cured(self.simulation):
                        proposal.advice = Advice.ADD_SEVERAL_NODES if count > 1 else Advice.ADD_NODE
                        proposal.parameters["count"] = count
                        return True
            return False

        proposal.check = check
        return proposal
