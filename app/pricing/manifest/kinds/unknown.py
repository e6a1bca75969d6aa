"""Tell whether an object that no rule knows shows any sign of running pods."""

from app.pricing.manifest.fields import Entry, Keys
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.quantities import RESOURCES

_COUNTS = ("replicas", "replicaCount", "instances", "minReplicas", "maxReplicas", "numNodes", "parallelism")
_IMAGES = ("image", "imageName", "containerImage", "dockerImage")
_PODS = ("containers", "podTemplate", "podSpec", "jobTemplate", "workloadRef", "nodeSets")
_SIGNS = Keys(*_COUNTS, *_IMAGES, *_PODS, "requests", "limits", "cpu", "cores", "size")
_ENDINGS = ("Cluster", "Job", "Workflow", "Deployment", "StatefulSet", "DaemonSet")
# These describe pods, or hold other objects' text, but start nothing.
_BUILT_IN_WITHOUT_PODS = frozenset(
    {"ConfigMap", "Secret", "ControllerRevision", "PodTemplate", "ResourceQuota", "Node", "Event"}
)


def sign_of_pods(reader: ObjectReader) -> str | None:
    """Return the sign, in words."""
    if not reader.group and reader.kind in _BUILT_IN_WITHOUT_PODS:
        return None
    if reader.is_oversized:
        return "it is too large to search" if _SIGNS.pattern.search(reader.object.json) else None
    if sign := next(filter(_is_sign, reader.object.search(_SIGNS, skip=("metadata", "status"))), None):
        return f"it has {sign.path.removeprefix(reader.object.path).lstrip('.')[:200]}"
    return "its name suggests a workload" if reader.kind.endswith(_ENDINGS) else None


def _is_sign(entry: Entry) -> bool:
    path, parent, key, value = entry
    if key == "size":  # deeper down, it is more often that of a disk
        return isinstance(value, float) and path.endswith("spec")
    if key in _COUNTS or key == "cores":
        return isinstance(value, float) or (key == "instances" and isinstance(value, list) and bool(value))
    if key in ("requests", "limits"):
        return isinstance(value, dict) and any(name in value for name in RESOURCES)
    return "memory" in parent if key == "cpu" else bool(value)
