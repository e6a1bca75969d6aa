"""Which objects own which, so that a pod is billed once."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from app.kube.lenient import LenientMetadata, LenientOwnerReference
from app.kube.owners import implied_owner
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.kinds.registry import BUILT_IN_KINDS
from app.pricing.manifest.objects import BUILT_IN, group_of
from app.pricing.manifest.pod_sets import PodSet

_LONGEST_CHAIN = 16  # it only ends a circle of owners, so any number above a real chain would do
_MADE_BY = {"Deployment": "ReplicaSet", "DeploymentConfig": "ReplicationController", "CronJob": "Job"}
_POD_CONTROLLERS = ("ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController")
_MAKER_LABELS = {"batch.kubernetes.io/job-name": "Job", "job-name": "Job", "ray.io/cluster": "RayCluster"}
_GENERATED_SUFFIX = re.compile("[bcdfghjklmnpqrstvwxz2456789]{5}")  # Kubernetes leaves out vowels
_STRIMZI_SUFFIXES = {
    "kafka": "Kafka",
    "zookeeper": "Kafka",
    "connect": "KafkaConnect",
    "mirrormaker2": "KafkaMirrorMaker2",
}

_Key = tuple[str, str, str]  # kind, namespace and name


class Owners:
    def __init__(self) -> None:
        self._objects: defaultdict[_Key, dict[str, ObjectReader]] = defaultdict(dict)  # then by group
        self._labels: dict[str, list[str]] = {}  # the kinds that each label names
        self._has_links = False

    def add(self, owner: ObjectReader, pod_label: str | None) -> None:
        """`pod_label` is a label that holds the object's name on all that is made for it."""
        if owner.metadata.name is not None:
            key = owner.kind, owner.metadata.namespace_or_default, str(owner.metadata.name)
            self._objects[key].setdefault(owner.group, owner)
        if pod_label and owner.kind not in self._labels.setdefault(pod_label, []):
            self._labels[pod_label].append(owner.kind)
        self._has_links |= bool(owner.metadata.owner_references)

    def chain(self, kind: str, metadata: LenientMetadata) -> list[ObjectReader]:
        """Return an object's owner, that one's owner, and so on."""
        chain: list[ObjectReader] = []
        while len(self._objects) > 1 and (owner := next(self._owners_of(kind, metadata), None)):
            if len(chain) == _LONGEST_CHAIN:
                return []  # the owners go round in a circle
            chain.append(owner)
            kind, metadata = owner.kind, owner.metadata
        return chain

    def billed_owner(self, kind: str, metadata: LenientMetadata) -> ObjectReader | None:
        """Return the topmost owner whose price includes this object's pods."""
        billed, below = None, [kind]
        for owner in self.chain(kind, metadata):
            if owner.pod_sets:
                billed = owner if _includes(owner.pod_sets[0], below) else billed
                below.append(owner.pod_sets[0].kind)
        return billed

    def _owners_of(self, kind: str, metadata: LenientMetadata) -> Iterator[ObjectReader]:
        namespace, references = metadata.namespace_or_default, metadata.owner_references
        if references:
            references = sorted(references, key=lambda each: not each.controller)
        elif metadata.uid and self._has_links:
            return  # nothing was stripped from this dump, so the object really has no owner
        for reference in references or _stripped_references(kind, metadata):
            if named := self._objects.get((reference.kind or "", namespace, str(reference.name))):
                # A Knative Service shares its kind and name with the plain Service that it makes.
                meant = [owner for owner in named.values() if _is_meant(reference, owner)]
                yield from sorted(meant, key=lambda owner: not owner.pod_sets)
            elif not self._has_node_pool(metadata):
                for maker, stem in _implied_owners(reference, metadata):
                    yield from self._objects.get((maker, namespace, stem), {}).values()
        # A dump may leave out the objects between an operator's resource and its pods.
        for label, kinds in self._labels.items():
            if (name := metadata.label(label)) and (references or _is_operators_own(label, name, metadata)):
                for maker in kinds:
                    named = self._objects.get((maker, namespace, name), {})
                    yield from (
                        one for one in named.values() if one.pod_sets and one.metadata is not metadata
                    )

    def _has_node_pool(self, pod: LenientMetadata) -> bool:
        """The set of a pool that is named kafka has the name of a Kafka's own brokers."""
        pool = pod.label("strimzi.io/pool-name")
        return ("KafkaNodePool", pod.namespace_or_default, pool) in self._objects


