"""Work out each pod's replacement: ask its controller, then pass the new pod through admission."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, cached_property, partial

from msgspec.structs import astuple, replace

from app.errors import join_path
from app.kube import details, wire
from app.kube.taints import Toleration
from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.replacement.admission import classes
from app.planning.replacement.admission.limit_ranges import LimitRanges
from app.planning.replacement.admission.pod_security import admit_pod_security
from app.planning.replacement.admission.quotas import Quota, QuotaPod
from app.planning.replacement.admission.webhooks import Webhooks
from app.planning.replacement.controllers import Controllers
from app.planning.replacement.merge import Merge
from app.planning.replacement.model import Allowance, Obstacle, Replacement, gone, pending, unknown
from app.planning.replacement.owners import OwnerIndex, TemplateSource, identity_of
from app.planning.replacement.risks import Risks
from app.planning.snapshot.decoding import decode_as
from app.planning.snapshot.model import Pod, Template
from app.planning.snapshot.templates import Templates, resources_of

_PLUGINS = (
    classes.admit_to_namespace,
    classes.admit_service_account,
    classes.admit_priority,
    classes.admit_runtime_class,
    admit_pod_security,
)
_QUEUE_LABELS = ("kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/managed", "scheduling.x-k8s.io/pod-group")
_CHANGED_IN_PLACE = unknown(
    "Its spec has been changed in place, and the template that its replacement follows is not in the snapshot"
)
_NO_SPEC = details.DetailedPodSpec()


def _key(pod: Pod) -> tuple[Template | Pod, bool]:
    owner = pod.template.owner
    return pod if owner and owner.kind == "StatefulSet" else pod.template, pod.ready


class Replacements:
    """Nothing is decoded or worked out until a pod is asked about, and replicas share the answer."""

    def __init__(self, cluster: Cluster) -> None:
        self._snapshot = snapshot = cluster.snapshot
        self._owners = OwnerIndex(cluster)
        self._controllers = Controllers(self._owners)
        self._risks = Risks(snapshot, self._owners)
        self._webhooks = Webhooks(cluster)
        self._templates = Templates(snapshot.limits)
        self._limit_ranges = cache(lambda namespace: LimitRanges(snapshot, namespace))
        self._quotas = cache(self._quotas_in)
        self._autoscalers = cache(self._autoscalers_in)
        self._on_rollback = cluster.on_rollback
        self.of: Callable[[Pod], Replacement] = cache(self._find)
        self._charged: Counter[Allowance] = Counter()
        self._known: dict[tuple[Template | Pod, bool], Replacement] = {}

    def _find(self, pod: Pod) -> Replacement:
        template = pod.template
        if pod.finished:
            return Replacement(template, _NO_SPEC, gone("It has finished, so nothing replaces it"))
        if pod.terminating:
            reason = "It is already terminating, so evicting it starts no replacement"
            return Replacement(template, _NO_SPEC, gone(reason))
        if (key := _key(pod)) not in self._known:
            self._known[key] = self._work_out(pod)
        return self._known[key]

    def of_new(self, pod: Pod) -> Replacement:
        """Admit a pod that replaces none. The other methods then answer for it and its replicas."""
        written = decode_as(details.DetailedPod, pod.source)
        written.spec.node_name = ""
        new = self._known[_key(pod)] = Replacement(pod.template, written.spec)
        self._create(
            pod, written, TemplateSource(written, join_path(pod.source.path, "spec"), True), new, is_new=True
        )
        self._webhooks.admit(pod, None, new)
        return new

    def obstacle(self, pod: Pod) -> Obstacle | None:
        """Return what stands in the replacement's way, now that earlier evictions have taken their share."""
        replacement = self.of(pod)
        for allowance, amount in () if replacement.obstacle else replacement.charges:
            if self._charged[allowance] + amount > allowance.size:
                return allowance.exhausted
        return replacement.obstacle

    def charge(self, pod: Pod) -> None:
        """Charge the pod's eviction to its Job's retries and to its quotas."""
        if charges := {allowance: amount for allowance, amount in self.of(pod).charges if amount > 0}:
            self._charged.update(charges)
            self._on_rollback(partial(self._charged.subtract, charges))

    def ready_peers(self, pod: Pod, images: tuple[str, ...]) -> Iterator[Pod]:
        """Yield the ready pods of the same owner that run these images."""
        peers = self._owners.active_pods(identity_of(pod))
        return (peer for peer in peers if peer.ready and peer.template.images == images)

    def _work_out(self, pod: Pod) -> Replacement:
        running = decode_as(details.DetailedPod, pod.source)
        running.spec.node_name = ""
        replacement = Replacement(pod.template.as_specified or pod.template, running.spec)
        source = self._controllers.consult(pod, replacement)
        self._create(pod, running, source, replacement)
        if source is None and (running.metadata.generation > 1 or pod.template.as_specified):
            replacement.add_risk(_CHANGED_IN_PLACE)
        is_as_before = source is None or source.is_same_revision is not False
        self._webhooks.admit(pod, partial(self._last_admitted, pod) if is_as_before else None, replacement)
        replacement.add_obstacle(
            self._why_unschedulable(replacement) or self._why_not_modelled(pod, replacement)
        )
        replacement.add_risk(self._untried_image(pod, replacement.template))
        self._risks.note(pod, running, replacement)
        for allowance, amount in replacement.charges:
            replacement.add_obstacle(allowance.exhausted if amount > allowance.size else None)
        return replacement

    def _create(
        self,
        pod: Pod,
        running: details.DetailedPod,
        source: TemplateSource | None,
        replacement: Replacement,
        *,
        is_new: bool = False,
    ) -> None:
        """Give the replacement its spec, as the built-in admission plugins would leave it."""
        namespace, limits = pod.template.namespace, self._snapshot.limits
        limit_ranges, quotas = self._limit_ranges(namespace), self._quotas(namespace)
        made_from = source or TemplateSource(running, join_path(pod.source.path, "spec"), True)
        if source or limit_ranges:
            replacement.spec = Merge(pod, running, made_from, limits).spec(limit_ranges.defaults)
        for plugin in _PLUGINS:
            plugin(self._snapshot, pod.template, replacement)
        if replacement.spec is not running.spec:
            replacement.template = self._template(replacement, made_from)
        if limit_ranges or quotas:
            new = QuotaPod(replacement.spec, resources_of(replacement.spec, made_from.path, limits))
            replacement.add_obstacle(limit_ranges.refusal(new.resources))
            for quota in quotas:
                quota.admit(
                    None if is_new else self._sized(pod), new, self._owners.lacks_pods(namespace), replacement
                )

    def _template(self, replacement: Replacement, source: TemplateSource) -> Template:
        """Return the running pod's own template if nothing differs, since caches go by its identity."""
        before, spec = replacement.template, replacement.spec
        labels = before.labels | source.template.metadata.labels
        metadata = wire.Metadata(
            "",
            before.namespace,
            labels=labels,
            annotations=before.annotations,
            owner_references=before.owners,
        )
        tolerations = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in spec.tolerations)
        after = self._templates.build(metadata, replace(spec, tolerations=tolerations), source.path)
        after.local_data, after.restart_group = before.local_data, before.restart_group
        if astuple(after.demand) == astuple(before.demand):
            after.demand = before.demand
        return before if astuple(after) == astuple(before) else after

    def _quotas_in(self, namespace: str) -> list[Quota]:
        def running_pods() -> Iterator[QuotaPod]:
            pods = self._snapshot.pods_in(namespace)
            return (self._sized(pod) for pod in pods if not pod.finished)

        quotas = self._snapshot.objects.all("ResourceQuota", namespace)
        return [Quota(self._snapshot, quota, running_pods) for quota in quotas]

    def _sized(self, pod: Pod) -> QuotaPod:
        spec = decode_as(details.DetailedPod, pod.source).spec
        return QuotaPod(spec, resources_of(spec, join_path(pod.source.path, "spec"), self._snapshot.limits))

    def _last_admitted(self, pod: Pod) -> datetime | None:
        return self._owners.newest_pod(identity_of(pod)) or pod.created

    def _why_unschedulable(self, replacement: Replacement) -> Obstacle | None:
        template = replacement.template
        if template.gated:
            return pending("Its replacement has scheduling gates, and waits until something lifts them")
        for name in template.claims:
            claim = self._snapshot.objects.get("PersistentVolumeClaim", template.namespace, name)
            if claim and claim.metadata.deletion_timestamp:
                return pending(
                    f"Its claim {name} is being deleted, and goes with its data once the pod stops"
                )
        return None

    def _why_not_modelled(self, pod: Pod, replacement: Replacement) -> Obstacle | None:
        template, spec = replacement.template, replacement.spec
        if template.stays_with_node:
            return None
        if any(each.image_pull_policy == "Never" for each in spec.containers + spec.init_containers):
            return unknown("Its imagePullPolicy is Never, and which nodes hold its image is not known")
        if label := next((key for key in _QUEUE_LABELS if key in template.labels), None):
            return unknown(f"It has the label {label}, and waiting in a queue or for a group is not modelled")
        if template.pod_group and (size := self._snapshot.gang_size(template)) > 1:
            if self._running_by_group[template.namespace, template.pod_group] < size:
                return unknown(
                    f"Its PodGroup {template.pod_group} runs fewer pods than its minCount of {size}"
                )
            replacement.notes += (f"Assumes that its PodGroup keeps a node for {size} pods",)
        resized = self._autoscalers(template.namespace)
        if name := resized and (resized.get(self._owners.workloads.of(pod)) or resized.get(identity_of(pod))):
            return unknown(f"The VerticalPodAutoscaler {name} would resize its replacement")
        return None

    @cached_property
    def _running_by_group(self) -> Counter[tuple[str, str]]:
        running = (pod for pod in self._snapshot.pods if pod.node_name and pod.active)
        return Counter((pod.template.namespace, pod.template.pod_group) for pod in running)

    def _autoscalers_in(self, namespace: str) -> dict[Workload, str]:
        """Return the names of the VerticalPodAutoscalers that are on, by their targets."""
        return {
            Workload(namespace, each.spec.target_ref.kind, each.spec.target_ref.name): each.metadata.name
            for each in self._snapshot.objects.all("VerticalPodAutoscaler", namespace)
            if each.spec.update_policy.update_mode not in ("Off", False)
        }

    def _untried_image(self, pod: Pod, template: Template) -> Obstacle | None:
        """An eviction should not be what first starts a new version."""
        if template.images == pod.template.images or any(self.ready_peers(pod, template.images)):
            return None
        images = ", ".join(image for image in template.images if image not in pod.template.images)
        return unknown(f"Its replacement would be the first to run {images or 'a new revision'}", "rollout")
