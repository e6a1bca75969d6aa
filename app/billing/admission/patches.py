"""What the webhook writes into a pod: its stamp, and perhaps its resources.

The stamp shows its spec and price. It is for people: no bill is worked out from it.
"""

from collections.abc import Iterator, Mapping

from app.billing.admission.pods import ReviewedPod
from app.billing.admission.review import Json
from app.kube.quantity import MILLI, parse_milli
from app.pricing.quantities import CPU, MEMORY, writable, written
from app.pricing.sizing.stages import SizedPod

Stamp = Mapping[str, str]

SPEC = "podplan/spec"
KEYS = (SPEC, "podplan/hourly-price", "podplan/currency", "podplan/catalog", "podplan/catalog-version")


def stamp_for(pod: SizedPod, shows_price: bool) -> Stamp:
    size, tariff = pod.spec.reply, pod.tariff
    parts = {
        "cpu": size.cpu,
        "memory": size.memory,
        "gpu": size.gpu,
        "extraStorage": size.extra_storage,
        "family": size.gpu_type or size.cpu_type,
        "plan": shows_price and tariff.plan,
    }
    spec = ",".join(f"{name}={value}" for name, value in parts.items() if value)
    if not shows_price:
        return {SPEC: spec}
    values = spec, pod.spec.hourly_price, tariff.catalog.currency, tariff.name.name, str(tariff.name.version)
    return dict(zip(KEYS, values, strict=True))


def stamp_on(pod: ReviewedPod) -> Stamp:
    return {key: value for key, value in (pod.annotations or {}).items() if key in KEYS}


def stamp_patch(pod: ReviewedPod, wanted: Stamp) -> Iterator[Json]:
    """Yield the JSON patch that leaves the pod with exactly this stamp."""
    found = stamp_on(pod)
    if pod.annotations is None:
        if wanted and not pod.has_metadata:
            yield {"op": "add", "path": "/metadata", "value": {}}
        if wanted:
            yield {"op": "add", "path": "/metadata/annotations", "value": wanted}
        return
    for key in KEYS:
        path = "/metadata/annotations/" + key.replace("/", "~1")
        if key in wanted and found.get(key) != wanted[key]:
            yield {"op": "add", "path": path, "value": wanted[key]}
        elif key in found and key not in wanted:
            yield {"op": "remove", "path": path}


def resources_patch(pod: ReviewedPod, sized: SizedPod) -> Iterator[Json]:
    """Write the standard spec into the pod-level `resources`, so that the pod gets just what it pays for."""
    if (pod.spec.get("os") or {}).get("name") == "windows":  # Kubernetes refuses pod-level resources there
        return
    share = _share(pod, sized)
    values = {name: written(name, milli) for name, milli in share.items()}
    own = pod.spec.get("resources") or {}
    wanted = own | {part: (own.get(part) or {}) | values for part in ("requests", "limits")}
    if wanted != own:
        yield {"op": "add", "path": "/spec/resources", "value": wanted}
    # Kubernetes refuses a container whose limit is above its pod's.
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.spec.get(field) or ()):
            limits = (container.get("resources") or {}).get("limits") or {}
            for name in share.keys() & limits.keys():
                if parse_milli(limits[name]) > share[name]:
                    path = f"/spec/{field}/{index}/resources/limits/{name}"
                    yield {"op": "replace", "path": path, "value": values[name]}


def _share(pod: ReviewedPod, sized: SizedPod) -> dict[str, int]:
    """Return the spec less what sizing adds to a pod, or the pod would be billed at the next spec up."""
    overhead = pod.spec.get("overhead") or {}
    share = {name: sized.spec.size[name] - parse_milli(overhead.get(name, 0)) for name in (CPU, MEMORY)}
    if not sized.size.from_annotations:
        share[MEMORY] -= sized.tariff.catalog.sizing.extra_memory_bytes * MILLI
    return {name: writable(name, milli) for name, milli in share.items() if milli > 0}
