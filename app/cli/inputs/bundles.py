"""Where an OpenShift must-gather and a Replicated support bundle keep the objects that planning reads."""

import re
from typing import NamedTuple

import msgspec
from msgspec import Raw

from app.intake.documents import Document

MUST_GATHER, SUPPORT_BUNDLE = "must-gather", "support bundle"
FAILURES = "failures"  # in place of a kind: the collector's note of what it could not list

_RESOURCES = {
    "nodes": "Node",
    "pods": "Pod",
    "poddisruptionbudgets": "PodDisruptionBudget",
    "namespaces": "Namespace",
    "deployments": "Deployment",
    "replicasets": "ReplicaSet",
    "statefulsets": "StatefulSet",
    "replicationcontrollers": "ReplicationController",
    "services": "Service",
    "persistentvolumeclaims": "PersistentVolumeClaim",
    "persistentvolumes": "PersistentVolume",
    "priorityclasses": "PriorityClass",
    "kubedeschedulers": "KubeDescheduler",
    "configmaps": "ConfigMap",
}
_SUPPORT_BUNDLE_NAMES = _RESOURCES | {
    "pod-disruption-budgets": "PodDisruptionBudget",
    "pvcs": "PersistentVolumeClaim",
    "pvs": "PersistentVolume",
    "custom-resources/kubedeschedulers.operator.openshift.io": "KubeDescheduler",
    "nodes-errors": FAILURES,
    "pods-errors": FAILURES,
    "pod-disruption-budgets-errors": FAILURES,
}
_GROUP = r"(?:core|apps|policy|scheduling\.k8s\.io|operator\.openshift\.io)"
# A resource is one list, or a folder with a file for each object or namespace.
_GATHERED = re.compile(rf"/(?:cluster-scoped-resources|namespaces/[^/]+)/{_GROUP}/(\w+)(?:/[^/]+)?\.yaml$")
_GATHERED_NAMESPACE = re.compile(r"/namespaces/([^/]+)/\1\.yaml$")
_GATHERED_POD = re.compile(r"/namespaces/[^/]+/pods/([^/]+)/\1\.yaml$")
_COLLECTED = re.compile(r"/cluster-resources/(custom-resources/[^/]+|[\w-]+)(?:(?:/[^/]+)?\.json)?$")
# Some releases of the collector file ReplicaSets here.
_MISFILED_REPLICA_SETS = re.compile(r"/cluster-resources/statefulsets-errors\.json/[^/]+\.json$")


class Slot(NamedTuple):
    layout: str
    kind: str

    @property
    def is_telltale(self) -> bool:
        """Other folders may happen to have a bundle's other paths, but not those of its nodes and pods."""
        return self.kind in ("Node", "Pod")


def slot_of(path: str) -> Slot | None:
    """Say what a bundle keeps at this path, or nothing for logs and all else that planning does not read."""
    if (match := _GATHERED.search(path)) and match[1] in _RESOURCES:
        return Slot(MUST_GATHER, _RESOURCES[match[1]])
    if _GATHERED_POD.search(path):
        return Slot(MUST_GATHER, "Pod")
    if _GATHERED_NAMESPACE.search(path):
        return Slot(MUST_GATHER, "Namespace")
    if _MISFILED_REPLICA_SETS.search(path):
        return Slot(SUPPORT_BUNDLE, "ReplicaSet")
    if (match := _COLLECTED.search(path)) and match[1] in _SUPPORT_BUNDLE_NAMES:
        return Slot(SUPPORT_BUNDLE, _SUPPORT_BUNDLE_NAMES[match[1]])
    return None


def is_relevant(slot: Slot, data: bytes | memoryview) -> bool:
    return slot.kind != "ConfigMap" or re.search(b"DeschedulerPolicy", data) is not None


def with_kind(document: Document, kind: str) -> Document:
    """Older support bundles hold bare arrays, whose kind only the file's name tells."""
    if isinstance(document, list):
        document = {"items": Raw(msgspec.json.encode(document))}
    return {"kind": Raw(msgspec.json.encode(f"{kind}List" if "items" in document else kind))} | document