def _includes(owner: PodSet, below: list[str]) -> bool:
    """`below` are the kinds from an object up to this owner. Some owners only tie its life to their own."""
    if owner.group != BUILT_IN or owner.kind not in BUILT_IN_KINDS:
        return True
    if owner.kind == "Pod" or (owner.kind == "CronJob" and owner.suspended):  # its last Job runs on
        return False
    between = below[1:] if below[0] == "Pod" else below
    return all(kind == _MADE_BY.get(owner.kind) for kind in between)


def _is_meant(reference: LenientOwnerReference, owner: ObjectReader) -> bool:
    if reference.uid and owner.metadata.uid:
        return reference.uid == owner.metadata.uid
    return not (reference.api_version and owner.group) or group_of(reference.api_version) == owner.group


def _stripped_references(kind: str, metadata: LenientMetadata) -> list[LenientOwnerReference]:
    """A backup may have lost its links, but the names and labels that controllers give still show them."""
    if metadata.name is None:
        return []
    name, label = str(metadata.name), metadata.label
    stem, _, suffix = name.rpartition("-")
    owners: list[tuple[str | None, str | None]] = []
    if kind == "Pod":
        owners += [(maker, label(key)) for key, maker in _MAKER_LABELS.items()]
        if metadata.generate_name:  # a long name is cut short, but this is not
            owners += [(maker, metadata.generate_name.removesuffix("-")) for maker in _POD_CONTROLLERS]
        elif _GENERATED_SUFFIX.fullmatch(suffix) or label("controller-revision-hash"):
            owners += [(maker, stem) for maker in _POD_CONTROLLERS]
        elif name == label("statefulset.kubernetes.io/pod-name"):
            owners.append(("StatefulSet", stem))
        elif name == label("cnpg.io/instanceName"):
            owners.append(("Cluster", stem))
    elif kind == "ReplicationController" and suffix.isdecimal():
        owners.append(("DeploymentConfig", stem))
    elif owner := implied_owner(kind, name, label):
        owners.append(owner)
    if not label("strimzi.io/pool-name"):
        owners.append((label("strimzi.io/kind"), label("strimzi.io/cluster")))
    return [LenientOwnerReference(kind=maker, name=each) for maker, each in owners if maker and each]


def _is_operators_own(label: str, owner: str, metadata: LenientMetadata) -> bool:
    """Without a link, a label that a chart might put on any workload proves nothing."""
    if "/" in label:
        return not label.startswith("app.kubernetes.io/")
    return str(metadata.name).startswith(f"{label}-{owner}")


def _implied_owners(reference: LenientOwnerReference, pod: LenientMetadata) -> Iterator[tuple[str, str]]:
    """A dump may leave out a pod's owner, whose name then gives the kind and name of the next one up."""
    stem, _, suffix = str(reference.name).rpartition("-")
    if owner := implied_owner(reference.kind, str(reference.name), pod.label):
        yield owner
    elif reference.kind == "StrimziPodSet" and pod.label("strimzi.io/cluster") == stem:
        yield _STRIMZI_SUFFIXES.get(suffix, ""), stem
    elif reference.kind == "RayCluster" and _GENERATED_SUFFIX.fullmatch(suffix):
        names = stem, stem.removesuffix("-raycluster")  # KubeRay added the word before 1.4
        yield from product(("RayService", "RayJob"), names)
