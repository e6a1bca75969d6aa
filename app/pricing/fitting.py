"""From what a pod asks for to the standard spec that it gets."""

from collections.abc import Sequence

import msgspec

from app.errors import shown
from app.kube.quantity import MILLI
from app.pricing import annotations
from app.pricing.annotations import CPU_TYPE, GPU_TYPE, Annotated
from app.pricing.demand import Measure
from app.pricing.findings import Findings
from app.pricing.quantities import MEMORY, Amounts
from app.pricing.tariff import Row, Table, Tariff

_MAX_NAMES_SHOWN = 5


class Fitter(msgspec.Struct, gc=False):
    """The families that one pod may use, in its order of preference."""

    tariff: Tariff
    tables: Sequence[Table]
    extra_memory: int

    def computed(self, resource: str, measure: Measure) -> int:
        """The larger of the summed requests and the largest limit, as far as the catalog reads them."""
        limit = measure.largest_limit if self.tariff.catalog.sizing.use_limits else 0
        return max(measure.request, limit)

    def padded(self, computed: Amounts) -> Amounts:
        if self.extra_memory and any(computed.values()):
            return {**computed, MEMORY: computed[MEMORY] + self.extra_memory}
        return computed

    def fit(self, computed: Amounts) -> tuple[Table, Row] | None:
        wanted = self.padded(computed) if any(computed.values()) else self.tariff.default_size
        for table in self.tables:
            if row := table.match(wanted):
                return table, row
        return None


def fitter_for(tariff: Tariff, annotated: Annotated, has_gpus: bool, findings: Findings) -> Fitter:
    prefix = tariff.catalog.annotation_prefix
    kind, annotation = ("gpu", GPU_TYPE) if has_gpus else ("cpu", CPU_TYPE)
    if not has_gpus and annotated.preferences.get(GPU_TYPE):
        message = f"{prefix}{GPU_TYPE} has no effect, as the pod asks for no GPUs"
        findings.warn("gpu_type_unused", f"{annotations.PATH}.{prefix}{GPU_TYPE}", message)
    if names := annotated.preferences.get(annotation):
        tables = _preferred(tariff, kind, names, f"{annotations.PATH}.{prefix}{annotation}", findings)
    else:
        tables = list(tariff.tables[kind].values())[:1]
        if not tables:
            message = f"the catalog {tariff.catalog.name} does not price {kind.upper()} pods"
            asks = " (this one asks for nvidia.com/gpu)" if has_gpus else ""
            findings.refuse("containers", f"{message}{asks}; choose another catalog")
    # Annotations state the pod's whole size, so nothing is added to them.
    return Fitter(
        tariff, tables, 0 if annotated.amounts else tariff.catalog.sizing.extra_memory_bytes * MILLI
    )


def _preferred(tariff: Tariff, kind: str, names: list[str], path: str, findings: Findings) -> list[Table]:
    known = tariff.tables[kind]
    tables = [known[name] for name in dict.fromkeys(map(str.casefold, names)) if name in known]
    if unknown := [shown(name) for name in names if name.casefold() not in known][:_MAX_NAMES_SHOWN]:
        message = f"the catalog {tariff.catalog.name} has no {kind.upper()} type {' or '.join(unknown)}"
        if tables:
            findings.warn("unknown_type", path, f"{message}, so the next preference is used")
        else:
            choices = ", ".join(table.name for table in known.values())
            findings.refuse(
                path, f"{message}; " + (f"use one of {choices}" if known else "choose another catalog")
            )
    return tables
