"""Which of the catalog's families a pod prefers."""

from app.errors import shown
from app.pricing.findings import Findings
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.sizing.annotations import GPU_TYPE, SizingAnnotations
from app.pricing.tariff import Tariff

_MAX_NAMES_SHOWN = 5


def preferred_families(
    tariff: Tariff, kind: str, annotated: SizingAnnotations, findings: Findings
) -> tuple[str, ...]:
    catalog, known = tariff.catalog, tariff.tables[kind]
    prefix, label = catalog.annotation_prefix, kind.upper()
    if kind == "cpu" and annotated.preferences.get(GPU_TYPE):
        message = f"{prefix}{GPU_TYPE} has no effect, as the pod asks for no GPUs"
        findings.warn("gpu_type_unused", f"{ANNOTATIONS}.{prefix}{GPU_TYPE}", message)
    names = annotated.preferences.get(f"{kind}-type", [])
    if not (names or known):
        asks = " (this one asks for nvidia.com/gpu)" if kind == "gpu" else ""
        message = f"the catalog {catalog.name} does not price {label} pods{asks}; choose another catalog"
        findings.refuse("containers", message)
    if unknown := [shown(name) for name in names if name.casefold() not in known]:
        path = f"{ANNOTATIONS}.{prefix}{kind}-type"
        message = f"the catalog {catalog.name} has no {label} type {' or '.join(unknown[:_MAX_NAMES_SHOWN])}"
        choices = ", ".join(table.name for table in known.values())
        if len(unknown) < len(names):
            findings.warn("unknown_type", path, f"{message}, so the next preference is used")
        else:
            remedy = f"use one of {choices}" if known else "choose another catalog"
            findings.refuse(path, f"{message}; {remedy}")
    return tuple(names)
