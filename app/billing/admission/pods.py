"""The pod under review, as far as the webhook reads it."""

import msgspec

from app.billing.admission.review import Json
from app.errors import InvalidInputError, TooLargeError
from app.intake.objects import decode
from app.kube.lenient import LenientObject
from app.pricing.findings import Findings
from app.pricing.manifest.pod_sets import PodPaths
from app.pricing.manifest.reader import read_pod
from app.pricing.sizing.stages import SizedPod, size_pod
from app.pricing.tariff import PodSize, Tariff
from app.settings import Limits


class _SpecAsSent(LenientObject, kw_only=True):
    spec: Json


_DECODER = msgspec.json.Decoder(_SpecAsSent)


class ReviewedPod:
    def __init__(
        self, pod: Json | None, path: str, tariff: Tariff, limits: Limits, shows_price: bool
    ) -> None:
        if pod is None:
            raise InvalidInputError.at(path, "missing; send the Pod here, as the API server does")
        # A status is left out: a tenant can write one into a new pod, and in a resize it is the old size.
        self._json = msgspec.json.encode({key: value for key, value in pod.items() if key != "status"})
        self._tariff, self._limits = tariff, limits
        self.shows_price = shows_price
        decoded = decode(_DECODER, self._json, path)
        self.has_metadata = decoded.metadata is not None
        self.annotations, self.spec = decoded.metadata.annotations if decoded.metadata else None, decoded.spec

    def size(self) -> PodSize | None:
        """Return None if the pod cannot be sized."""
        try:
            return size_pod(read_pod(self._json, self._limits), self._tariff, self._limits)[0]
        except (InvalidInputError, TooLargeError):
            return None

    def fit(self, family: str | None = None) -> SizedPod:
        """Return the pod with its spec, as it is or as if it had chosen one of its `open_families`."""
        shape = read_pod(self._json, self._limits)
        if family and (size := self.size()):
            choice = {f"{self._tariff.catalog.annotation_prefix}{size.kind}-type": family}
            shape = msgspec.structs.replace(shape, annotations={**(shape.annotations or {}), **choice})
        _, sized, findings = size_pod(shape, self._tariff, self._limits)
        if sized and sized.size.from_annotations:
            # Annotations decide the price, but must not hide a resource that the catalog cannot price.
            _, _, findings = size_pod(
                msgspec.structs.replace(shape, annotations=None), self._tariff, self._limits
            )
        if sized and not findings.faults:
            return sized
        located = Findings()
        located.adopt(findings, PodPaths("metadata", "spec").locate, "The pod")
        raise located.error()

    def open_families(self) -> list[str]:
        """The families among which a gated pod has yet to choose, or none if its family is settled.

        Kubernetes lets a queue such as Kueue add to the node selector of a pod that has scheduling gates.
        """
        if not self.spec.get("schedulingGates") or not (size := self.size()):
            return []
        families = [name.casefold() for name in size.families] or list(self._tariff.offered(size))
        selectable = {each.family.casefold() for each in self._tariff.catalog.selectors if each.family}
        has_choice = len(families) > 1 and (size.kind == "gpu" or not selectable.isdisjoint(families))
        return families if has_choice else []
