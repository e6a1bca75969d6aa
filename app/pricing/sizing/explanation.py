"""What a quote says about a sized pod: the steps to its spec, and what it pays for without requesting it."""

from collections.abc import Iterator
from functools import lru_cache
from weakref import WeakKeyDictionary

import msgspec

from app.catalogs.money import HOUR, exact, unrounded
from app.kube.quantity import MILLI
from app.pricing.quantities import CPU, GPU, MEMORY, RESOURCES, STORAGE, ResourceList, described, written
from app.pricing.reply import Size, Unrequested
from app.pricing.sizing.annotations import SizingAnnotations
from app.pricing.sizing.hints import Reduction, reductions
from app.pricing.sizing.requirements import PodRequirements, ResourceSummary
from app.pricing.sizing.stages import SizedPod
from app.pricing.tariff import PricedSpec, Tariff

_HEADINGS = {CPU: "CPU", MEMORY: "Memory", GPU: "GPU"}
_LINE_RESOURCES = {"cpu": [CPU], "memory": [MEMORY], "gpu": [GPU], STORAGE: []}
_MAX_TERMS = 8


class SizeExplanation(msgspec.Struct, gc=False):
    requested: Size
    computed: Size
    unrequested: Unrequested
    steps: list[str]
    reductions: list[Reduction]


_EXPLAINED: WeakKeyDictionary[SizedPod, SizeExplanation] = WeakKeyDictionary()


def explain(pod: SizedPod) -> SizeExplanation:
    """An explanation is kept only as long as its pod, so the bounds of sizing's cache hold for both."""
    if known := _EXPLAINED.get(pod):
        return known
    requested, wanted = pod.requested, pod.tariff.wanted(pod.size)
    steps = _annotation_steps(pod.parsed.annotations) if pod.size.from_annotations else _resource_steps(pod)
    explained = _EXPLAINED[pod] = SizeExplanation(
        Size(*_written(requested)),
        Size(*_written(wanted)),
        _unrequested(pod, requested),
        [*steps, *pod.selector_steps, *_spec_steps(pod, wanted)],
        reductions(pod),
    )
    return explained


def _written(amounts: ResourceList) -> tuple[str, str, int]:
    return written(CPU, amounts[CPU]), written(MEMORY, amounts[MEMORY]), amounts[GPU] // MILLI


def _unrequested(pod: SizedPod, requested: ResourceList) -> Unrequested:
    """A fixed price is spread evenly over the spec's resources."""
    spec, cost = pod.spec, 0
    spare = {name: max(size - requested[name], 0) for name, size in spec.size.items()}
    held = [name for name in RESOURCES if spec.size[name]]
    for rate in spec.rates:
        names = held if rate.resource == "pod" else _LINE_RESOURCES[rate.resource]
        for name in names:
            cost += rate.per_second * spare[name] // ((spec.size[name] or 1) * len(names))
    share = round(cost / spec.per_second, 4) if spec.per_second else 0.0
    return Unrequested(*_written(spare), share, unrounded(cost * HOUR, pod.tariff.digits))


def _annotation_steps(annotated: SizingAnnotations) -> Iterator[str]:
    for resource in filter(annotated.amounts.__contains__, RESOURCES):
        value = written(resource, annotated.amounts[resource])
        yield f"{_HEADINGS[resource]}: the annotation {annotated.keys[resource][0]} gives {value}"
    yield "Annotations win, so requests and limits are not read"


def _resource_steps(pod: SizedPod) -> Iterator[str]:
    sizing = pod.tariff.catalog.sizing
    for resource, summary in pod.parsed.summaries.items():
        yield from _defaults(pod.parsed.requirements, resource, summary)
        if sizing.counts_each_container:
            yield from _counted(pod.parsed.requirements, resource, summary)
        terms = _requests(resource, summary, "containers" if sizing.counts_each_container else "requests")
        if overhead := pod.parsed.requirements.overhead.get(summary.name):
            terms += f" + overhead {written(resource, overhead)}"
        if sizing.use_limits and not sizing.sum_limits:
            terms = f"max({terms}, largest limit {written(resource, summary.largest_limit)})"
        yield f"{_HEADINGS[resource]}: {terms} = {written(resource, summary.computed)}"


