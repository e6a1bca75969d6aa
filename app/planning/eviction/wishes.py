"""What a safe plan leaves alone although the descheduler would evict it: opt-outs, and unfinished work."""

from collections import Counter
from functools import cached_property

from app.planning.cluster.state import Cluster
from app.planning.cluster.workloads import Workload
from app.planning.report.reply import Refusal
from app.planning.snapshot import wire
from app.planning.snapshot.model import NOWHERE, Node, Pod

RUNS_ONCE = Refusal("run_once", "It runs once, so an eviction loses its work; evictJobs allows that")
LAST_REPLICA = Refusal("last_replica", "It is its workload's last ready replica, and allowDowntime is false")


def opt_out(cluster: Cluster, pod: Pod) -> Refusal | None:
    annotations = pod.template.annotations
    if annotation := annotations.opt_out():
        return Refusal("opted_out", f"It has the annotation {annotation}")
    if wire.is_false(annotations.evict):
        return Refusal("opted_out", "Its evict annotation is false")
    return None if pod.home == NOWHERE else node_opt_out(cluster.snapshot.nodes[pod.home])


def node_opt_out(node: Node) -> Refusal | None:
    return (
        Refusal("opted_out", f"The node {node.name} has the annotation {node.opt_out}")
        if node.opt_out
        else None
    )


def loses_work(pod: Pod) -> bool:
    return pod.template.runs_once and not (pod.finished or pod.terminating)


class ReadyReplicas:
    """Counts the ready pods that each workload has left in the current wave."""

    def __init__(self, cluster: Cluster) -> None:
        self._workloads, self._pods = cluster.workloads, cluster.snapshot.pods
        self._evicted: Counter[Workload] = Counter()

    def is_last(self, pod: Pod, *, recovered: bool = False) -> bool:
        if pod.finished or pod.terminating:
            return False
        workload = self._workloads.of(pod)
        if self._workloads.size(workload) == 1:
            return True
        return pod.ready and self._ready[workload] - (0 if recovered else self._evicted[workload]) == 1

    def spend(self, pod: Pod) -> None:
        self._evicted[self._workloads.of(pod)] += pod.ready and not pod.terminating

    def recover(self) -> None:
        self._evicted.clear()

    @cached_property
    def _ready(self) -> Counter[Workload]:
        ready = [pod for pod in self._pods if pod.ready and not pod.terminating]
        example = {pod.template: pod for pod in ready}
        counts: Counter[Workload] = Counter()
        for template, count in Counter([pod.template for pod in ready]).items():
            counts[self._workloads.of(example[template])] += count
        return counts
