"""Findings and fixes while a review is being made, and every wording of theirs."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from app.planning.cluster.workloads import Workload
from app.planning.report.builder import wording
from app.planning.review.reply import (
    LIVE_SNAPSHOT,
    DetailRequest,
    FindingCode,
    ObjectPatch,
    ReviewEvidence,
    ReviewFinding,
    ReviewFix,
    Severity,
)
from app.planning.review.workloads import ReviewedWorkload
from app.planning.simulation.blockers import Blocker, Parameter
from app.planning.snapshot.model import Pod

_ONE_SAMPLE = "One sample is not a history"


class Harm(Enum):
    """Its name, in lower case, is a finding's `cause`."""

    def __init__(self, code: FindingCode, wording: str) -> None:
        self.code, self.wording = code, wording

    NO_NODE = "pending", "No node takes {pods} of its pods"
    LOST_WITH_NODE = "lost_with_node", "If the node {node} is lost, it stays down"
    LOST_WITH_ZONE = "lost_with_zone", "If the zone {zone} is lost, it stays down"
    BLOCKS_DRAIN = "blocks_drain", "It holds up the drain of {node}"
    LEFT_BY_DRAIN = "blocks_drain", "A safe drain of {node} leaves it behind"
    NO_SURGE_ROOM = "rollout_stuck", "Its next rollout has to start a pod before it stops one, and cannot"
    NO_ROOM_AT_ALL = "rollout_stuck", "Its next rollout could start no pod, even with the old ones stopped"
    NO_ROOM_TO_FINISH = "rollout_stuck", "Its next rollout would stall with {started} of {replicas} new pods"
    ONE_REPLICA = "single_replica", "It has one replica, so it is down whenever that pod restarts or moves"
    ONE_READY = "single_replica", "Only one of its {replicas} replicas is ready"
    ONE_NODE = "one_node", "All its {replicas} ready replicas go down with the node {node}"
    ONE_ZONE = "one_zone", "All its {replicas} ready replicas go down with the zone {zone}"
    NO_ROOM_TO_SCALE = (
        "autoscaler_has_no_room",
        "The autoscaler {autoscaler} may ask for {maxReplicas} replicas, and there is room for {reachable}",
    )
    USES_MORE = (
        "under_requested",
        "Its busiest pod uses {used}, and requests only {requested}. " + _ONE_SAMPLE,
    )
    USES_LESS = "over_requested", "Its busiest pod uses only {used}, and requests {requested}. " + _ONE_SAMPLE


class Advice(Enum):
    """Its name, in lower case, is a fix's `action`."""

    ADD_NODE = "Add a node like {like}, unless an autoscaler would"
    ADD_SEVERAL_NODES = "Add {count} nodes like {like}, unless an autoscaler would"
    ADD_REPLICA = "Run two replicas, if the program allows that"
    RAISE_MIN_REPLICAS = "Let the autoscaler {autoscaler} keep two replicas"
    REPLICATE_DATA = "Run a second replica that has its own copy of the data, and another {domain}"
    MAKE_READY = "Find out why its other pods are not ready"
    ADD_CONTROLLER = "Run the pod under a controller, or delete it"
    SPREAD = "Spread it by {domain}"
    WIDEN = "Give it a second {domain}: add a node that suits it, or loosen its rules"
    MAKE_FIT = "Loosen the rule that keeps it off the nodes, lower its requests, or add a node that suits it"
    MEND_REPLACEMENT = "Remove what keeps its controller from creating a pod"
    OPEN_BUDGET = "Let the budget {budget} allow one disruption"
    EVICT_UNREADY = "Let the budget {budget} release pods that are not ready"
    WAIVE_VOLUMES = "If the data in {volumes} may be lost, say so with an annotation"
    REMOVE_OPT_OUT = "Remove the annotation {annotation}, if it may be moved"
    FOLLOW_REMEDY = "{remedy}"
    MOVE_BY_HAND = "Move it by hand before the drain, and see that it starts"
    ALLOW_UNAVAILABLE = "Let a rollout stop one pod first"
    ALLOW_DOWNTIME = "Let a rollout stop its only pod first, which takes it down for a moment"
    LOWER_MAX_REPLICAS = "Unless nodes are added on demand, add some, or lower maxReplicas to {reachable}"
    SET_REQUESTS = "Check its history, and then let each pod request {requests}"
    SET_SCALED_REQUESTS = (
        "Check its history, and then let each pod request {requests}. Its autoscaler goes by that too"
    )


@dataclass
class Proposal:
    """A fix. Its `check` simulates it, and may correct it."""

    advice: Advice
    parameters: dict[str, Parameter] = field(default_factory=dict)
    patch: ObjectPatch | None = None
    check: Callable[[], bool] | None = None
    otherwise: "Proposal | None" = None  # takes its place if the check fails

    def fix(self, *, is_checked: bool) -> ReviewFix:
        verified = self.check() if self.check and is_checked else None
        if self.otherwise and verified is False:
            return self.otherwise.fix(is_checked=is_checked)
        advice = self.advice.value.format_map(self.parameters)
        return ReviewFix(self.advice.name.lower(), advice, self.parameters, self.patch, verified)


@dataclass
class Found:
    workload: ReviewedWorkload
    harm: Harm
    severity: Severity
    parameters: dict[str, Parameter]
    proposal: Proposal
    request: DetailRequest | None = None  # by default, the review of this workload alone
    evidence: tuple[Pod, Blocker] | None = None
    # The workload's findings that would make this one needless to read, and the first that it has.
    covered_by: tuple[FindingCode, ...] = ()
    implied_by: FindingCode | None = None

    @property
    def id(self) -> str:
        return "/".join((self.harm.code, *self.workload.identity))

    def finding(self, *, is_checked: bool) -> ReviewFinding:
        namespace, kind, name = self.workload.identity
        message, evidence = self.harm.wording.format_map(self.parameters), None
        if self.evidence:
            pod, blocker = self.evidence
            message, evidence = f"{message}. {blocker.reason}", ReviewEvidence(pod.key, **wording(blocker))
        return ReviewFinding(
            self.id,
            self.harm.code,
            self.severity,
            kind,
            namespace,
            name,
            message,
            self.harm.name.lower(),
            self.parameters,
            evidence,
            self.proposal.fix(is_checked=is_checked),
            self.request or request("/review", {"workload": self.workload.key}),
            self.implied_by,
        )


def object_patch(target: Workload, **spec: Any) -> ObjectPatch:
    (namespace, kind, name), body = target, {"spec": spec}
    text = json.dumps(body, separators=(",", ":"))
    command = shlex.join(["kubectl", "patch", f"{kind.lower()}/{name}", "-n", namespace, "-p", text])
    return ObjectPatch(kind, namespace, name, body, command)


def workload_patch(workload: ReviewedWorkload, **spec: Any) -> ObjectPatch | None:
    return object_patch(workload.identity, **spec) if workload.can_be_patched else None


def request(route: str, options: dict[str, Any]) -> DetailRequest:
    """Each flag is its option's name in kebab case."""
    words = ["podplan", "consolidate" if route == "/consolidation-plan" else route[1:]]
    for name, value in options.items():
        flag = "".join(f"-{each.lower()}" if each.isupper() else each for each in name.replace("PVC", "Pvc"))
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, dict):
            words += [word for key, each in value.items() for word in (f"--{flag}", f"{key}={each}")]
        else:
            words += [f"--{flag}", ",".join(value) if isinstance(value, list) else str(value)]
    return DetailRequest(route, options, LIVE_SNAPSHOT * (route != "/review") + shlex.join(words))
