"""Whether a StatefulSet would recreate a pod, when, and at which revision."""

from functools import cache
from itertools import count

from app.planning.cluster.workloads import Workload
from app.planning.replacement.model import Replacement, gone, unknown
from app.planning.replacement.owners import OwnerIndex, TemplateSource, identity_of
from app.planning.snapshot.model import NOWHERE, Pod
from app.planning.snapshot.owners import StatefulSet

_REVISION_LABEL = "controller-revision-hash"


class StatefulSets:
    def __init__(self, owners: OwnerIndex) -> None:
        self._owners = owners
        self._first_unready = cache(self._find_first_unready)
        self._lowest_unready = cache(self._find_lowest_unready)
        self._is_updating = cache(self._find_if_updating)

    def consult(self, pod: Pod, owner: StatefulSet | None, replacement: Replacement) -> TemplateSource | None:
        identity, ordinal = identity_of(pod), _ordinal(pod)
        if owner is None:
            if ordinal is not None and (first := self._lowest_unready(identity)) and first[0] < ordinal:
                reason = f"Unless its StatefulSet is Parallel, it is recreated only once {first[1]} is ready"
                replacement.add_risk(unknown(reason))
            return None
        if ordinal is not None:
            self._check_turn(pod, owner, ordinal, replacement)
        if self._is_updating(identity):
            reason = f"Its StatefulSet {identity.name} is in a rollout, and is replacing pods itself"
            replacement.add_obstacle(unknown(reason, "rollout"))
        status, revision = owner.status, pod.template.labels.get(_REVISION_LABEL)
        if _is_partitioned_off(pod, owner) and status.current_revision != status.update_revision:
            if revision != status.current_revision:
                reason = (
                    f"It would return at the revision {status.current_revision}, whose template is not read"
                )
                replacement.add_obstacle(unknown(reason, "rollout"))
            return None
        is_known = (
            revision and status.update_revision and status.observed_generation >= owner.metadata.generation
        )
        return self._owners.source(identity, revision == status.update_revision if is_known else None)

    def _check_turn(self, pod: Pod, owner: StatefulSet, ordinal: int, replacement: Replacement) -> None:
        identity, spec, start = identity_of(pod), owner.spec, owner.spec.ordinals.start
        # A StatefulSet without its template has been trimmed, and may have lost these settings too.
        report = replacement.add_obstacle if self._owners.source(identity, None) else replacement.add_risk
        if spec.replicas is not None and not start <= ordinal < start + spec.replicas:
            report(gone(f"Its StatefulSet {identity.name} no longer wants the ordinal {ordinal}"))
        if pod.node != NOWHERE and not self._owners.nodes[pod.node].ready:
            report(gone(f"{pod.node_name} is not Ready, and its StatefulSet waits until the pod has stopped"))
        if spec.pod_management_policy != "Parallel":
            replacement.one_per_wave = True
            if (first := self._first_unready(identity, start)) < ordinal:
                reason = f"Its StatefulSet recreates it only once {identity.name}-{first} is ready"
                report(gone(reason))

    def _find_first_unready(self, identity: Workload, start: int) -> int:
        ready = {_ordinal(pod) for pod in self._owners.active_pods(identity) if pod.serving}
        return next(ordinal for ordinal in count(start) if ordinal not in ready)

    def _find_lowest_unready(self, identity: Workload) -> tuple[int, str] | None:
        """Without the StatefulSet, a missing ordinal proves nothing, so only the pods at hand count."""
        unready = ((_ordinal(pod), pod.name) for pod in self._owners.active_pods(identity) if not pod.serving)
        return min(((ordinal, name) for ordinal, name in unready if ordinal is not None), default=None)

    def _find_if_updating(self, identity: Workload) -> bool:
        owner: StatefulSet = self._owners.get(identity)
        target = owner.status.update_revision
        if owner.spec.update_strategy.type == "OnDelete" or not target:
            return False
        return any(
            pod.template.labels.get(_REVISION_LABEL, target) != target and not _is_partitioned_off(pod, owner)
            for pod in self._owners.active_pods(identity)
        )


def _ordinal(pod: Pod) -> int | None:
    digits = pod.name.rpartition("-")[2]
    return int(digits) if digits.isdecimal() and len(digits) <= 10 else None


def _is_partitioned_off(pod: Pod, owner: StatefulSet) -> bool:
    """A rolling update keeps the pods below its partition at the old revision, even when they are deleted."""
    strategy, ordinal = owner.spec.update_strategy, _ordinal(pod)
    partition = owner.spec.ordinals.start + strategy.rolling_update.partition
    return strategy.type != "OnDelete" and ordinal is not None and ordinal < partition
