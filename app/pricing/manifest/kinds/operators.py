"""Read an operator's resource by its rule."""

import msgspec

from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds import kserve, spark, unread
from app.pricing.manifest.kinds.built_in import apply_job_spec, check_template
from app.pricing.manifest.kinds.object_reader import ObjectReader, UnpricedError
from app.pricing.manifest.kinds.pod_builder import PodBuilder
from app.pricing.manifest.kinds.rules import KindRule, Number, PodRule, as_list
from app.pricing.manifest.kinds.scope import ObjectIndex, Scope
from app.pricing.manifest.misplaced import refuse_near_misses
from app.pricing.manifest.objects import LONGEST_NAME, ControllerSpec, Count
from app.pricing.manifest.pod_sets import Batch, PodSet

_JOB_SPEC = msgspec.json.Decoder(ControllerSpec)
_COUNT = msgspec.json.Decoder(Count)
_NO_LIMIT = 2**31 - 1


def read_by_rule(reader: ObjectReader, rule: KindRule, manifest: ObjectIndex) -> list[PodSet]:
    reader.check_size()
    related = manifest.related(reader, rule.related) if rule.related else None
    scope = Scope(manifest, reader.object, related, reader.object)
    reader.has_claims = scope.holds(rule.claims)
    reader.has_load_balancers = scope.holds(rule.load_balancers)
    for case in (each for each in rule.unpriced if scope.holds(each.when) and not scope.holds(each.unless)):
        if not case.partly:
            raise UnpricedError(case.code, case.reason)
        reader.price_in_part(case.code, case.reason)
    if rule.fields is not None:
        unread.check_fields(reader, reader.object.get("spec"), rule.fields)
    return _pod_sets(reader, rule, scope) if rule.pods else []


def _pod_sets(reader: ObjectReader, rule: KindRule, scope: Scope) -> list[PodSet]:
    entries = [(each, entry) for each in rule.pods for entry in scope.entries(each)]
    if not entries:
        raise UnpricedError("not_modelled", "Its pods are not where this kind usually has them")
    reader.check_count(len(entries), "pod templates")
    deadline = scope.find(rule.deadline)
    seconds = reader.deadline(deadline.scalar, deadline.path) if deadline else None
    found = []
    for each, entry in entries:
        if entry.holds(each.when):
            found.append(pods := _pod_set(reader, each, entry))
            if pods and (scope.holds(rule.runs_once) or entry.holds(each.runs_once)):
                pods.batch = Batch(None, seconds, _seconds(reader, entry, each.lingers))
    for pods in filter(None, found):
        pods.suspended |= scope.holds(rule.suspended)
        pods.finished = scope.holds(rule.finished)
        if scope.related and rule.related and scope.holds(rule.related.replaced):
            pods.replaces = scope.related.path
    if not reader.metadata.uid:  # the API server has dropped any misplaced field
        unread.check_levels(reader, rule, scope, entries)
    if all(found):
        if not scope.related:
            unread.check_templates(reader, entries)
        unread.check_resources(reader, rule, entries, list(filter(None, found)))
    return [pods for pods in found if pods and pods.pods_per_replica]


def _pod_set(reader: ObjectReader, rule: PodRule, scope: Scope) -> PodSet | None:
    if rule.fields is not None:
        unread.check_fields(reader, scope.entry or scope.root, rule.fields)
    template = scope.find(rule.template_paths)
    if not (pods := _build(reader, rule, scope, template)):
        return None
    check_template(reader, pods, template, dict(map(scope.place, reversed(rule.count_paths))))
    pods.takes_annotations = bool(template) or rule.pod_metadata is not None
    named = scope.find(rule.role_from)
    role = (named and named.scalar) or scope.key or rule.role
    pods.role = role and str(role)[:LONGEST_NAME]
    pods.added_containers = rule.adds or pods.added_containers
    pods.pods_per_replica = max((_number(reader, scope, rule.times) or 0) - rule.times_less, 0)
    if job := scope.find(rule.job):
        apply_job_spec(reader, pods, job.decode(_JOB_SPEC), job.path)
        pods.pods_per_replica *= pods.replicas
    pods.suspended |= scope.holds(rule.suspended)
    _count_replicas(reader, rule, scope, pods)
    if pods.batch and pods.batch.completions:
        pods.batch = Batch(pods.batch.completions * pods.replicas, pods.batch.deadline_seconds)
    reader.count(pods.replicas * pods.pods_per_replica, pods.path)  # the limit holds for the product too
    return pods


