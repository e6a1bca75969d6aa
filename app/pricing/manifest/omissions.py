"""Warn of what a manifest shows to cost money, but its sets of pods do not hold."""

import re
from collections import Counter
from collections.abc import Sequence

from app.errors import shown
from app.kube.lenient import LenientContainer
from app.pricing.findings import Findings
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.objects import BUILT_IN
from app.pricing.manifest.pod_sets import Owned, PodSet

_CLAIM_TEMPLATE = re.compile(rb'"volumeClaimTemplates?"\s*:[\s\[]*\{')


def warn_of_other_costs(
    objects: Sequence[ObjectReader], billed: Sequence[PodSet], findings: Findings
) -> None:
    """A catalog prices only pods, but volumes and load balancers are on a cloud's bill too."""
    templated = {pods.path for pods in billed if _CLAIM_TEMPLATE.search(pods.origin.json)}
    if claims := [each for each in objects if each.has_claims or each.object.path in templated]:
        _warn_once("storage_not_priced", "PersistentVolumeClaims", claims, findings)
    if balancers := [each for each in objects if each.has_load_balancers]:
        _warn_once("load_balancer_not_priced", "Services of type LoadBalancer", balancers, findings)


def _warn_once(code: str, what: str, found: list[ObjectReader], findings: Findings) -> None:
    others = f" and {len(found) - 1} more" if found[1:] else ""
    message = f"{what} cost money too, and are not in the total: see {found[0].subject}{others}"
    findings.warn(code, found[0].object.path, message)


def warn_of_extra_pods(owned: Owned, findings: Findings) -> None:
    """An operator may run more pods than its resource states, as when it scales by itself."""
    made = [(pods, owner) for pods, owner in owned if owner[0].group != BUILT_IN and not owner[0].per_node]
    owners = {owner[0].path: owner for _, owner in made}
    # A Deployment, its ReplicaSets and its Pods are the same pods, so each kind is counted apart.
    by_kind: dict[str, Counter[str]] = {path: Counter() for path in owners}
    for pods, owner in made:
        by_kind[owner[0].path][pods.kind] += pods.running
    for path, owner in owners.items():
        if (live := max(by_kind[path].values())) > (priced := sum(each.running for each in owner)):
            message = f"{owner[0].object_name} is priced for {priced} pods, but {live} are running"
            findings.warn("more_pods_running", path, message)


def warn_of_injected_containers(owned: Owned, findings: Findings) -> None:
    """A webhook, such as a mesh's, adds containers that no template shows. One warning names the first."""
    warned = False
    for live, (owner, *_) in owned:
        if live.kind != "Pod" or owner.group != BUILT_IN:
            continue
        stated = {each.name for each in _containers(owner)}
        if added := [each.name for each in _containers(live) if each.resources and each.name not in stated]:
            message = (
                f"{owner.object_name} is priced by its template, but its pods also run {shown(added[0])}, "
                "and others may too; to count such containers, quote the pods without their owners"
            )
            owner.added_containers = f"Its live pods also run {shown(added[0])}, which is not priced"
            if not warned:
                findings.warn("injected_containers", live.path, message)
            warned = True


def _containers(pods: PodSet) -> list[LenientContainer]:
    return [*(pods.shape.spec.containers or ()), *(pods.shape.spec.init_containers or ())]