def _defaults(pod: PodRequirements, resource: str, summary: ResourceSummary) -> Iterator[str]:
    for each in summary.requirements[:_MAX_TERMS]:
        if (block := each.block).role == "pod":
            continue
        if summary.name in block.limits:
            if summary.name not in block.requests:
                result = "it takes the limit" if pod.sizing.missing_request == "limit" else "it counts as 0"
                yield f"{_HEADINGS[resource]}: {block.name} has no request, so {result}"
        elif given := [
            f"a {field} of {written(resource, value)}"
            for field, value, own in (("request", each.request, block.requests), ("limit", each.limit, {}))
            if value is not None and summary.name not in own
        ]:
            yield f"{_HEADINGS[resource]}: a LimitRange gives {block.name} {' and '.join(given)}"


def _counted(pod: PodRequirements, resource: str, summary: ResourceSummary) -> Iterator[str]:
    for each in summary.requirements[:_MAX_TERMS]:
        if each.counted != (each.request or 0):
            if pod.states_nothing(each.block):
                how = "states nothing, so it counts as the catalog's default,"
            elif each.counted == each.limit:
                how = "counts as its limit,"
            else:
                how = "is rounded up to"
            yield f"{_HEADINGS[resource]}: {each.block.name} {how} {written(resource, each.counted)}"


def _requests(resource: str, summary: ResourceSummary, noun: str) -> str:
    last = summary.requirements[-1]
    running = [each.counted for each in summary.requirements if each.block.role in ("app", "sidecar")]
    peak = summary.containers_request if noun == "requests" else summary.containers_counted()
    is_own = noun == "requests" or last.limit or last.counted >= peak
    if last.block.role == "pod" and last.request is not None and is_own:
        what = "request" if last.counted == last.request else "value"
        return f"pod-level {what} {written(resource, last.counted)}"
    if peak > sum(running):
        return f"peak request during init {written(resource, peak)}"
    if len(running) > _MAX_TERMS:
        return f"requests of {len(running)} containers {written(resource, sum(running))}"
    return f"{noun} {' + '.join([written(resource, request) for request in running])}"


def _spec_steps(pod: SizedPod, wanted: ResourceList) -> Iterator[str]:
    tariff, spec = pod.tariff, pod.spec
    if extra := tariff.extra_memory(pod.size):
        added, total = written(MEMORY, extra), written(MEMORY, wanted[MEMORY])
        yield f"Memory: the catalog adds {added} to each pod, which makes {total}"
    if spec.reply.extra_storage:
        asked = written(STORAGE, pod.size.storage)
        yield f"Storage: it requests {asked}, of which {spec.reply.extra_storage} is charged for"
    if spec.table is not (preferred := tariff.tables_for(pod.size)[0]):
        yield f"Type: {preferred.name} has no spec large enough, so {spec.table.name} is used"
    if pod.source == "default":
        yield f"Spec: the pod asks for nothing, so it gets the default, {spec.label}"
    elif not spec.covers(wanted):
        yield f"Spec: {spec.label} is the largest with that many cards"
    else:
        yield f"Spec: {spec.label} is the smallest that covers {described(wanted)}"
    yield _price_step(spec, tariff)


@lru_cache(maxsize=1024)
def _price_step(spec: PricedSpec, tariff: Tariff) -> str:
    terms = " + ".join(f"{unrounded(exact(one.count))} x {one.unit_price} a {one.unit}" for one in spec.rates)
    plan = f" on the {tariff.plan} plan" if tariff.plan else ""
    return f"Price{plan}: {terms} = {spec.hourly_price} {tariff.catalog.currency} an hour for one pod"
