"""Admit and stamp a pod, or deny it."""

from dataclasses import dataclass, field

import msgspec

from app.billing.admission.patches import KEYS, SPEC, Stamp, resources_patch, stamp_for, stamp_on, stamp_patch
from app.billing.admission.pods import ReviewedPod
from app.billing.admission.review import AdmissionRequest, AdmissionResponse, AdmissionStatus, Json
from app.errors import InvalidInputError, NoMatchingSpecError, TooLargeError
from app.kube.owners import is_system_namespace
from app.pricing.quantities import described
from app.pricing.sizing.annotations import is_sizing_annotation
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import Tariff
from app.settings import Settings


@dataclass(frozen=True, slots=True)
class _Verdict:
    stamp: Stamp
    denial: str | None = None
    patch: list[Json] = field(default_factory=list)  # beyond the stamp
    warnings: list[str] = field(default_factory=list)


def is_exempt(request: AdmissionRequest, settings: Settings) -> bool:
    """Pods are exempt by namespace, and never by label, which a tenant could copy."""
    namespace = request.namespace or ""
    return (
        (request.kind is not None and request.kind.kind != "Pod")
        or request.operation not in ("CREATE", "UPDATE")
        or is_system_namespace(namespace)
        or namespace in ("kube-public", "kube-node-lease", *settings.admission_exempt_namespaces)
    )


def account_of(request: AdmissionRequest, settings: Settings) -> str:
    """The account whose terms price the pod. As in a bill, editing its label does not move it to another."""
    kind, _, name = settings.admission_account.partition(":")
    if kind != "label":
        return name or request.namespace or ""
    found: object = request.old_object or request.object
    for key in ("metadata", "labels", name):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, str) else ""


def decide(
    request: AdmissionRequest, tariff: Tariff, settings: Settings, *, shows_price: bool = True
) -> AdmissionResponse:
    pod = ReviewedPod(request.object, "request.object", tariff, settings.limits, shows_price)
    if request.operation == "CREATE":
        verdict = _create(pod, settings.admission_writes_resources and not settings.admission_warns_only)
    else:
        old = ReviewedPod(request.old_object, "request.oldObject", tariff, settings.limits, shows_price)
        verdict = _resize(pod, old) if request.sub_resource == "resize" else _edit(pod, old)
    if verdict.denial:
        response = _denial(request, verdict.denial, settings)
    else:
        response = AdmissionResponse(request.uid, True, warnings=verdict.warnings)
    if response.allowed and (patch := [*stamp_patch(pod, verdict.stamp), *verdict.patch]):
        response.patch_type, response.patch = "JSONPatch", msgspec.json.encode(patch)
    return response


def decide_without_prices(request: AdmissionRequest, cause: str, settings: Settings) -> AdmissionResponse:
    """Deny a new size, but admit an edit that cannot change the price, so that any pod can still go."""
    new, old = request.object, request.old_object
    is_edit = request.operation == "UPDATE" and request.sub_resource != "resize"
    if is_edit and new and old and _price_annotations(new) == _price_annotations(old):
        return AdmissionResponse(request.uid, True)
    return _denial(request, f"the pod cannot be priced: {cause}", settings)


def _price_annotations(pod: Json) -> Json:
    metadata = pod.get("metadata")
    given = metadata.get("annotations") if isinstance(metadata, dict) else None
    pairs = given.items() if isinstance(given, dict) else ()
    return {key: value for key, value in pairs if key in KEYS or is_sizing_annotation(key)}


def _denial(request: AdmissionRequest, reason: str, settings: Settings) -> AdmissionResponse:
    if settings.admission_warns_only:
        return AdmissionResponse(request.uid, True, warnings=[f"podplan would deny this pod: {reason}"])
    return AdmissionResponse(request.uid, False, AdmissionStatus(403, "Forbidden", reason))


def _create(pod: ReviewedPod, writes_resources: bool) -> _Verdict:
    if families := pod.open_families():
        # It gets its stamp once it has chosen. Resources that were written now could never be changed.
        outcomes = [_fit(pod, family) for family in families]
        denials = [each for each in outcomes if isinstance(each, str)]
        return _Verdict({}, denial=denials[0] if len(denials) == len(families) else None)
    sized = _fit(pod)
    if isinstance(sized, str):
        return _Verdict({}, denial=sized)
    patch = list(resources_patch(pod, sized)) if writes_resources else []
    return _Verdict(stamp_for(sized, pod.shows_price), patch=patch)


def _resize(pod: ReviewedPod, old: ReviewedPod) -> _Verdict:
    sized = _fit(pod)
    if isinstance(sized, str):
        return _Verdict(stamp_on(old), denial=sized)
    stamp = _renewed(stamp_on(old), stamp_for(sized, pod.shows_price))
    if stamp == stamp_on(old):
        return _Verdict(stamp)
    # The API server drops a change to annotations in a resize, so the stamp catches up at the next edit.
    warning = f"the resized pod is billed as {sized.spec.label}"
    if pod.shows_price:
        warning += f", at {sized.spec.hourly_price} {sized.tariff.catalog.currency} an hour"
    return _Verdict(stamp, warnings=[warning])


def _edit(pod: ReviewedPod, old: ReviewedPod) -> _Verdict:
    """An edit that keeps the size is always admitted, so that any pod can lose its finalizers and go."""
    if pod.open_families():
        return _Verdict({})
    if old.open_families():
        return _create(pod, writes_resources=False)
    stamp, sized = stamp_on(old), _fit(pod)
    if pod.size() != old.size():
        if old.spec.get("nodeName"):
            message = "the annotations that choose a spec or a price cannot change once a pod is on a node"
            return _Verdict(stamp, denial=f"{message}; change them in its template, or make a new pod")
        if isinstance(sized, str):
            return _Verdict(stamp, denial=sized)
    return _Verdict(stamp if isinstance(sized, str) else _renewed(stamp, stamp_for(sized, pod.shows_price)))


def _renewed(stamp: Stamp, new: Stamp) -> Stamp:
    """A stamp records what the pod was admitted at, so only a change of spec renews it."""
    return stamp if stamp.get(SPEC) == new[SPEC] else new


def _fit(pod: ReviewedPod, family: str | None = None) -> SizedPod | str:
    """Return the pod with its spec, or else why it is denied."""
    try:
        sized = pod.fit(family)
    except NoMatchingSpecError as error:
        return "; ".join(fault.message.removeprefix("The pod: ") for fault in error.faults)
    except (InvalidInputError, TooLargeError) as error:
        return f"the pod cannot be priced: {error}"
    if sized.spec.covers(sized.requested):
        return sized
    asks = f"the pod requests {described(sized.requested)}"
    if sized.size.from_annotations:
        prefix = sized.tariff.catalog.annotation_prefix
        remedy = f"lower the requests, or raise or remove the {prefix} annotations"
        return f"{asks}, but its annotations choose the spec with {sized.spec.label}; {remedy}"
    return f"{asks}, but its GPUs come with {sized.spec.label}; lower the requests, or ask for more cards"
