"""Estimates that guide the search, corrected by each drain that fails. Nothing in a reply rests on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from app.planning.cluster.nodes import Floats, Mask
from app.planning.consolidation.problem import NodeProblem
from app.planning.simulation.drain import Drain
from app.planning.snapshot.model import Pod, Template

# These were tuned together on the benchmark's fleets, for the share of the bound.
_SAMPLED_PODS = 128
_HELD_WEIGHT = 0.75  # of what a node holds, against what it could take
_NOISE = 0.05
_LEARNING_RATE = 0.3
_RULES_FACTOR = 4.0  # a pod with rules about other pods counts as having this many times fewer slots
_BLOCKED_FACTOR = 2.0  # and so does a workload, each time that it is refused


class Estimates:
    def __init__(self, problem: NodeProblem) -> None:
        simulation, packing = problem.simulation, problem.packing
        self._packing, self._room = packing, packing.room(problem.options.max_fill)
        self._workloads = simulation.cluster.workloads
        self._chance = np.random.default_rng(0)
        self._held = packing.by_node(packing.volume)
        self._typical = self._held.mean() or 1.0
        self._likely = np.ones(len(packing.pods))  # how likely each pod is to be evicted
        self.intake = self._expected_intake()
        self._intake_correction = np.ones(len(problem.nodes))
        self._difficulty = np.ones(len(problem.nodes))
        self._urgency: dict[Template, float] = defaultdict(lambda: 1.0)
        needs_only_room = list(map(simulation.scheduler.filters.needs_only_room, packing.templates))
        examples, kind = packing.kinds
        slots = np.array([packing.slots(each, self._room).sum() for each in examples]).clip(1)
        self._precedence = np.where(needs_only_room, 1, _RULES_FACTOR) / slots[kind]

    def costs(self) -> Floats:
        """Return how much harder it is to place the pods if each node is removed, with a little noise."""
        costs = self.intake * self._intake_correction + _HELD_WEIGHT * self._held * self._difficulty
        noisy: Floats = costs / self._typical * self._chance.lognormal(0, _NOISE, len(costs))
        return noisy

    def order(self, nodes: Mask, band: float) -> list[Pod]:
        """Return the nodes' pods, those that the cluster has the fewest slots for first.

        Among pods within a factor of `band`, workloads take turns, so that many fit into one wave.
        """
        packing, turns, keys = self._packing, Counter[object](), {}
        for place in np.flatnonzero(nodes[packing.node]).tolist():
            pod = packing.pods[place]
            precedence = self._precedence[place] * self._urgency[pod.template]
            group = math.floor(math.log(precedence) / math.log(band)), self._workloads.of(pod)
            turns[group] += 1
            keys[pod] = -group[0], turns[group], -precedence
        return sorted(keys, key=keys.__getitem__)

    def is_near_miss(self, drain: Drain, share: float) -> bool:
        """Tell whether at most one pod was refused, or at most this share of the pods' volume."""
        return (
            len(drain.blocked) < 2
            or self._volume(drain.blocked).sum() <= share * self._volume(drain.moved).sum()
        )

    def bring_forward(self, drain: Drain) -> None:
        """Evict the workloads that were refused earlier from now on."""
        for template in {pod.template for pod in drain.blocked}:
            self._urgency[template] *= _BLOCKED_FACTOR

    def learn(self, nodes: Mask, drain: Drain) -> None:
        """Take note of what the staying nodes really took, and of whose pods were left over."""
        packing, stays, prior = self._packing, ~nodes, self._typical / 10
        targets = list(drain.moved.values())
        taken = np.bincount(np.array(targets, dtype=np.intp), self._volume(drain.moved), len(nodes))
        expected = self.intake * taken.sum() / (self.intake[stays].sum() or 1)
        error = (taken + prior) / (expected + prior) - self._intake_correction
        self._intake_correction[stays] += _LEARNING_RATE * error[stays]
        for pod, volume in zip(drain.blocked, self._volume(drain.blocked), strict=True):
            self._difficulty[pod.node] += _LEARNING_RATE * volume / self._held[pod.node]
        self._likely += _LEARNING_RATE * (nodes[packing.node] - self._likely)
        self.intake = self._expected_intake()
        for template in self._urgency:
            self._urgency[template] **= 1 - _LEARNING_RATE

    def _volume(self, pods: Iterable[Pod]) -> Floats:
        return self._packing.volume[[self._packing.place[pod] for pod in pods]]

    def _expected_intake(self) -> Floats:
        """Return the volume that each node could take: the mean over a sample, of pods all of one kind."""
        packing, (examples, kind) = self._packing, self._packing.kinds
        volume, eligible = np.zeros((2, len(self._room)))
        if packing.pods:
            shares = np.bincount(kind, packing.volume * self._likely).cumsum()
            points = (np.arange(_SAMPLED_PODS) + 0.5) / _SAMPLED_PODS * shares[-1]
            for example, count in Counter(examples[shares.searchsorted(points)].tolist()).items():
                volume += count * packing.volume[example] * packing.slots(example, self._room)
                eligible += count * packing.pools[packing.pool[example]]
        intake: Floats = volume / eligible.clip(1)
        return intake
