"""Tell whether an object that no rule knows shows any sign of running pods."""

from app.pricing.manifest.fields import Entry, Keys
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.quantities import RESOURCES

_COUNTS = (
    *(
        "replicas",
        "replicaCount",
        "minReplicas",
        "maxReplicas",
        "instances",
        "numberOfInstances",
        "parallelism",
    ),
    *(
        "count",
        "activeCount",
        "active",
        "nodeCount",
        "numNodes",
        "nodes",
        "workers",
        "members",
        "clusterSize",
    ),
)
_IMAGES = ("image", "imageName", "containerImage", "dockerImage")
_PODS = (
    "containers",
    "podTemplate",
    "podSpec",
    "jobTemplate",
    "workloadRef",
    "nodeSets",
    "daemonSet",
    "predictor",
)
_POD_SETTINGS = ("affinity", "securityContext", "podSecurityContext", "volumeMounts", "volumeClaimTemplates")
_SIGNS = Keys(
    *_COUNTS, *_IMAGES, *_PODS, *_POD_SETTINGS, "requests", "limits", "cpu", "cores", "size", "version"
)
_CONTAINERS = Keys("containers")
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


def has_other_containers(reader: ObjectReader) -> bool:
    """Whether an object has more pods than those of its `spec.template`."""
    found = reader.object.search(_CONTAINERS, skip=("metadata", "status"))
    return sum(isinstance(entry.value, list) for entry in found) > 1


def _is_sign(entry: Entry) -> bool:
    path, parent, key, value = entry
    if key == "size":  # deeper down, it is more often that of a disk
        return isinstance(value, float) and path.endswith("spec")
    if key == "version":  # of the software that an operator is to run
        return bool(value) and path.endswith("spec")
    if key in _COUNTS or key == "cores":
        return isinstance(value, float) or (key == "instances" and isinstance(value, list) and bool(value))
    if key in ("requests", "limits"):
        return isinstance(value, dict) and any(name in value for name in RESOURCES)
    return "memory" in parent if key == "cpu" else bool(value)
