"""One strategy's turn in a cycle: what it may look at, and how it asks for an eviction."""

from dataclasses import dataclass, field
from datetime import datetime

from app.kube.selectors import EVERYTHING, Selector, describe, matches
from app.planning.cluster.nodes import Mask
from app.planning.cluster.state import Cluster
from app.planning.eviction.evictor import Evictor, Objection, Proposal
from app.planning.eviction.protections import Protections
from app.planning.eviction.safe import LATER, SafeEvictor
from app.planning.policy.model import ANY, Choice, Policy, Profile
from app.planning.report.reply import Refusal
from app.planning.snapshot.model import NOWHERE, Pod, Template


@dataclass(eq=False)
class Turn:
    policy: Policy
    profile: Profile
    strategy: str
    for_placement: bool
    cluster: Cluster
    evictor: Evictor
    protections: Protections
    active: Mask  # the nodes that take part
    now: datetime
    namespaces: Choice = ANY
    selector: Selector = EVERYTHING
    evicted: set[Pod] = field(default_factory=set)
    refused: dict[Pod, tuple[str, Refusal]] = field(
        default_factory=dict
    )  # why it was wanted, and why it stays
    must_wait: bool = False  # the last pod asked for has to wait for a later wave

    @property
    def safe(self) -> bool:
        return isinstance(self.evictor, SafeEvictor)

    def sees(self, pod: Pod) -> bool:
        return pod.home != NOWHERE and self.active.item(pod.home) and pod not in self.evictor.evictions

    def age(self, pod: Pod) -> int:
        """Return the whole seconds since the pod was created."""
        return max(0, int((self.now - pod.created).total_seconds())) if pod.created else 0

    def running_on(self, node: int) -> list[Pod]:
        """Return the node's own pods that still run, the most expendable first."""
        pods = self.cluster.residents[node]
        return sorted((pod for pod in pods if not pod.finished and self.sees(pod)), key=Pod.expendability)

    def out_of_scope(self, template: Template) -> Refusal | None:
        if self.namespaces is not ANY and not self.namespaces.admits(template.namespace):
            return Refusal(
                "excluded_namespace", f"{self.strategy} leaves out the namespace {template.namespace}"
            )
        if self.selector and not matches(self.selector, template.labels):
            return Refusal(
                "label_selector", f"{self.strategy} takes only pods with {describe(self.selector)}"
            )
        return None

    def protection(self, pod: Pod) -> Refusal | None:
        return self.protections.refusal(pod) or self.out_of_scope(pod.template)

    def misfit(self, pod: Pod) -> Refusal | None:
        selector, nodes = self.profile.rules.node_fit, self.cluster.nodes
        if selector is None or self.cluster.fits_elsewhere(pod, nodes.ready & nodes.selected(selector)):
            return None
        return Refusal("no_fit", "It fits no other node, and the policy sets nodeFit")

    def propose(self, pod: Pod, reason: str, futility: Objection | None = None) -> Proposal:
        return Proposal(pod, self.profile.name, self.strategy, reason, self.for_placement, futility)

    def block(self, pod: Pod, reason: str, refusal: Refusal) -> None:
        self.refused[pod] = reason, refusal
        self.evictor.block(self.propose(pod, reason), refusal)

    def evict(self, pod: Pod, reason: str, futility: Objection | None = None) -> bool:
        refusal = (
            self.protection(pod)
            or self.misfit(pod)
            or self.evictor.evict(self.propose(pod, reason, futility))
        )
        self.must_wait = refusal is LATER
        if refusal is None:
            self.evicted.add(pod)
        elif not self.must_wait:
            self.block(pod, reason, refusal)
        return refusal is None
