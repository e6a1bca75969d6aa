"""Judge a step again, against the cluster as it is now."""

from datetime import UTC, datetime
from functools import cache

import msgspec
from msgspec import Raw

from app.cli.apply.session import ApplySession
from app.cli.cluster.listing import list_objects
from app.cli.output.terminal import warn
from app.intake.objects import RawObject
from app.intake.options import load
from app.planning.options import EmptyingSchema
from app.planning.recheck import recheck
from app.planning.report.reply import Eviction
from app.planning.simulation.actions import Evict, SchedulePending
from app.planning.simulation.blockers import Blocker
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import NOWHERE, Snapshot
from app.planning.snapshot.reader import read_snapshot
from app.settings import Limits


class Judge:
    """Lists the cluster for each question, so it needs no word of what the run has done."""

    def __init__(self, session: ApplySession, limits: Limits) -> None:
        self._client, self._plan, self._limits = session.client, session.plan, limits
        self._warn_once = cache(warn)

    def why_pod_stays(self, eviction: Eviction) -> Blocker | None:
        snapshot = self._snapshot()
        if all(pod.uid != eviction.uid for pod in snapshot.pods):
            return None  # it has just gone, as the eviction will find
        return recheck(snapshot, self._plan, eviction, datetime.now(UTC))

    def why_node_stays(self, name: str) -> Blocker | None:
        simulation = self._simulation(safe=True)
        index = simulation.cluster.nodes.index.get(name)
        return None if index is None else simulation.why_kept(index)

    def note_cordon(self, name: str, is_set: bool) -> None:
        pass

    def note_eviction(self, eviction: Eviction) -> None:
        pass

    def _snapshot(self) -> Snapshot:
        return read_snapshot(list_objects(self._client, self._warn_once), self._limits)

    def _simulation(self, safe: bool) -> Simulation:
        options = load(EmptyingSchema(), self._plan.options, "options")
        simulation = Simulation(self._snapshot(), options, datetime.now(UTC), safe=safe)
        simulation.apply(SchedulePending())
        return simulation


class DryRunJudge(Judge):
    """Lists the cluster once, and makes each step's change to that list, so that the steps add up."""

    def __init__(self, session: ApplySession, limits: Limits) -> None:
        super().__init__(session, limits)
        self._objects = {_key(each): each for each in list_objects(self._client, warn)}
        if self._plan.summary.add_nodes:
            warn("The new nodes are not there yet, so a dry run cannot judge where replacements land")

    def why_pod_stays(self, eviction: Eviction) -> Blocker | None:
        if not self._plan.summary.add_nodes:
            return super().why_pod_stays(eviction)
        simulation = self._simulation(safe=True)
        pod = simulation.cluster.snapshot.find_pod(f"{eviction.namespace}/{eviction.name}", "evictions")
        return simulation.pods.blocker(pod)

    def note_cordon(self, name: str, is_set: bool) -> None:
        self._set(("Node", "", name), unschedulable=is_set)

    def note_eviction(self, eviction: Eviction) -> None:
        """The pod stands in for its replacement."""
        simulation, key = self._simulation(safe=False), ("Pod", eviction.namespace, eviction.name)
        snapshot = simulation.cluster.snapshot
        pod = snapshot.find_pod(f"{eviction.namespace}/{eviction.name}", "evictions")
        simulation.apply(Evict(pod, eviction.strategy, eviction.reason))
        if (forecast := simulation.steps[-1].forecast) and forecast.node != NOWHERE:
            self._set(key, nodeName=snapshot.nodes[forecast.node].name)
        elif eviction.forecast and eviction.forecast.outcome == "moves":  # to a node that is still to come
            self._set(key, nodeName=eviction.forecast.node)
        else:
            del self._objects[key]

    def _snapshot(self) -> Snapshot:
        return read_snapshot(self._objects.values(), self._limits)

    def _set(self, key: tuple[str, str, str], **spec: object) -> None:
        if item := self._objects.get(key):
            fields = msgspec.json.decode(item.json)
            fields["spec"] |= spec
            self._objects[key] = RawObject(item.kind, item.path, Raw(msgspec.json.encode(fields)))


def _key(item: RawObject) -> tuple[str, str, str]:
    metadata = msgspec.json.decode(item.json).get("metadata", {})
    return item.kind, metadata.get("namespace", ""), metadata.get("name", "")
