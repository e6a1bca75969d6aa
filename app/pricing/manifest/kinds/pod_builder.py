"""Put together the pod that an operator would make: from a template, from loose fields, or from both."""

from collections.abc import Mapping
from typing import Any

import msgspec

from app.errors import join_path
from app.kube.lenient import LenientContainer, LenientMetadata, LenientPod, LenientPodSpec
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.kinds.rules import ContainerRule, PodRule, as_list
from app.pricing.manifest.kinds.scope import Scope
from app.pricing.manifest.misplaced import refuse_near_misses
from app.pricing.manifest.pod_sets import PodPaths, PodSet
from app.pricing.quantities import RESOURCES

TEMPLATE = msgspec.json.Decoder(LenientPod)
POD_SPEC = msgspec.json.Decoder(LenientPodSpec)
_METADATA = msgspec.json.Decoder(LenientMetadata)
_CONTAINERS = msgspec.json.Decoder(list[LenientContainer])
_RESOURCES = msgspec.json.Decoder(dict[str, Any])

# The fields of a pod's spec that operators offer in a resource without a template.
_LOOSE_FIELDS = ("containers", "init_containers", "runtime_class_name", "node_selector", "affinity")


class _Placed(msgspec.Struct):
    container: LenientContainer
    path: str  # of the mapping that holds its resources
    is_derived: bool = False


class PodBuilder:
    def __init__(self, reader: ObjectReader, rule: PodRule, scope: Scope, template: Field | None) -> None:
        self.reader, self.scope = reader, scope
        pod, self._paths = _start(rule, scope, template)
        self.spec, self.metadata = pod.spec or LenientPodSpec(), pod.metadata or LenientMetadata()
        self._placed = _listed(self.spec.containers or [], join_path(self._paths.spec, "containers"))
        self._is_gathered = template is None
        self._added_init: list[LenientContainer] = []

    @property
    def is_empty(self) -> bool:
        return not self._placed

    def inherit(self, spec: LenientPodSpec, annotations: Mapping[str, Any] | None) -> None:
        """Take what the pod does not state itself. Selectors and annotations are merged by key."""
        own = self.spec
        if isinstance(own.node_selector, dict) and isinstance(spec.node_selector, dict):
            own.node_selector = spec.node_selector | own.node_selector
        for name in ("node_selector", "affinity", "runtime_class_name", "resources"):
            setattr(own, name, getattr(own, name) or getattr(spec, name))
        self.metadata.annotations = {**(annotations or {}), **(self.metadata.annotations or {})} or None
        self._added_init += spec.init_containers or ()

    def add_listed(self, containers: Field) -> None:
        self._placed += _listed(containers.decode(_CONTAINERS), containers.path)
        self._is_gathered = True

    def add_derived(self, container: LenientContainer, path: str) -> None:
        """Add a container whose resources no single field holds. One of that name in the object wins."""
        self._place(_Placed(container, path, is_derived=True), None)

    def add_by_rule(self, rule: ContainerRule, holder: Field) -> None:
        container = LenientContainer(name=rule.name, resources=self._defaults(rule))
        if rule.init:
            self._added_init.append(container)
        elif rule.field is None:
            self.add_derived(container, holder.path)
        else:
            given = self._given(holder, rule.field)
            container.resources = merged(container.resources, given)
            is_derived = given is None or rule.field != "resources"
            self._place(_Placed(container, holder.path, is_derived), given, rule.overrides)

    def pod_set(self) -> PodSet | None:
        spec, paths = self.spec, self._paths
        if self._is_gathered:
            spec.containers = [each.container for each in self._placed]
            derived = tuple(index for index, each in enumerate(self._placed) if each.is_derived)
            paths = PodPaths(paths.metadata, paths.spec, tuple(each.path for each in self._placed), derived)
        if self._added_init and spec.containers:
            paths = msgspec.structs.replace(paths, first_added_init=len(spec.init_containers or ()))
            spec.init_containers = [*(spec.init_containers or ()), *self._added_init]
        related = self.scope.related
        is_borrowed = related and paths.spec.startswith(join_path(related.path, "spec"))
        pod = LenientPod(metadata=self.metadata, spec=spec)
        return self.reader.pod_set(pod, paths, related if is_borrowed else None)

    def _defaults(self, rule: ContainerRule) -> dict[str, Any]:
        resources: dict[str, Any] = rule.defaults
        for part, flags in rule.flags.items():
            given = {name: self.scope.manifest.flag(flag) for name, flag in flags.items()}
            amounts = resources.get(part, {}) | {name: value for name, value in given.items() if value}
            resources = resources | {part: {name: each for name, each in amounts.items() if each != "0"}}
        return resources

    def _given(self, holder: Field, field: str) -> dict[str, Any] | None:
        findings = self.reader.findings
        if not (given := holder.get(field)):
            refuse_near_misses(holder, field, findings)
        for key in ("requests", "limits"):
            if (misplaced := holder.get(key)) and any(name in RESOURCES for name in misplaced.children()):
                findings.refuse(misplaced.path, f"{key} is not read here; indent it under {field}")
        return given.decode(_RESOURCES) if given else None

    def _place(self, made: _Placed, given: dict[str, Any] | None, overrides: bool = False) -> None:
        """The operator takes a listed container of the same name as a patch to its own."""
        self._is_gathered = True
        for patch in self._placed:
            is_itself = patch.path == made.path and not patch.is_derived and made.path.endswith("]")
            if is_itself or patch.container.name == made.container.name:
                break
        else:
            self._placed.append(made)
            return
        if not patch.container.resources:
            patch.path, patch.is_derived = made.path, made.is_derived
        elif given is not None and patch.path != made.path:
            patch.is_derived = True
        layers = made.container.resources, patch.container.resources
        patch.container.resources = merged(*(layers[::-1] if overrides else layers))


def merged(under: dict[str, Any] | None, over: dict[str, Any] | None) -> dict[str, Any]:
    """Merge two containers' resources, amount by amount."""
    under, over = under or {}, over or {}
    both = {key: under[key] | over[key] for key in over if type(under.get(key)) is type(over[key]) is dict}
    return under | {key: value for key, value in over.items() if value is not None} | both


def _start(rule: PodRule, scope: Scope, template: Field | None) -> tuple[LenientPod, PodPaths]:
    if template:
        return template.decode(TEMPLATE), PodPaths(f"{template.path}.metadata", f"{template.path}.spec")
    fields, metadata = scope.find(rule.pod_spec), scope.find(rule.pod_metadata)
    loose = [each.decode(POD_SPEC) for each in map(scope.find, as_list(rule.pod_spec)) if each]
    given = {
        name: getattr(each, name) for each in loose[::-1] for name in _LOOSE_FIELDS if getattr(each, name)
    }
    pod = LenientPod(metadata=metadata.decode(_METADATA) if metadata else None, spec=LenientPodSpec(**given))
    nearest = (fields or scope.entry or scope.root or scope.object).path
    if metadata or not rule.pod_metadata:
        return pod, PodPaths(metadata.path if metadata else nearest, nearest)
    key, parent = scope.place(rule.pod_metadata)  # where the metadata would stand
    return pod, PodPaths(join_path(parent, key), nearest)


def _listed(containers: list[LenientContainer], path: str) -> list[_Placed]:
    return [_Placed(each, f"{path}[{index}]") for index, each in enumerate(containers)]
