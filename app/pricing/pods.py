"""Size a single Pod outside a quote, as usage reports and the admission webhook do."""

from msgspec import Raw

from app.errors import Notice
from app.intake.objects import RawObject
from app.pricing.findings import Findings
from app.pricing.manifest.kinds import built_in
from app.pricing.manifest.pod_sets import PodPaths, PodShape
from app.pricing.manifest.reader import open_object
from app.pricing.sizing.stages import SizedPod, size_pod
from app.pricing.tariff import PodSize, Tariff
from app.settings import Limits


def read_pod(json: bytes | Raw, limits: Limits, path: str = "") -> PodShape:
    reader = open_object(RawObject("Pod", path, Raw(json)), limits, Findings())
    pod_sets = built_in.read_pod(reader)
    reader.findings.raise_faults()
    return pod_sets[0].shape


def measure_pod(
    shape: PodShape, tariff: Tariff, limits: Limits, notices: list[Notice] | None = None
) -> PodSize:
    """Return the pod's size, whether or not a spec covers it. A quote's warnings are added to `notices`."""
    size, _, findings = size_pod(shape, tariff, limits)
    if size is None:
        raise _located(findings).error()
    if notices is not None:
        notices += findings.notices
    return size


def fit_pod(shape: PodShape, tariff: Tariff, limits: Limits) -> SizedPod:
    _, pod, findings = size_pod(shape, tariff, limits)
    if pod is None:
        raise _located(findings).error()
    return pod


def _located(found: Findings) -> Findings:
    findings = Findings()
    findings.adopt(found, PodPaths("metadata", "spec").locate, "The pod")
    return findings
