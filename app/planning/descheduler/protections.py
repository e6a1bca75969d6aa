"""The pods that a descheduler never evicts."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from app.kube.owners import is_system_namespace
from app.kube.quantity import format_duration
from app.kube.selectors import describe, matches
from app.planning.cluster.state import Cluster
from app.planning.descheduler.policy import EvictorRules
from app.planning.report.reply import ProtectionVerdict
from app.planning.simulation.blockers import Blocker, Cause, Code
from app.planning.simulation.budgets import Budgets
from app.planning.snapshot.model import SYSTEM_PRIORITIES, Pod, Template


class _Protection(NamedTuple):
    code: Code
    blocker: Callable[[Pod], Blocker | None]
    all_clear: str
    enabled: bool = True
    waivable: bool = True  # by the evict annotation


class Protections:
    def __init__(self, rules: EvictorRules, cluster: Cluster, budgets: Budgets, now: datetime) -> None:
        self._rules, self._cluster, self._budgets, self._now = rules, cluster, budgets, now
        on = rules.protections
        critical = "SystemCriticalPods" in on
        has_threshold = critical and rules.priority_threshold is not None
        self._all = [
            _Protection(
                "system_namespace", _in_system_namespace, "Not in a system namespace", waivable=False
            ),
            _Protection(
                "excluded_namespace", self._outside_namespaces, "In the chosen namespaces", waivable=False
            ),
            _Protection("critical", _is_critical, "Not system-critical", critical),
            _Protection("priority", self._outranks, "Below the priority threshold", has_threshold),
            _Protection("static", _is_static, "Not a static or mirror pod"),
            _Protection("no_controller", self._is_bare, "Has an owner"),
            _Protection("daemonset", _is_daemon, "Not a DaemonSet pod", "DaemonSetPods" in on),
            _Protection(
                "local_storage", _has_local_storage, "Has no local storage", "PodsWithLocalStorage" in on
            ),
            _Protection("pvc", self._has_claim, "Has no protected volume claim", "PodsWithPVC" in on),
            _Protection("terminating", _is_terminating, "Not terminating"),
            _Protection("no_budget", self._lacks_budget, "A budget covers it", "PodsWithoutPDB" in on),
            _Protection(
                "resource_claims",
                _has_resource_claims,
                "Has no resource claims",
                "PodsWithResourceClaims" in on,
            ),
            _Protection("no_eviction", _asks_to_stay, "Does not ask to stay", rules.obeys_no_eviction),
            _Protection(
                "label_selector", self._unselected, "Matches the label selector", bool(rules.pod_selector)
            ),
            _Protection("min_replicas", self._has_few_peers, "Has enough replicas", rules.min_replicas > 1),
            _Protection("min_pod_age", self._is_young, "Old enough", rules.min_pod_age is not None),
        ]
        self._enabled = [rule for rule in self._all if rule.enabled]
        self._by_template: dict[Template, Blocker | None] = {}

    def blocker(self, pod: Pod) -> Blocker | None:
        # Only these let the verdict differ between replicas.
        if not pod.active or self._rules.min_pod_age is not None:
            return self._first_blocker(pod)
        if pod.template not in self._by_template:
            self._by_template[pod.template] = self._first_blocker(pod)
        return self._by_template[pod.template]

    def verdicts(self, pod: Pod) -> list[ProtectionVerdict]:
        return [self._verdict(rule, pod) for rule in self._all]

    def _verdict(self, rule: _Protection, pod: Pod) -> ProtectionVerdict:
        if not rule.enabled:
            return ProtectionVerdict(rule.code, False, "This protection is off")
        if not (blocker := rule.blocker(pod)):
            return ProtectionVerdict(rule.code, False, rule.all_clear)
        if _is_waived(rule, pod):
            return ProtectionVerdict(
                rule.code, False, f"{blocker.reason}; but the evict annotation lifts this"
            )
        return ProtectionVerdict(rule.code, True, blocker.reason)

    def _first_blocker(self, pod: Pod) -> Blocker | None:
        for rule in self._enabled:
            if (blocker := rule.blocker(pod)) and not _is_waived(rule, pod):
                return blocker
        return None

    def _outside_namespaces(self, pod: Pod) -> Blocker | None:
        namespace, selector = pod.template.namespace, self._rules.namespace_selector
        if not self._rules.namespaces.admits(namespace):
            return Cause.NAMESPACE_NOT_CHOSEN(namespace=namespace)
        if selector and not self._cluster.pods.namespace_has(namespace, selector):
            return Cause.NAMESPACE_UNMATCHED(namespace=namespace, selector=describe(selector))
        return None

    def _outranks(self, pod: Pod) -> Blocker | None:
        priority, threshold = pod.template.priority, self._rules.priority_threshold
        if priority is None or threshold is None or priority < threshold:
            return None
        return Cause.ABOVE_THRESHOLD(priority=priority, threshold=threshold)

    def _is_bare(self, pod: Pod) -> Blocker | None:
        if pod.template.owners or (pod.phase == "Failed" and "FailedBarePods" not in self._rules.protections):
            return None
        return Cause.BARE()

    def _has_claim(self, pod: Pod) -> Blocker | None:
        classes = self._rules.protected_storage_classes
        for name in pod.template.claims:
            if not classes:
                return Cause.CLAIM(claim=name)
            claim = self._cluster.snapshot.claims.get((pod.template.namespace, name))
            if not (claim and claim.storage_class_name):
                return Cause.UNKNOWN_CLASS(claim=name)
            if claim.storage_class_name in classes:
                return Cause.PROTECTED_CLASS(claim=name, name=claim.storage_class_name)
        return None

    def _lacks_budget(self, pod: Pod) -> Blocker | None:
        return None if self._budgets.covering(pod) else Cause.NO_BUDGET()

    def _unselected(self, pod: Pod) -> Blocker | None:
        selector = self._rules.pod_selector
        return (
            None
            if matches(selector, pod.template.labels)
            else Cause.LABELS_UNMATCHED(selector=describe(selector))
        )

    def _has_few_peers(self, pod: Pod) -> Blocker | None:
        count, least = self._owned[pod.template.namespace, pod.template.owner], self._rules.min_replicas
        if len(pod.template.owners) != 1 or count >= least:
            return None
        return Cause.FEW_REPLICAS(count=count, least=least)

    def _is_young(self, pod: Pod) -> Blocker | None:
        if pod.started is None:
            return Cause.NOT_STARTED()
        age, least = max(0.0, (self._now - pod.started).total_seconds()), self._rules.min_pod_age or 0
        return (
            Cause.TOO_YOUNG(age=format_duration(age), least=format_duration(least)) if age < least else None
        )

    @cached_property
    def _owned(self) -> Counter[tuple[str, object]]:
        return Counter((pod.template.namespace, pod.template.owner) for pod in self._cluster.snapshot.pods)


def _is_waived(rule: _Protection, pod: Pod) -> bool:
    return rule.waivable and pod.template.annotations.evict is not None


def _in_system_namespace(pod: Pod) -> Blocker | None:
    namespace = pod.template.namespace
    return Cause.SYSTEM_NAMESPACE(namespace=namespace) if is_system_namespace(namespace) else None


def _is_critical(pod: Pod) -> Blocker | None:
    template = pod.template
    if template.priority_class in SYSTEM_PRIORITIES:
        return Cause.CRITICAL_CLASS(name=template.priority_class)
    return Cause.CRITICAL_PRIORITY(priority=template.priority or 0) if template.is_critical else None


def _is_static(pod: Pod) -> Blocker | None:
    return Cause.STATIC() if pod.template.is_static else None


def _is_daemon(pod: Pod) -> Blocker | None:
    return Cause.DAEMON() if pod.template.owned_by("DaemonSet") else None


def _has_local_storage(pod: Pod) -> Blocker | None:
    return Cause.LOCAL_STORAGE() if pod.template.has_local_storage else None


def _is_terminating(pod: Pod) -> Blocker | None:
    return Cause.TERMINATING() if pod.terminating else None


def _has_resource_claims(pod: Pod) -> Blocker | None:
    return Cause.RESOURCE_CLAIMS() if pod.template.has_resource_claims else None


def _asks_to_stay(pod: Pod) -> Blocker | None:
    return None if pod.template.annotations.prefer_no_eviction is None else Cause.PREFERS_TO_STAY()
