"""The names that a service's own catalogs and rules make it read. A client withholds other values."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated

import msgspec
from msgspec import Meta

from app.catalogs.files import sample, sample_names
from app.catalogs.model import Catalog
from app.pricing.manifest.kinds.rules import KindRule, load_rules
from app.pricing.manifest.priced_fields import mapped_annotations

_STEP = re.compile(r"\[([^\]]+)\]|([^.\[/]+)")
_ITEM_TEST = re.compile(r"(\w+)=[^*]")  # as in containers[name=app]
# The parts of a rule that hold no path, or only the path of a mapping on the way to the values.
_NO_VALUES = (
    *("group", "kinds", "kind", "reason", "code", "adds", "role", "name", "defaults", "other_containers"),
    *("root", "each", "at", "template", "pod_spec", "pod_metadata"),
    *("checked", "fields", "flags", "autoscaler_sets"),
)


class NamesRead(msgspec.Struct):
    annotations: Annotated[list[str], Meta(description="Those that its catalogs name.")]
    fields: Annotated[list[str], Meta(description="The keys that its rules read in operators' resources.")]
    flags: Annotated[list[str], Meta(description="The operators' flags that its rules read.")] = []


def names_read(catalogs: Iterable[Catalog], rules: Collection[KindRule]) -> NamesRead:
    annotations = {name for catalog in catalogs for name in mapped_annotations(catalog)}
    paths = [path for rule in rules for path in _paths(rule)]
    fields = {"".join(steps[-1]) for path in paths if (steps := _STEP.findall(path))}
    fields |= {key for path in paths for key in _ITEM_TEST.findall(path)}
    containers = (each for rule in rules for pods in rule.pods for each in pods.containers)
    flags = {flag for each in containers for part in each.flags.values() for flag in part.values()}
    return NamesRead(sorted(annotations), sorted(fields), sorted(flags))


def bundled_names() -> NamesRead:
    return names_read(map(sample, sample_names()), load_rules().values())


def _paths(part: object) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict):  # a condition; to tell whether a field is set takes no value
        yield from (path for path, wanted in part.items() if not isinstance(wanted, bool) or "=" in path)
    elif isinstance(part, list):
        yield from (path for each in part for path in _paths(each))
    elif isinstance(part, msgspec.Struct):
        yield from _paths([getattr(part, name) for name in part.__struct_fields__ if name not in _NO_VALUES])
