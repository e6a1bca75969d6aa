"""How sure it is that a plan holds however the scheduler breaks ties: by a proof, or else by trial runs."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes
from app.planning.scheduler.scheduler import Decision, TieBreaker, sample_size
from app.planning.simulation.actions import Action, Evict, RemoveNode
from app.planning.simulation.blockers import Blocker, Cause, Code
from app.planning.simulation.proof import Proof, take, with_room_in_reserve
from app.planning.simulation.simulation import Simulation, Step
from app.planning.snapshot.model import NOWHERE

# These are counts of simulated placements, each of which takes about 0.2 ms.
_PLACEMENTS_A_PROOF = 200  # enough for every tie of about eight pods; a search asks for dozens of proofs
_PLACEMENTS_IN_RUNS = 2000  # for all the runs of one plan, unless a single run takes more
_PLACEMENTS_AGAINST_RETURNS = 1500  # for all the rounds in which a pod that may come back is dropped
_MOST_RUNS = 24  # a coin toss survives so many once in 16 million times
_RUNS_WITH_PROOF = 4  # for cordoned nodes and without maxFill, a proof leaves little that a run could find
# A pod's spare slots have to cover the smaller of two margins. With these, no plan for a generated fleet
# stranded a pod on the real scheduler, and the plans stayed within 7% of their bound.
_DEVIATIONS = 2  # times the square root of the slots that earlier pods used up
_RANGES = 48  # times the range of its slots over the runs, divided by their number
_NO_HARM: frozenset[Code] = frozenset(["would_return", "no_gain"])


class Assurance(NamedTuple):
    proved: bool
    runs: int  # with other ties than the forecast's; 0 if the plan meets none


Failures = dict[Action, Blocker]


def conclude(simulation: Simulation, known: Assurance | None = None) -> Assurance:
    """Drop each action of the plan that fails under some tie, and forecast the rest again, until none does.

    A plan that is `known` to hold from its first eviction on needs no more, if nothing tied before that.
    """
    if known and not simulation.scheduler.placed_at_start:
        return known
    failures, spent = simulation.unmet(), 0
    while True:
        steps = simulation.steps.copy()
        simulation.cluster.rewind()
        spent += len(steps)
        # A pod that comes back to its node is not harmed, and a long plan has no time to rule that out.
        excused = _NO_HARM if spent > _PLACEMENTS_AGAINST_RETURNS else frozenset()
        result = failures or assure(simulation, steps, excused=excused)
        if isinstance(result, Assurance):
            simulation.repeat(steps)
            return result
        actions = _drop(simulation, steps, result)
        # Up to the first action that is dropped, the forecasts stand.
        first = next((n for n, action in enumerate(actions) if action is not steps[n].action), len(actions))
        simulation.repeat(steps[:first])
        refused = simulation.apply_all(actions[first:])
        _drop(simulation, [], refused)
        failures = {action: why for action, why in refused.items() if action.for_node is not None}
        failures = failures or simulation.unmet()


def _drop(simulation: Simulation, steps: list[Step], failures: Failures) -> list[Action]:
    """Note why each failure falls, with all else that is for its node. Return the other actions."""
    fallen: dict[int | None, Blocker] = {}
    for action, blocker in failures.items():
        if isinstance(action, Evict):
            simulation.blocked[action.pod] = action, blocker
            fallen[action.for_node] = Cause.NOT_EMPTY(node=action.pod.node_name, pod=action.pod.key)
        elif isinstance(action, RemoveNode):
            fallen[action.for_node] = simulation.kept[action.node] = blocker
    fallen.pop(None, None)
    others = [step.action for step in steps if step.action not in failures]
    for action in others:
        if isinstance(action, Evict) and action.for_node in fallen:
            simulation.blocked[action.pod] = action, fallen[action.for_node]
    return [action for action in others if action.for_node not in fallen]


def assure(
    simulation: Simulation,
    steps: Sequence[Step],
    *,
    must_prove: bool = False,
    excused: frozenset[Code] = frozenset(),
) -> Assurance | Failures:
    """Judge steps that have been forecast from the simulation's present state, and leave it in that state."""
    proof = Proof(simulation, [step.action for step in steps], _PLACEMENTS_A_PROOF, excused)
    is_proved = proof.holds()
    if proof.counterexample:
        return proof.counterexample
    if proof.first_tie is None:
        return Assurance(True, 0)
    if must_prove and not is_proved:
        return dict.fromkeys(_in_the_way_of_proof(simulation, steps[proof.first_tie :]), Cause.UNSURE())
    have_room = set(steps) if is_proved else with_room_in_reserve(simulation, steps)
    with simulation.trial():
        simulation.repeat(steps[: proof.first_tie])
        runs = _Runs(simulation, steps[proof.first_tie :], excused, is_proved, have_room)
        return runs.failures() or Assurance(is_proved, runs.count)


