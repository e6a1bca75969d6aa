"""The annotations that size a pod or choose its family."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import msgspec

from app.errors import shown
from app.pricing.findings import Findings
from app.pricing.manifest.objects import ANNOTATIONS, SIZING_ANNOTATIONS
from app.pricing.quantities import CPU, GPU, MEMORY, ResourceList, read_quantity
from app.settings import Limits

GPU_TYPE = "gpu-type"
_SIZES = {"cpu": CPU, "memory": MEMORY, "mem": MEMORY, "gpu-count": GPU}
_MEANT = {"gpu": "gpu-count", "gpus": "gpu-count", "cpu-count": "cpu", "cores": "cpu", "ram": "memory"}


class SizingAnnotations(msgspec.Struct, gc=False):
    amounts: ResourceList = {}
    keys: dict[str, list[str]] = {}  # the annotations that gave each amount
    preferences: dict[str, list[str]] = {}  # by "cpu-type" and "gpu-type"

    def path(self, resource: str) -> str:
        return ".".join([ANNOTATIONS, *self.keys.get(resource, [])[:1]])


def is_sizing_annotation(key: str) -> bool:
    """Under any catalog's prefix."""
    return key.partition("/")[2] in SIZING_ANNOTATIONS


def read_annotations(
    given: Mapping[str, Any], prefix: str, limits: Limits, findings: Findings
) -> SizingAnnotations:
    """Those under another prefix are for another catalog, and get a warning."""
    annotated = SizingAnnotations()
    for key, value in given.items():
        name, path = key.removeprefix(prefix), f"{ANNOTATIONS}.{key}"
        if not key.startswith(prefix):
            if is_sizing_annotation(key) and (own := prefix + key.partition("/")[2]) not in given:
                message = f"the annotation {shown(key)} is for another catalog; choose that, or write {own}"
                findings.warn("foreign_annotation", path, message)
        elif name in _SIZES:
            resource = _SIZES[name]
            milli = read_quantity(resource, "" if value is None else value, path, limits, findings)
            if milli is not None and annotated.amounts.setdefault(resource, milli) != milli:
                findings.refuse(path, f"{prefix}memory and {prefix}mem differ; keep one")
            annotated.keys.setdefault(resource, []).append(key)
        elif name in SIZING_ANNOTATIONS:
            if isinstance(value, dict | list):
                findings.refuse(path, "write the types as text, separated by commas")
            elif value is not None:
                annotated.preferences[name] = list(filter(None, map(str.strip, str(value).split(","))))
        elif meant := _nearest(name.lower()[:40]):
            message = f"the annotation {shown(key)} is not read; did you mean {prefix}{meant}?"
            findings.warn("unknown_annotation", path, message)
    return annotated


def _nearest(name: str) -> str | None:
    """Providers keep other annotations under the same prefix, so only a near miss gets a warning."""
    return _MEANT.get(name) or next(iter(get_close_matches(name, SIZING_ANNOTATIONS, n=1, cutoff=0.8)), None)
