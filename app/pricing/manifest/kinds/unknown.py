"""Tell whether an object that no rule knows shows any sign of running pods."""

from app.pricing.manifest.fields import Field, key_pattern
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.quantities import RESOURCES

_COUNTS = ("replicas", "replicaCount", "instances", "minReplicas", "maxReplicas", "numNodes", "parallelism")
_IMAGES = ("image", "imageName", "containerImage", "dockerImage")
_PODS = ("containers", "podTemplate", "podSpec", "jobTemplate", "workloadRef", "nodeSets")
_SIGNS = key_pattern(*_COUNTS, *_IMAGES, *_PODS, "requests", "limits", "cpu", "cores")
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
        return "it is too large to search" if _SIGNS.search(reader.object.json) else None
    for parent, key, field in reader.object.search(_SIGNS, skip=("metadata", "status")):
        if _is_sign(parent, key, field):
            return f"it has {field.path.removeprefix(reader.object.path).lstrip('.')[:200]}"
    if reader.group and isinstance(reader.object.value("spec.size"), int):
        return "it has spec.size"
    return "its name suggests a workload" if reader.kind.endswith(_ENDINGS) else None


def _is_sign(parent: Field, key: str, field: Field) -> bool:
    if key in _COUNTS or key == "cores":
        return isinstance(field.scalar, int) or (key == "instances" and bool(field.children()))
    if key in ("requests", "limits"):
        return any(name in RESOURCES for name in field.children())
    if key == "cpu":
        return "memory" in parent.children()
    return bool(field.children() or field.scalar)
