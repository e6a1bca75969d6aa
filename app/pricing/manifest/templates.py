"""The pods of a manifest as whole templates, for callers that schedule them instead of pricing them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from app.intake.objects import RawObject
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.manifest.reader import ReadOptions, read_manifest
from app.pricing.reply import Unpriced
from app.settings import Limits

# What an operator copies to its pods from a resource that has no template.
_LOOSE_FIELDS = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName")


class PodTemplate(msgspec.Struct, gc=False):
    kind: str
    namespace: str
    name: str
    role: str | None
    replicas: int  # pods; a DaemonSet has one for each node instead
    path: str
    template: dict[str, Any]  # with the manifest's RuntimeClasses applied


class ManifestTemplates(msgspec.Struct, gc=False):
    templates: list[PodTemplate]
    unpriced: Sequence[Unpriced]


def read_templates(objects: Sequence[RawObject], limits: Limits, rules_path: str = "") -> ManifestTemplates:
    manifest = read_manifest(objects, limits, (), ReadOptions(rules_path))
    manifest.findings.raise_faults()
    return ManifestTemplates([_template(pods) for pods in manifest.pod_sets], manifest.unpriced)


def _template(pods: PodSet) -> PodTemplate:
    read = pods.shape.spec
    spec, metadata = _mapping(pods, pods.paths.spec), _mapping(pods, pods.paths.metadata)
    whole = {name: spec.get(name) or [] for name in ("containers", "initContainers")}
    if pods.paths.containers and not pods.paths.spec.endswith("emplate.spec"):
        spec = {name: spec[name] for name in _LOOSE_FIELDS if name in spec}
    for name, containers in (("containers", read.containers), ("initContainers", read.init_containers)):
        spec[name] = [
            (whole[name][index] if index < len(whole[name]) else {"name": each.name})
            | {"resources": each.resources or {}}
            for index, each in enumerate(containers or ())
        ]
    if read.node_selector:  # an operator may gather it from several places
        spec["nodeSelector"] = read.node_selector
    if read.overhead:
        spec["overhead"] = read.overhead
    template = {
        "metadata": {key: metadata[key] for key in ("labels", "annotations") if key in metadata},
        "spec": spec,
    }
    return PodTemplate(pods.kind, pods.namespace, pods.name, pods.role, pods.running, pods.path, template)


def _mapping(pods: PodSet, path: str) -> dict[str, Any]:
    field = pods.origin.get(path.removeprefix(pods.origin.path))
    return dict(field.decode()) if field and field.is_mapping else {}
