"""Admission webhooks and policies. They are not run; one that admitted a pod is trusted to do so again."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from app.kube import wire
from app.kube.selectors import matches, selector_of
from app.planning.cluster.state import Cluster
from app.planning.replacement.model import Replacement, gone, unknown
from app.planning.snapshot.admission import AdmissionRule, AdmissionSelectors, Webhook
from app.planning.snapshot.model import NOWHERE, Pod, Template


class _Reviewer(NamedTuple):
    """A webhook, or a policy with its binding, that sees the creation of pods."""

    title: str
    validates: bool
    created: datetime | None
    selections: tuple[AdmissionSelectors, ...]
    # The ready pods that serve it, if it refuses every pod while they are down and the snapshot shows them.
    backends: list[Pod] | None = None
    has_conditions: bool = False


class Webhooks:
    def __init__(self, cluster: Cluster) -> None:
        self._pods, self._objects = cluster.pods, cluster.snapshot.objects
        self._cluster = cluster

    def admit(
        self, pod: Pod, last_admitted: Callable[[], datetime | None] | None, replacement: Replacement
    ) -> None:
        """`last_admitted` tells when the newest pod like the replacement was created."""
        for reviewer in self._reviewers:
            if not self._reviews(reviewer, replacement.template):
                continue
            if reviewer.backends and all(map(self._is_lost, reviewer.backends)):
                self._check_outage(reviewer, reviewer.backends, replacement)
            elif reviewer.backends is not None:
                _check_backends(reviewer, reviewer.backends, pod, replacement)
            if reviewer.created and last_admitted and (admitted := last_admitted()):
                is_untried = reviewer.created >= admitted
            else:
                is_untried = reviewer.validates
            if is_untried:
                effect = "refuse" if reviewer.validates else "change"
                reason = f"The {reviewer.title} is not known to have admitted a pod like its replacement"
                replacement.add_obstacle(unknown(f"{reason}, and may {effect} it"))

    def _is_lost(self, pod: Pod) -> bool:
        return pod.node != NOWHERE and bool(self._cluster.failed[pod.node])

    def _check_outage(self, reviewer: _Reviewer, backends: list[Pod], replacement: Replacement) -> None:
        """The webhook comes back only if it does not review its own pods."""
        reason = f"The {reviewer.title} loses all its pods, and refuses new pods"
        if all(self._reviews(reviewer, each.template) for each in backends):
            reason += ", its own included"
            replacement.add_obstacle(unknown(reason) if reviewer.has_conditions else gone(reason))
        else:
            replacement.add_risk(unknown(f"{reason} until one of its own is ready again"))

    def _reviews(self, reviewer: _Reviewer, template: Template) -> bool:
        return all(self._selects(each, template) for each in reviewer.selections)

    def _selects(self, selection: AdmissionSelectors, template: Template) -> bool:
        in_namespace = self._pods.namespace_has(
            template.namespace, wire.selector(selection.namespace_selector)
        )
        return in_namespace and matches(wire.selector(selection.object_selector), template.labels)

    @cached_property
    def _reviewers(self) -> list[_Reviewer]:
        phases = ("Mutating", "Validating")
        return [each for phase in phases for each in (*self._webhooks(phase), *self._policies(phase))]

    def _webhooks(self, phase: str) -> Iterator[_Reviewer]:
        for configuration in self._objects.all(f"{phase}WebhookConfiguration"):
            for hook in configuration.webhooks:
                if _cover_new_pods(hook.rules):
                    yield _Reviewer(
                        f"admission webhook {hook.name}",
                        phase == "Validating",
                        configuration.metadata.creation_timestamp,
                        (hook,),
                        self._backends(hook),
                        bool(hook.match_conditions),
                    )

    def _policies(self, phase: str) -> Iterator[_Reviewer]:
        kind = f"{phase}AdmissionPolicy"
        for binding in self._objects.all(f"{kind}Binding"):
            spec, actions = binding.spec, binding.spec.validation_actions
            policy = self._objects.get(kind, "", spec.policy_name)
            if policy is None or (actions is not None and "Deny" not in actions):
                continue
            constraints, narrowed = policy.spec.match_constraints, spec.match_resources.resource_rules
            if _cover_new_pods(constraints.resource_rules) and (not narrowed or _cover_new_pods(narrowed)):
                times = filter(None, (each.metadata.creation_timestamp for each in (policy, binding)))
                selections = constraints, spec.match_resources
                yield _Reviewer(
                    f"{kind} {spec.policy_name}", phase == "Validating", max(times, default=None), selections
                )

    def _backends(self, hook: Webhook) -> list[Pod] | None:
        target = hook.client_config.service
        if hook.failure_policy == "Ignore" or target is None or "Service" not in self._objects:
            return None
        service: wire.Service | None = self._objects.get("Service", target.namespace, target.name)
        if service is None:
            # Every cluster has this Service, so a list that holds it covers all namespaces.
            return [] if self._objects.get("Service", "default", "kubernetes") else None
        if not service.spec.selector:
            return None
        pods = self._pods.select(target.namespace, selector_of(service.spec.selector))
        return [pod for pod in pods if pod.serving]


def _check_backends(reviewer: _Reviewer, backends: list[Pod], pod: Pod, replacement: Replacement) -> None:
    others = [each for each in backends if each.index != pod.index]
    replacement.one_per_wave |= len(others) < len(backends)
    if not others:
        which = "no other" if backends else "no"
        reason = (
            f"The {reviewer.title} has {which} ready pod to serve it, and refuses new pods while it is down"
        )
        replacement.add_obstacle(unknown(reason) if reviewer.has_conditions else gone(reason))


def _cover_new_pods(rules: Iterable[AdmissionRule]) -> bool:
    return any(
        {"", "*"}.intersection(rule.api_groups)
        and {"CREATE", "*"}.intersection(rule.operations)
        and {"pods", "*", "*/*"}.intersection(rule.resources)
        for rule in rules
    )
