"""The size that a pod is billed by: as a quote sizes it, but never below its requests."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from app.billing.usage.facts import PodState
from app.errors import Notice
from app.kube.quantity import MILLI
from app.pricing.manifest.pod_sets import PodShape
from app.pricing.quantities import CPU, GPU, MEMORY, ResourceList, described
from app.pricing.sizing.stages import size_pod
from app.pricing.tariff import PodSize, PricedSpec, Tariff
from app.settings import Limits

# The warnings of a quote which mean that a pod may be billed for something other than it holds.
_ON_A_BILL = ("unmapped_selector", "unpriced_resource", "ephemeral_storage", "unknown_type")
_SHAPE = msgspec.json.Decoder(PodShape)


class Measured(msgspec.Struct, frozen=True, eq=False, gc=False):
    size: PodSize  # as a quote has it
    plain: PodSize  # by the pod's resources, whatever amounts its annotations give
    requests: ResourceList | None  # 0.1.0 did not keep them
    notices: tuple[Notice, ...] = ()


class BilledSize(msgspec.Struct, frozen=True, gc=False):
    size: PodSize
    spec: PricedSpec
    notices: tuple[Notice, ...]


@lru_cache(maxsize=4096)
def measure(state: PodState, tariff: Tariff, limits: Limits) -> Measured | str:
    """Size a pod by this catalog version's rules, or say why that cannot be done.

    A tenant can write annotations at any time, so unusable ones must not stop the billing.
    """
    if kept := state.measurement:
        return Measured(kept.size, replace(kept.size, cpu=kept.cpu, memory=kept.memory), None)
    if state.shape is None:
        return state.fault or ""
    shape = _SHAPE.decode(state.shape)
    size, fitted, findings = size_pod(shape, tariff, limits)
    plain, plain_fitted, plain_findings = size, fitted, findings
    if size is None or size.from_annotations:
        for annotations in (_choices(shape, tariff, limits), None):
            without_amounts = replace(shape, annotations=annotations)
            plain, plain_fitted, plain_findings = size_pod(without_amounts, tariff, limits)
            if plain:
                break
    if not (plain and (usable := fitted or plain_fitted)):
        return (plain_findings.faults or plain_findings.unmatched)[0].message
    notices = [each for each in (findings if fitted else plain_findings).notices if each.code in _ON_A_BILL]
    if not fitted:
        problem = (findings.faults or findings.unmatched)[0].message
        message = f"it is sized by its resources, because its annotations cannot be used: {problem}"
        notices.append(Notice("annotations_ignored", message))
    return Measured(usable.size, plain, usable.requested, tuple(notices))


def _choices(shape: PodShape, tariff: Tariff, limits: Limits) -> dict[str, object]:
    """The annotations that choose a type or a rate plan, as opposed to those that give amounts."""

    def gives_amounts(key: str, value: object) -> bool:
        size = size_pod(replace(shape, annotations={key: value}), tariff, limits)[0]
        return size is None or size.from_annotations

    return {key: value for key, value in (shape.annotations or {}).items() if not gives_amounts(key, value)}


@lru_cache(maxsize=4096)
def billed_size(seen: Measured, first: Measured | None, tariff: Tariff) -> BilledSize | str:
    """`first` is the pod as it began to run. Editing its annotations may raise its price, never lower it."""
    sizes = [seen.size]
    if first:
        resized = replace(first.size, cpu=seen.plain.cpu, memory=seen.plain.memory)
        sizes.append(first.size if first.size.from_annotations else resized)
    choices = filter(None, (_covering(size, seen, tariff) for size in sizes))
    if chosen := max(choices, key=lambda each: (each.spec.per_second, repr(each.size)), default=None):
        return chosen
    wanted = described(seen.requests or seen.size.resources())
    return f"no spec in version {tariff.name.version} of the catalog {tariff.name.name} covers {wanted}"


def _covering(size: PodSize, seen: Measured, tariff: Tariff) -> BilledSize | None:
    if not (spec := tariff.fit(size)):
        return None
    if spec.covers(seen.requests or seen.plain.resources()):
        return BilledSize(size, spec, seen.notices)
    if not (requests := seen.requests):
        message = (
            f"it is billed as {spec.label}, which may be less than it requested; 0.1.0 did not record that"
        )
        return BilledSize(size, spec, (Notice("requests_unknown", message),))
    if requests[GPU] and size.kind != "gpu":
        size = replace(size, kind="gpu", families=seen.plain.families, accelerator=seen.plain.accelerator)
    cpu, memory, gpu = (max(size.resources()[name], requests[name]) for name in (CPU, MEMORY, GPU))
    size = replace(size, cpu=cpu, memory=memory, gpu=gpu)
    # Where the count of cards decides alone, only more cards bring more cores.
    while (spec := tariff.fit(size)) and size.kind == "gpu" and not spec.covers(requests):
        size = replace(size, gpu=spec.size[GPU] + MILLI)
    if not (spec and spec.covers(requests)):
        return None
    message = (
        f"it requests {described(requests)}, more than a quote would give it, so it is billed as {spec.label}"
    )
    return BilledSize(size, spec, (*seen.notices, Notice("billed_by_requests", message)))
