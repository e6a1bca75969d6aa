"""The family and the rate plan that a pod asks for, by its annotations or its node selector."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from app.catalogs.model import Catalog, Selector
from app.errors import shown
from app.pricing.findings import Findings
from app.pricing.manifest.node_selection import required_labels, selected_labels
from app.pricing.manifest.objects import ANNOTATIONS
from app.pricing.manifest.pod_sets import PodShape
from app.pricing.sizing.annotations import GPU_TYPE, SizingAnnotations
from app.pricing.tariff import PodSize, Tariff

# The names under which clouds offer a choice that has a price of its own.
_HARDWARE = re.compile(
    r"accelerator|gpu|(?:^|/)(?:arch|os)$|instance-?(?:type|family)|machine-family|compute-class", re.I
)
_CAPACITY = re.compile(
    r"spot(?![a-z])|preemptible|capacity-?type|lifecycle|scalesetpriority|provisioning", re.I
)
_SPOT_ANNOTATION = re.compile(r"/[\w-]*\bspot\b[\w-]*$")
_USUAL = frozenset(
    {
        "amd64",
        "linux",
        "x86_64",
        "false",
        "on-demand",
        "on_demand",
        "ondemand",
        "regular",
        "standard",
        "normal",
    }
)
_ANY_MODEL = frozenset({"true", "yes", "on", "enabled", "present", "nvidia", "gpu", ""})
_MAX_NAMES_SHOWN = 5
_LONGEST_KEY = 320  # covers a prefix of 253 characters, a slash and a name of 63


class _Choice(NamedTuple):
    """The pod accepts any of the values."""

    is_annotation: bool
    key: str
    values: list[str]
    path: str

    def __str__(self) -> str:
        what = "annotation" if self.is_annotation else "node label"
        return f"the {what} {shown(self.key + '=' + ','.join(self.values), 120)}"


def preferred_families(
    size: PodSize, tariff: Tariff, annotated: SizingAnnotations, findings: Findings
) -> tuple[str, ...]:
    catalog, kind, known = tariff.catalog, size.kind, tariff.offered(size)
    prefix, label = catalog.annotation_prefix, kind.upper()
    if kind == "cpu" and annotated.preferences.get(GPU_TYPE):
        message = f"{prefix}{GPU_TYPE} has no effect, as the pod asks for no GPUs"
        findings.warn("gpu_type_unused", f"{ANNOTATIONS}.{prefix}{GPU_TYPE}", message)
    names = annotated.preferences.get(f"{kind}-type", [])
    if not (names or known):
        message = f"the catalog {catalog.name} does not price {label} pods; choose another catalog"
        findings.refuse_as_unpriced("containers", message)
    if unknown := [shown(name) for name in names if name.casefold() not in known]:
        path = f"{ANNOTATIONS}.{prefix}{kind}-type"
        message = f"the catalog {catalog.name} has no {label} type {' or '.join(unknown[:_MAX_NAMES_SHOWN])}"
        if len(known) < len(tariff.tables[kind]):
            message += f" with {size.accelerator}"
        choices = ", ".join(table.name for table in known.values())
        if len(unknown) < len(names):
            findings.warn("unknown_type", path, f"{message}, so the next preference is used")
        else:
            remedy = f"use one of {choices}" if known else "choose another catalog"
            findings.refuse(path, f"{message}; {remedy}")
    return tuple(names)


def selects_nodes(annotation: str, catalog: Catalog) -> bool:
    return any(each.annotation == annotation for each in catalog.selectors) or bool(
        _SPOT_ANNOTATION.search(annotation[:_LONGEST_KEY])
    )


def apply_selectors(
    size: PodSize, shape: PodShape, tariff: Tariff, findings: Findings
) -> tuple[PodSize, list[str]]:
    """Return the size with the family and the plan that are asked for, and the steps that say so."""
    steps: list[str] = []
    if not (shape.annotations or shape.spec.node_selector or shape.spec.affinity):
        return size, steps
    for choice in _choices(shape, tariff.catalog, findings):
        selectors = _selectors_by_value(choice, tariff.catalog)
        mapped = [selectors.get(value.casefold()) for value in choice.values]
        families = tuple(each.family for each in mapped if each and each.family)
        fitting = [name for name in families if name.casefold() in tariff.offered(size)]
        plans = {each.plan if each else None for each in mapped}
        if len(fitting) == len(mapped) and not size.families:
            size = replace(size, families=families)
            steps.append(f"Type: {choice} selects {' or '.join(families)}")
        if len(plans) == 1 and (plan := plans.pop()):
            size = replace(size, plan=plan)
            steps.append(f"Plan: {choice} selects {plan}")
        if not all(mapped) and _may_change_price(choice, bool(selectors)):
            message = f"{choice} may change its price, but the catalog does not map it to a type or a plan"
            findings.warn("unmapped_selector", choice.path, message)
        elif len(fitting) < len(families) and all(mapped):
            message = f"{choice} selects {families[0]}, which is not a {size.kind.upper()} type"
            message += (
                f" with {size.accelerator}" if len(tariff.accelerators) > 1 and size.accelerator else ""
            )
            findings.warn("unmapped_selector", choice.path, f"{message}, so it is not applied")
    return size, steps


def _choices(shape: PodShape, catalog: Catalog, findings: Findings) -> Iterator[_Choice]:
    for key, value in (shape.annotations or {}).items():
        if selects_nodes(key, catalog):
            yield _Choice(True, key, [_text(value)], f"{ANNOTATIONS}.{key}")
    for key, value in selected_labels(shape.spec, findings).items():
        yield _Choice(False, key, [_text(value)], f"nodeSelector.{key}")
    for key, values in required_labels(shape.spec, findings).items():
        yield _Choice(False, key, list(dict.fromkeys(map(_text, values))), "affinity.nodeAffinity")


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _selectors_by_value(choice: _Choice, catalog: Catalog) -> dict[str, Selector]:
    found: dict[str, Selector] = {}
    for each in catalog.selectors:
        if choice.key == (each.annotation if choice.is_annotation else each.node_selector):
            found.setdefault(each.value.casefold(), each)
    return found


def _may_change_price(choice: _Choice, maps_other_values: bool) -> bool:
    values, key = {value.casefold() for value in choice.values}, choice.key[:_LONGEST_KEY]
    if values & _USUAL:
        return False
    if choice.is_annotation or maps_other_values or _CAPACITY.search(key):
        return True
    return bool(_HARDWARE.search(key)) and not values <= _ANY_MODEL
