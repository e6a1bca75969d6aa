"""The steps from a pod's resources to its spec, in words."""

from collections.abc import Iterator, Mapping

from app.pricing.annotations import Annotated
from app.pricing.demand import Demand, Measure
from app.pricing.fitting import Fitter
from app.pricing.quantities import CPU, GPU, LABELS, MEMORY, Amounts, written
from app.pricing.tariff import Row, Table

_HEADINGS = {CPU: "CPU", MEMORY: "Memory", GPU: "GPU"}
_MAX_TERMS = 8


def annotation_steps(annotated: Annotated) -> Iterator[str]:
    for resource in LABELS:
        if resource in annotated.amounts:
            value = written(resource, annotated.amounts[resource])
            yield f"{_HEADINGS[resource]}: the annotation {annotated.keys[resource][0]} gives {value}"
    yield "Annotations win, so requests and limits are not read"


def resource_steps(demand: Demand, measures: Mapping[str, Measure], fitter: Fitter) -> Iterator[str]:
    reads_limits = fitter.tariff.catalog.sizing.use_limits
    for resource, measure in measures.items():
        yield from _defaults(demand, resource, measure)
        terms = _requests(demand, resource, measure)
        if reads_limits:
            terms = f"max({terms}, largest limit {written(resource, measure.largest_limit)})"
        yield f"{_HEADINGS[resource]}: {terms} = {written(resource, fitter.computed(resource, measure))}"


def _defaults(demand: Demand, resource: str, measure: Measure) -> Iterator[str]:
    for ask in measure.asks[:_MAX_TERMS]:
        holder = ask.holder
        if holder.role == "pod":
            continue
        if resource in holder.limits:
            if resource not in holder.requests:
                outcome = "it takes the limit" if demand.limit_is_request else "it counts as 0"
                yield f"{_HEADINGS[resource]}: {holder.name} has no request, so {outcome}"
        elif demand.rules:
            given = [
                f"a {field} of {written(resource, value)}"
                for field, value, own in (("request", ask.request, holder.requests), ("limit", ask.limit, {}))
                if value is not None and resource not in own
            ]
            if given:
                yield f"{_HEADINGS[resource]}: a LimitRange gives {holder.name} {' and '.join(given)}"


def _requests(demand: Demand, resource: str, measure: Measure) -> str:
    last = measure.asks[-1]
    running = [ask.request or 0 for ask in measure.asks if ask.holder.role in ("app", "sidecar")]
    if last.holder.role == "pod" and last.request is not None:
        text = f"pod-level request {written(resource, last.request)}"
    elif measure.containers_request > sum(running):
        text = f"peak request during init {written(resource, measure.containers_request)}"
    elif len(running) > _MAX_TERMS:
        text = f"requests of {len(running)} containers {written(resource, sum(running))}"
    else:
        text = f"requests {' + '.join([written(resource, request) for request in running])}"
    if overhead := demand.overhead.get(resource):
        text += f" + overhead {written(resource, overhead)}"
    return text


def spec_steps(fitter: Fitter, table: Table, row: Row, computed: Amounts) -> Iterator[str]:
    wanted = fitter.padded(computed)
    if wanted is not computed:
        added = written(MEMORY, fitter.extra_memory)
        yield f"Memory: the catalog adds {added} to each pod, which makes {written(MEMORY, wanted[MEMORY])}"
    if table is not fitter.tables[0]:
        yield f"Type: {fitter.tables[0].name} has no spec large enough, so {table.name} is used"
    if not any(computed.values()):
        yield f"Spec: the pod asks for nothing, so it gets the default, {row.label}"
    elif not row.covers(wanted):
        yield f"Spec: {row.label} is the largest with that many cards"
    else:
        yield f"Spec: {row.label} is the smallest that covers {described(wanted)}"
    yield row.formula


def described(amounts: Amounts) -> str:
    cards = f"{written(GPU, amounts[GPU])} GPU, " if amounts[GPU] else ""
    return f"{cards}{written(CPU, amounts[CPU])} CPU and {written(MEMORY, amounts[MEMORY])}"
