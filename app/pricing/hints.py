"""For each resource, the smallest cut that reaches a cheaper spec. Each is checked by sizing the cut pod."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from app.kube.quantity import MILLI
from app.pricing import annotations
from app.pricing.annotations import Annotated
from app.pricing.demand import Demand, Holder, Measure
from app.pricing.fitting import Fitter
from app.pricing.quantities import CPU, GPU, LABELS, MEMORY, Amounts, written
from app.pricing.reply import Change
from app.pricing.tariff import Row, Table
from app.settings import MIB

_GRAIN = {CPU: 1, MEMORY: MIB * MILLI, GPU: MILLI}
_MAX_CHANGES = 12  # more than this is a redesign, not a hint

Field = Literal["requests", "limits"]


class Cut(msgspec.Struct, gc=False):
    advice: str
    changes: list[Change]  # with paths that start at the pod
    row: Row
    share: float  # of the resource that is given up


class _Edit(msgspec.Struct, gc=False):
    holder: Holder
    field: Field
    before: int
    after: int


class Advisor(msgspec.Struct, gc=False):
    fitter: Fitter
    table: Table
    row: Row
    computed: Amounts

    def for_annotations(self, annotated: Annotated) -> list[Cut]:
        cuts = []
        for resource, target, row in self._targets():
            before, after = written(resource, self.computed[resource]), written(resource, target)
            keys = annotated.keys[resource]
            changes = [
                Change(f"{annotations.PATH}.{key}", None, "annotations", resource, before, after)
                for key in keys
            ]
            advice = f"Lower the annotation {' and '.join(keys)} from {before} to {after}"
            cuts.append(Cut(advice, changes, row, 1 - target / self.computed[resource]))
        return _smallest_first(cuts)

    def for_resources(self, demand: Demand, measures: Mapping[str, Measure]) -> list[Cut]:
        cuts = []
        for resource, target, _ in self._targets():
            edits = self._edits(demand, resource, measures[resource], target)
            if 0 < len(edits) <= _MAX_CHANGES and (row := self._checked(demand, resource, measures, edits)):
                cuts.append(_cut(resource, edits, row, 1 - target / self.computed[resource]))
        return _smallest_first(cuts)

    def _targets(self) -> Iterator[tuple[str, int, Row]]:
        """Yield each resource's highest value at which the pod would cost less."""
        for resource, now in self.computed.items():
            extra = self.fitter.extra_memory if resource == MEMORY else 0
            steps = self.table.steps[resource]
            for step in reversed(steps[: bisect_left(steps, now + extra)] if now else ()):
                if step > extra and (row := self._cheaper(resource, step - extra)):
                    yield resource, step - extra, row
                    break

    def _cheaper(self, resource: str, value: int) -> Row | None:
        computed = {**self.computed, resource: value}
        fit = self.fitter.fit(computed)
        if fit and value and fit[1].per_second < self.row.per_second:
            # Fewer cards come with less CPU and memory, which is no saving if the pod needs them.
            return fit[1] if fit[1].covers(self.fitter.padded(computed)) else None
        return None

    def _edits(self, demand: Demand, resource: str, measure: Measure, target: int) -> list[_Edit]:
        room = target - demand.overhead.get(resource, 0)
        requests = _requests_within(measure, room, _GRAIN[resource]) if room > 0 else None
        reads_limits = self.fitter.tariff.catalog.sizing.use_limits
        edits = []
        for ask, request in zip(measure.asks, requests, strict=True) if requests else ():
            holder, limit = ask.holder, ask.limit
            # A request that is only the limit's copy follows it down. So does a GPU's limit, by rule.
            follows = holder.role != "pod" and resource in holder.limits and resource not in holder.requests
            if limit is not None:
                lower = min(limit, target) if reads_limits else limit
                if (follows or resource == GPU) and request != (ask.request or 0):
                    lower = request
                if lower != limit:
                    edits.append(_Edit(holder, "limits", limit, lower))
            if ask.request and request != ask.request and not follows:
                edits.append(_Edit(holder, "requests", ask.request, request))
        return edits

    def _checked(
        self, demand: Demand, resource: str, measures: Mapping[str, Measure], edits: list[_Edit]
    ) -> Row | None:
        """Size the pod with the edits made. They may not give Kubernetes a new reason to refuse it."""
        edited = replace(
            demand,
            containers=[_edited(holder, resource, edits) for holder in demand.containers],
            pod=demand.pod and _edited(demand.pod, resource, edits),
        )
        measure = edited.measure(resource)
        if objections := {found[:2] for found in edited.objections(resource, measure)}:
            objections -= {found[:2] for found in demand.objections(resource, measures[resource])}
        return None if objections else self._cheaper(resource, self.fitter.computed(resource, measure))


def _requests_within(measure: Measure, room: int, grain: int) -> list[int] | None:
    """Fit the requests in `room`: cut the largest if it can bear that, or else all in proportion."""
    requests = [min(ask.request or 0, room) for ask in measure.asks]
    running = [index for index, ask in enumerate(measure.asks) if ask.holder.role in ("app", "sidecar")]
    total = sum([requests[index] for index in running])
    if total > room:
        largest = max(running, key=requests.__getitem__)
        if 2 * (total - room) <= requests[largest]:
            requests[largest] = (requests[largest] - total + room) // grain * grain
        else:
            for index in running:
                requests[index] = requests[index] * room // total // grain * grain
    sidecars = 0
    for index, ask in enumerate(measure.asks):
        if ask.holder.role == "sidecar":
            sidecars += requests[index]
        elif ask.holder.role == "init":
            requests[index] = min(requests[index], room - sidecars)
        if ask.request and not requests[index]:
            return None
    return requests


def _edited(holder: Holder, resource: str, edits: list[_Edit]) -> Holder:
    requests, limits = holder.requests, holder.limits
    for edit in edits:
        if edit.holder is holder and edit.field == "limits":
            limits = {**limits, resource: edit.after}
        elif edit.holder is holder:
            requests = {**requests, resource: edit.after}
    return Holder(holder.role, holder.name, holder.path, requests, limits)


def _cut(resource: str, edits: list[_Edit], row: Row, share: float) -> Cut:
    changes, phrases = [], []
    for edit in edits:
        holder, before, after = edit.holder, written(resource, edit.before), written(resource, edit.after)
        container = None if holder.role == "pod" else holder.name
        changes.append(
            Change(f"{holder.path}.{edit.field}.{resource}", container, edit.field, resource, before, after)
        )
        phrases.append(f"{holder.name}'s {LABELS[resource]} {edit.field[:-1]} from {before} to {after}")
    return Cut(f"Lower {' and '.join(phrases)}", changes, row, share)


def _smallest_first(cuts: list[Cut]) -> list[Cut]:
    return sorted(cuts, key=lambda cut: (cut.share, cut.row.per_second))
