"""Check what an operator's resource holds in places where its rule does not look."""

from collections.abc import Sequence
from types import UnionType

from app.errors import join_path
from app.pricing.manifest.fields import Field, Keys
from app.pricing.manifest.kinds.object_reader import ObjectReader, UnpricedError
from app.pricing.manifest.kinds.rules import FieldNames, KindRule, PodRule, as_list
from app.pricing.manifest.kinds.scope import Scope
from app.pricing.manifest.misplaced import (
    holds_priced_resources,
    is_within,
    is_wrong_level,
    refuse_indentation,
    refuse_wrong_levels,
)
from app.pricing.manifest.pod_sets import PodSet

Entries = Sequence[tuple[PodRule, Scope]]

_CONTAINERS = Keys("containers")
_RESOURCES = Keys("resources")
_MOST_NAMED = 5  # so that a message stays short
_NOT_SPEC = ("metadata", "status")


def check_fields(reader: ObjectReader, mapping: Field | None, names: FieldNames) -> None:
    """A field that the rule does not list may change the pods in any way."""
    known = {name for each in names for name in as_list(each)}
    if mapping and (unknown := [field for key, field in mapping.children().items() if key not in known]):
        fields = ", ".join(_from_top(reader, each.path) for each in unknown[:_MOST_NAMED])
        reader.price_in_part("not_modelled", f"Its rule does not cover {fields}, which may change its pods")


def _from_top(reader: ObjectReader, path: str) -> str:
    return path.removeprefix(reader.object.path).lstrip(".")[:200]


def check_levels(reader: ObjectReader, kind: KindRule, top: Scope, entries: Entries) -> None:
    """On the wrong level, a count would be priced at its default, and a set of pods not at all."""
    _check_paths(reader, [(scope, path) for rule, scope in entries for path in rule.count_paths], float)
    _check_paths(reader, [(top, path) for rule in kind.pods for path in rule.section_paths], dict | list)


def _check_paths(reader: ObjectReader, paths: list[tuple[Scope, str]], types: type | UnionType) -> None:
    read = {field.path for scope, path in paths if (field := scope.find(path))}
    missing = [scope.place(path) for scope, path in paths if not scope.find(path)]
    refuse_wrong_levels(reader.object, missing, types, reader.findings, read)


def check_templates(reader: ObjectReader, entries: Entries) -> None:
    """Raises UnpricedError for a pod template that no set of pods accounts for."""
    known = [place.path for rule, scope in entries if (place := _place_of_containers(rule, scope))]
    for entry in reader.object.search(_CONTAINERS, skip=_NOT_SPEC):
        if isinstance(entry.value, list) and not any(is_within(entry.path, each) for each in known):
            where = _from_top(reader, entry.path)
            reason = f"This kind has no pods at {where}; check the spelling and the indentation"
            raise UnpricedError("not_modelled", reason)


def _place_of_containers(rule: PodRule, scope: Scope) -> Field | None:
    if not rule.template_paths:
        return scope.root
    return scope.find(rule.template_paths) if not rule.each or scope.holds(rule.when) else None


def check_resources(reader: ObjectReader, kind: KindRule, entries: Entries, found: Sequence[PodSet]) -> None:
    """Resources that were not read are wrongly indented, or are for containers that the rule lacks."""
    listed = ("containers[", "initContainers[")
    starts = tuple(join_path(pods.paths.spec, name) for pods in found for name in listed)
    parents = {path for pods in found for path in pods.paths.containers or [pods.paths.spec]}
    # A Kafka with node pools has no brokers of its own, but the pools take its resources.
    roots = [(scope.root.path, scope.holds(rule.when)) for rule, scope in entries if scope.root]
    parents |= {path for path, _ in roots} - {path for path, has_pods in roots if has_pods}
    # Spark's own container takes what the template gives it.
    starts += tuple(reader.at(f"spec.{rule.spark}.template") for rule, _ in entries if rule.spark)
    for entry in reader.object.search(_RESOURCES, skip=_NOT_SPEC):
        parent = entry.parent_path
        if parent in parents or parent.startswith(starts) or not holds_priced_resources(entry.value):
            continue
        homes = (_home_of_resources(parent, rule, scope) for rule, scope in entries if scope.holds(rule.when))
        if parent.rpartition(".")[2] not in kind.other_containers and (home := next(filter(None, homes), "")):
            refuse_indentation(entry, home, reader.findings)
        else:
            message = f"{reader.subject}: these resources are not in the total; check their indentation"
            reader.findings.warn("unread_resources", entry.path, message)


def _home_of_resources(parent: str, rule: PodRule, scope: Scope) -> str | None:
    """Return where the resources under `parent` belong, if they seem meant for this set of pods."""
    if template := scope.find(rule.template_paths):
        return f"a container in {template.path}.spec.containers" if is_within(template.path, parent) else None
    for container in rule.containers:
        holder = scope.find(container.at)
        if not (holder and container.field) or holder.get(container.field):
            continue
        if is_wrong_level(parent, holder.path):
            return holder.path
    return None