def _build(reader: ObjectReader, rule: PodRule, scope: Scope, template: Field | None) -> PodSet | None:
    pod = PodBuilder(reader, rule, scope, template)
    if rule.spark:
        spark.add_container(pod, rule.spark)
    added = []
    for each in kserve.with_runtime(pod, rule.containers) if rule.kserve else rule.containers:
        # A sidecar of the operator's must not hide that the pod's own containers were not found.
        if (holder := scope.find(each.at)) and scope.holds(each.when) and (each.field or not pod.is_empty):
            pod.add_by_rule(each, holder)
            added += [each.name] * (each.field is None and not each.init)
    if sidecars := scope.find(rule.sidecars):
        pod.add_listed(sidecars)
    if rule.containers and pod.is_empty and not template:
        reason = f"The containers of its {rule.role or 'pods'} are of an unknown sort"
        raise UnpricedError("not_modelled", reason)
    if pods := pod.pod_set():
        if rule.kserve:
            kserve.finish(pods)
        if rule.spark:
            pods.steps += ("Memory: the request is Spark's heap together with its overhead",)
        if added:
            pods.steps += (f"Containers: the size includes {', '.join(added)[:300]}, from its operator",)
    return pods


def _seconds(reader: ObjectReader, scope: Scope, number: Number) -> int:
    for each in as_list(number):
        if isinstance(each, int):
            return each
        if field := scope.find(each):
            seconds = reader.deadline(field.scalar, field.path)
            return reader.limits.max_period_seconds if seconds is None else seconds
    return 0


def _count_replicas(reader: ObjectReader, rule: PodRule, scope: Scope, pods: PodSet) -> None:
    pods.is_scalable, pods.autoscaler_sets = rule.replicas is not None, rule.autoscaler_sets
    replicas = _number(reader, scope, 1 if rule.replicas is None else rule.replicas)
    for number in (rule.replicas, rule.times):
        _refuse_misspelt(reader, number, scope)
    least = _number(reader, scope, rule.min_replicas) or 0
    most = _number(reader, scope, rule.max_replicas)
    is_autoscaled = scope.holds(rule.autoscaled)
    replicas = max(1 if replicas is None else replicas, least, _number(reader, scope, rule.at_least) or 0)
    # Knative and KServe write "no limit" as 0, and they have no field of their own for the replicas.
    if most is not None and (most or not isinstance(rule.replicas, int)):
        pods.replicas = min(replicas, max(most, least))
    else:
        pods.replicas, most = replicas, None
    if is_autoscaled:
        pods.scale = least, pods.replicas if most is None else max(most, least)
    if is_autoscaled and most is None:
        message = f"{pods.subject} scales without an upper limit, so the high total counts only its start"
        reader.findings.warn("autoscaler_unbounded", pods.path, message)


def _refuse_misspelt(reader: ObjectReader, number: Number | None, scope: Scope) -> None:
    path = number[0] if isinstance(number, list) and number else number
    if isinstance(path, str) and not scope.find(path):
        parent, dot, name = path.rpartition(".")
        refuse_near_misses(scope.find(parent or dot), name, reader.findings)


def _number(reader: ObjectReader, scope: Scope, number: Number) -> int | None:
    for each in as_list(number):
        if isinstance(each, int):
            return each
        if (field := scope.find(each)) and (value := field.decode(_COUNT)) != _NO_LIMIT:
            # Annotations and Spark's settings hold their numbers as text.
            is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 10
            return reader.count(int(value) if is_digits else value, field.path)
    return None
