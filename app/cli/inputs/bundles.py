"""Where an OpenShift must-gather and a Replicated support bundle keep the objects that planning reads."""

import re
from functools import cache
from typing import NamedTuple

import msgspec
from msgspec import Raw

from app.intake.documents import Document

MUST_GATHER, SUPPORT_BUNDLE = "must-gather", "support bundle"
FAILURES = "failures"  # in place of a kind: the collector's note of what it could not list

# The names in a support bundle that are not a resource's own, once their hyphens are dropped.
_SUPPORT_BUNDLE_NAMES = {
    "pvcs": "PersistentVolumeClaim",
    "pvs": "PersistentVolume",
    "resourcequota": "ResourceQuota",
    "nodeserrors": FAILURES,
    "podserrors": FAILURES,
    "poddisruptionbudgetserrors": FAILURES,
}
# A resource is one list, or a folder with a file for each object or namespace.
_GATHER_PATH = re.compile(r"/(?:cluster-scoped-resources|namespaces/[^/]+)/([\w.]+)/(\w+)(?:/[^/]+)?\.yaml$")
_GATHER_NAMESPACE = re.compile(r"/namespaces/([^/]+)/\1\.yaml$")
_GATHER_POD = re.compile(r"/namespaces/[^/]+/pods/([^/]+)/\1\.yaml$")
_SUPPORT_PATH = re.compile(r"/cluster-resources/(custom-resources/[^/]+?|[\w-]+)(?:(?:/[^/]+)?\.json)?$")
# Some releases of the collector file ReplicaSets here.
_MISFILED_REPLICA_SETS = re.compile(r"/cluster-resources/statefulsets-errors\.json/[^/]+\.json$")


class BundleFile(NamedTuple):
    layout: str
    kind: str

    @property
    def identifies_bundle(self) -> bool:
        """Only the paths of nodes and pods are distinctive enough to show that a folder is a bundle."""
        return self.kind in ("Node", "Pod")


def classify(path: str) -> BundleFile | None:
    """Return what a bundle keeps at this path, or None for a file that planning does not read."""
    if (match := _GATHER_PATH.search(path)) and (kind := _kinds().get(f"{match[2]}.{match[1]}")):
        return BundleFile(MUST_GATHER, kind)
    if _GATHER_POD.search(path):
        return BundleFile(MUST_GATHER, "Pod")
    if _GATHER_NAMESPACE.search(path):
        return BundleFile(MUST_GATHER, "Namespace")
    if _MISFILED_REPLICA_SETS.search(path):
        return BundleFile(SUPPORT_BUNDLE, "ReplicaSet")
    if match := _SUPPORT_PATH.search(path):
        name = match[1].removeprefix("custom-resources/").replace("-", "")
        if kind := _SUPPORT_BUNDLE_NAMES.get(name) or _kinds().get(name):
            return BundleFile(SUPPORT_BUNDLE, kind)
    return None


@cache
def _kinds() -> dict[str, str]:
    """Return each kind by its plural, both with and without its API group."""
    from app.cli.inputs.resources import RESOURCES, Resource  # a quote does not wait for this import

    kinds: dict[str, str] = {}
    for resource in (*RESOURCES, Resource("ConfigMap", "")):
        kinds[f"{resource.plural}.{resource.group or 'core'}"] = resource.kind
        kinds.setdefault(resource.plural, resource.kind)
    return kinds


def is_relevant(file: BundleFile, data: bytes | memoryview) -> bool:
    return file.kind != "ConfigMap" or re.search(b"DeschedulerPolicy", data) is not None


def with_kind(document: Document, kind: str) -> Document:
    """Older support bundles hold bare arrays, so the kind comes from the file's name."""
    if isinstance(document, list):
        document = {"items": Raw(msgspec.json.encode(document))}
    return {"kind": Raw(msgspec.json.encode(f"{kind}List" if "items" in document else kind))} | document
