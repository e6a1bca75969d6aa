"""The volume rules that depend on where other pods are: attach limits, and disks that cannot be shared."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np

from app.kube.selectors import NodeTerm
from app.planning.cluster.groups import PodGroup
from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.cluster.state import Cluster, NodeTotals
from app.planning.scheduler import reasons
from app.planning.scheduler.claims import Claim, ephemeral_claim, new_claim, node_filters, read_claim
from app.planning.snapshot.model import NOWHERE, Pod, Snapshot, Template
from app.planning.snapshot.storage import MIGRATED_DRIVERS, VolumeClaim


class Volumes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._snapshot = cluster, cluster.snapshot
        self._expected: dict[tuple[str, str], Claim] = {}
        self._claim = cache(self._read)
        self._ephemeral = cache(partial(ephemeral_claim, self._snapshot))
        self._owned_claims = cache(self._find_owned_claims)
        self.lacking_driver = cache(partial(_lacking_driver, self._snapshot))
        self._attached = cache(lambda driver: NodeTotals(cluster, partial(self._count_attached, driver)))

    def claims(self, template: Template) -> list[Claim]:
        return [self._claim(template.namespace, name) for name in template.claims]

    def _with_ephemeral(self, template: Template) -> list[Claim]:
        return [*self.claims(template), *map(self._ephemeral, template.ephemeral_claims)]

    def node_filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        """The rules that do not depend on other pods."""
        claims, objects = self._with_ephemeral(template), self._snapshot.objects
        yield from node_filters(self._cluster.nodes, claims)
        for name in dict.fromkeys(claim.driver for claim in claims):
            driver = objects.get("CSIDriver", "", name)
            if driver and driver.spec.prevent_pod_scheduling_if_missing and "CSINode" in objects:
                yield reasons.missing_driver(name), ~self.lacking_driver(name, unregistered=True)

    def expect(self, claim: VolumeClaim) -> None:
        """Take note of a claim that is yet to be created, whose volume is assumed to suit any node."""
        self._expected[claim.metadata.namespace, claim.metadata.name] = new_claim(self._snapshot, claim)

    def missing_claim(self, template: Template) -> str | None:
        """Return a claim of the pod's that does not exist. A snapshot without any claims cannot tell."""
        objects, namespace = self._snapshot.objects, template.namespace
        for name in template.claims if "PersistentVolumeClaim" in objects else ():
            if not (
                objects.get("PersistentVolumeClaim", namespace, name) or (namespace, name) in self._expected
            ):
                return name
        return None

    def not_modelled(self, template: Template) -> str | None:
        if template.inline_disks:
            return f"It attaches a {template.inline_disks[0]} disk without a claim, which is not modelled"
        return next((each.not_modelled for each in self._with_ephemeral(template) if each.not_modelled), None)

    def groups(self, template: Template) -> Iterator[PodGroup]:
        """Yield the groups whose places decide whether the pod can have its volumes."""
        return (self._cluster.groups.claiming[template.namespace, name] for name in template.claims)

    def filters(self, template: Template) -> Iterator[tuple[reasons.Reason, Mask]]:
        """The VolumeRestrictions and NodeVolumeLimits plugins."""
        cluster, everywhere = self._cluster, self._cluster.nodes.everywhere
        new: dict[str, Indexes] = {}  # by driver, how many of the pod's volumes each node has yet to attach
        for group, claim in dict(zip(self.groups(template), self.claims(template), strict=True)).items():
            if claim.one_pod and len(cluster.nodes_of(group.members)):
                yield reasons.CLAIM_IN_USE, ~everywhere
            if claim.driver in self._limits:
                is_new = (cluster.groups.count_by_node(group) == 0).astype(np.intp)
                new[claim.driver] = is_new + new.get(claim.driver, 0)
        for claim in map(self._ephemeral, template.ephemeral_claims):
            if claim.driver in self._limits:
                new[claim.driver] = everywhere.astype(np.intp) + new.get(claim.driver, 0)
        for driver, counts in new.items():
            attached = self._attached(driver).on(everywhere)
            yield reasons.VOLUME_LIMIT, (counts == 0) | (attached + counts <= self._limits[driver])

    def why_not_attached(self, template: Template, nodes: Indexes) -> str | None:
        """The scheduler does not check ReadWriteOnce: it binds the pod, which then never starts."""
        for name, group, claim in zip(
            template.claims, self.groups(template), self.claims(template), strict=True
        ):
            users = np.unique(self._cluster.nodes_of(group.members)).tolist() if claim.one_node else []
            # A volume that is in use on several nodes is evidently not held to one.
            if len(users) == 1 and (nodes != users[0]).any():
                return (
                    f"Multi-Attach error: another pod uses the ReadWriteOnce volume of claim {name} on "
                    f"{self._snapshot.nodes[users[0]].name}, and the scheduler may choose a different node"
                )
        for claim in map(self._ephemeral, template.ephemeral_claims):
            lacking = self.lacking_driver(claim.driver)
            if lacking[nodes].any() and not lacking.all():  # a provisioner that no node lists needs no driver
                name = self._snapshot.nodes[nodes[lacking[nodes]][0]].name
                return f"The scheduler may choose {name}, which lacks {claim.driver} for its ephemeral volume"
        return None

    @cached_property
    def only_copies(self) -> dict[int, str]:
        """For each node whose own disk holds a volume's data, one such volume, by its claim if it has one.

        A zonal disk is not on the node, even if its zone has no other.
        """
        claims = {claim.volume_name: "/".join(key) for key, claim in self._snapshot.claims.items()}
        found: dict[int, str] = {}
        for name, volume in self._snapshot.objects.by_name("PersistentVolume").items():
            required = volume.spec.node_affinity.required
            if not required or (volume.status.phase == "Available" and name not in claims):
                continue
            terms = required.terms()
            if not volume.spec.is_local and all(map(_is_zonal, terms)):
                continue
            nodes = np.flatnonzero(self._cluster.nodes.matching_any(terms) & ~self._cluster.nodes.are_new)
            if volume.spec.is_local or len(nodes) == 1:
                label = f"the claim {claims[name]}" if name in claims else f"the volume {name}"
                found |= dict.fromkeys(nodes.tolist(), label)
        return found

    def _read(self, namespace: str, name: str) -> Claim:
        if expected := self._expected.get((namespace, name)):
            return expected
        return read_claim(self._snapshot, namespace, name, in_use=(namespace, name) in self.in_use)

    @cached_property
    def in_use(self) -> set[tuple[str, str]]:
        return {
            (template.namespace, name)
            for template, pods in self._cluster.pods.replicas.items()
            if template.claims and any(pod.node != NOWHERE for pod in pods)
            for name in template.claims
        }

    @cached_property
    def _limits(self) -> dict[str, Floats]:
        """How many volumes each node can attach, by driver."""
        nodes, limits = self._cluster.nodes, {}
        for place, node in enumerate(nodes.nodes):
            csi_node = self._snapshot.objects.get("CSINode", "", node.name)
            for driver in csi_node.spec.drivers if csi_node else ():
                if driver.allocatable.count is not None:
                    if driver.name not in limits:
                        limits[driver.name] = np.full(nodes.count, np.inf)
                    limits[driver.name][place] = driver.allocatable.count
        return limits

    def _count_attached(self, driver: str, pods: Sequence[Pod]) -> int:
        claims: set[tuple[str, str]] = set()
        disks: Counter[str | None] = Counter()
        for pod in pods:
            template = pod.template
            owned = self._owned_claims(template.namespace)[pod.name] if template.ephemeral_claims else ()
            claims.update((template.namespace, name) for name in (*template.claims, *owned))
            if template.ephemeral_claims and not owned:
                disks.update(self._ephemeral(each).driver for each in template.ephemeral_claims)
            if template.inline_disks:
                disks.update(map(MIGRATED_DRIVERS.get, template.inline_disks))
        return disks[driver] + sum(self._claim(*claim).driver == driver for claim in claims)

    def _find_owned_claims(self, namespace: str) -> dict[str, list[str]]:
        """Return the claims that pods own, by the pod's name."""
        owned = defaultdict(list)
        for claim in self._snapshot.objects.all("PersistentVolumeClaim", namespace):
            for owner in claim.metadata.owner_references:
                if owner.kind == "Pod":
                    owned[owner.name].append(claim.metadata.name)
        return owned


def _lacking_driver(snapshot: Snapshot, driver: str, *, unregistered: bool = False) -> Mask:
    """`unregistered` is the answer for a node that has no CSINode."""
    found = (snapshot.objects.get("CSINode", "", node.name) for node in snapshot.nodes)
    return np.array(
        [all(d.name != driver for d in each.spec.drivers) if each else unregistered for each in found]
    )


def _is_zonal(term: NodeTerm) -> bool:
    return not term.name and all("zone" in each.key or "region" in each.key for each in term.labels)
