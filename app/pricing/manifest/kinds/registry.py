"""Choose how an object is read, by its API group and kind."""

from collections.abc import Callable

from app.errors import shown
from app.pricing.manifest.fields import Keys
from app.pricing.manifest.kinds import built_in
from app.pricing.manifest.kinds.object_reader import ObjectReader, UnpricedError
from app.pricing.manifest.kinds.operators import read_by_rule
from app.pricing.manifest.kinds.rules import KindRule, load_rules
from app.pricing.manifest.kinds.scope import ObjectIndex
from app.pricing.manifest.objects import BUILT_IN
from app.pricing.manifest.pod_sets import PodSet

BUILT_IN_KINDS: dict[str, Callable[[ObjectReader], list[PodSet]]] = {
    "Pod": built_in.read_pod,
    "Deployment": built_in.read_replicated,
    "StatefulSet": built_in.read_replicated,
    "ReplicaSet": built_in.read_replicated,
    "ReplicationController": built_in.read_replicated,
    "DeploymentConfig": built_in.read_replicated,
    "DaemonSet": built_in.read_daemon_set,
    "Job": built_in.read_job,
    "CronJob": built_in.read_cron_job,
}
RENDER_FIRST = "the parts of a kustomization are not what runs; render it first, with kubectl kustomize"

_CONTAINERS = Keys("containers").pattern
_KUSTOMIZE_FIELDS = ("resources", "bases", "components", "patches", "patchesStrategicMerge")
_BY_LOWER_CASE = {
    kind.lower(): kind for kind in (*BUILT_IN_KINDS, "HorizontalPodAutoscaler", "LimitRange", "RuntimeClass")
}


def rule_for(reader: ObjectReader, rules_path: str) -> KindRule | None:
    """`rules_path` names rules beyond the bundled ones."""
    if _is_built_in(reader) or not reader.kind:
        return None
    rules = load_rules(rules_path)
    return rules.get((reader.group, reader.kind)) or rules.get((reader.group, "*"))


def read_pod_sets(reader: ObjectReader, rule: KindRule | None, manifest: ObjectIndex) -> list[PodSet]:
    """Raises UnpricedError for an object whose pods cannot be told."""
    kind = reader.kind
    if _is_built_in(reader):
        return BUILT_IN_KINDS[kind](reader)
    if not kind:
        reader.check_size()
    if _is_kustomization(reader):
        reader.findings.refuse(reader.object.path, RENDER_FIRST)
    elif not kind:
        return _read_without_kind(reader)
    elif rule:
        return [] if rule.is_only_listed else read_by_rule(reader, rule, manifest)
    elif reader.group == BUILT_IN and (meant := _BY_LOWER_CASE.get(kind.lower(), kind)) != kind:
        reader.findings.refuse(reader.at("kind"), f"{shown(kind)} is not a kind; write {meant}")
    else:
        return _read_unknown(reader)
    return []


def _is_built_in(reader: ObjectReader) -> bool:
    return reader.group == BUILT_IN and reader.kind in BUILT_IN_KINDS


def _read_unknown(reader: ObjectReader) -> list[PodSet]:
    """Price the pods that stand where a built-in kind has them. The other fields may mean anything."""
    field = reader.object
    has_containers = not reader.is_oversized and _CONTAINERS.search(field.json)
    has_template = has_containers and field.get("spec.template.spec.containers")
    reader.price_in_part("unknown_kind", "No rule knows this kind, so only its pod template is priced")
    # Projects such as OpenKruise extend the built-in kinds under groups of their own.
    if reader.kind in BUILT_IN_KINDS and (
        has_template or (has_containers and field.get("spec.jobTemplate.spec.template"))
    ):
        return BUILT_IN_KINDS[reader.kind](reader)
    if has_template:
        return built_in.read_unknown(reader)
    where = f" of {shown(reader.group)}" if reader.group else ""
    remedy = "if it runs none, list it in PODPLAN_KIND_RULES"
    raise UnpricedError("unknown_kind", f"No rule says whether this kind{where} runs pods; {remedy}")


def _is_kustomization(reader: ObjectReader) -> bool:
    if reader.kind:
        is_plain = reader.group == BUILT_IN and reader.kind == "Kustomization"
        return is_plain or reader.group == "kustomize.config.k8s.io"
    return any((field := reader.object.get(name)) and field.is_list for name in _KUSTOMIZE_FIELDS)


def _read_without_kind(reader: ObjectReader) -> list[PodSet]:
    if reader.object.get("containers"):
        reader.kind = "PodSpec"
        return built_in.read_pod_spec(reader)
    if reader.object.get("spec.containers"):
        reader.kind = "Pod"
        return built_in.read_pod(reader)
    remedy = "name one such as Deployment or, if this is an envelope, put the objects under manifest"
    reader.findings.refuse(reader.at("kind"), f"the kind is missing; {remedy}")
    return []