def _in_the_way_of_proof(simulation: Simulation, steps: Sequence[Step]) -> list[Action]:
    """Return those for pods with rules about other pods, or else the last, which has the least room."""
    needs_only_room = simulation.scheduler.filters.needs_only_room
    forecasts = [(step.action, step.forecast) for step in steps if step.forecast]
    with_rules = [action for action, each in forecasts if not needs_only_room(each.replacement.template)]
    return with_rules or [action for action, _ in forecasts[-1:]]


class _Chance(TieBreaker):
    """Scores a sample of the nodes and breaks ties at random, as the real scheduler does.

    Given `wanted`, a weight for each node, it picks among the tied nodes that weigh the most.
    """

    def __init__(self, seed: int, nodes: int, wanted: Floats | None) -> None:
        self._random, self._sample, self.wanted = np.random.default_rng(seed), sample_size(nodes), wanted

    def sample(self, feasible: Indexes) -> Indexes:
        if len(feasible) <= self._sample:
            return feasible
        start = int(self._random.random() * len(feasible))
        window = feasible[start : start + self._sample]
        lacking = self._sample - len(window)
        return np.concatenate([feasible[:lacking], window]) if lacking else window

    def pick(self, decision: Decision) -> int:
        nodes = decision.nodes
        if self.wanted is not None:
            weights = self.wanted.take(nodes).round(9)
            nodes = nodes[weights == weights.max()]
        return decision.node if decision.victims else nodes.item(int(self._random.random() * len(nodes)))


class _Runs:
    """Repeat steps with other ties, and see whether each pod has room to spare.

    The first run is hostile: each tie goes to the node that later pods with few choices can least spare.
    """

    def __init__(
        self,
        simulation: Simulation,
        steps: Sequence[Step],
        excused: frozenset[Code],
        is_proved: bool,
        have_room: set[Step],
    ) -> None:
        self._simulation, self._steps, self._excused = simulation, steps, excused
        # A pod that its own node would take back has a place wherever the others land.
        self._scarce = {
            step: nodes
            for step in steps
            if step not in have_room
            if isinstance(step.action, Evict) and not step.action.is_lost and step.forecast
            if (nodes := step.forecast.few_nodes) is not None and len(nodes) and step.source not in nodes
        }
        is_settled = is_proved and simulation.targets.max_fill == 100 and simulation.leaving.any()
        evictions = max(1, sum(step.forecast is not None for step in steps))
        most = _RUNS_WITH_PROOF if is_settled else _MOST_RUNS
        self.count = min(max(_PLACEMENTS_IN_RUNS // evictions, 1), most)
        self._slots: dict[Step, list[float]] = {step: [] for step in self._scarce}  # one figure for each run

    def failures(self) -> Failures:
        """Return what fails in the first run that has a failure, or else the pods that are short of slots."""
        at_first = {step: self._count_slots(step, with_rules=False) for step in self._scarce}
        for seed in count():
            failures = self._run(seed)
            short = [
                step for step, slots in self._slots.items() if not self._has_margin(at_first[step], slots)
            ]
            if short and not failures and self.count == 1:
                self.count = 2  # the range of its slots may show that a pod needs less of a margin
                continue
            failures = failures or {step.action: Cause.UNSURE() for step in short}
            if failures or seed + 1 == self.count:
                break
        return {action: blocker._replace(by_chance=True) for action, blocker in failures.items()}

    def _has_margin(self, at_first: float, slots: list[float]) -> bool:
        margin = _DEVIATIONS * max(0, at_first - min(slots)) ** 0.5
        if self.count > 1:
            margin = min(margin, (max(slots) - min(slots)) * _RANGES / self.count)
        return bool(min(slots) >= 1 + margin)

    def _run(self, seed: int) -> Failures:
        simulation, failures = self._simulation, {}
        wanted = np.zeros(simulation.cluster.nodes.count)
        for nodes in self._scarce.values():
            wanted[nodes] += 1 / len(nodes)
        ties = _Chance(seed, simulation.cluster.nodes.count, None if seed else wanted)
        with simulation.trial(), simulation.scheduler.breaking_ties(ties):
            for step in self._steps:
                if (few := self._scarce.get(step)) is not None:
                    wanted[few] -= 1 / len(few)
                    self._slots[step].append(self._count_slots(step, with_rules=True))
                if blocker := take(simulation, step.action, self._excused):
                    failures[step.action] = blocker
            return failures or simulation.unmet()

    def _count_slots(self, step: Step, *, with_rules: bool) -> float:
        """Count how many pods of this size the nodes that suit it have room for."""
        assert step.forecast
        simulation, pod = self._simulation, step.forecast.replacement
        cluster, filters, template = simulation.cluster, simulation.scheduler.filters, pod.template
        if with_rules and not filters.needs_only_room(template):
            with cluster.trial():
                cluster.place(pod, NOWHERE)
                nodes = filters.passing(template).nonzero()[0]
        else:
            nodes = filters.unresolvable(template).nonzero()[0]
        return simulation.targets.slots(template, nodes)
