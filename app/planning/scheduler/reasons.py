"""Why a filter refuses a node, in the scheduler's own words."""

from typing import NamedTuple


class Reason(NamedTuple):
    plugin: str
    message: str
    resolvable: bool = False  # taking pods off the node could help, so preemption considers it


_SPREAD = "node(s) didn't match pod topology spread constraints"

UNSCHEDULABLE = Reason("NodeUnschedulable", "node(s) were unschedulable")
TAINTS = Reason("TaintToleration", "node(s) had untolerated taint(s)")
NODE_AFFINITY = Reason("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
PORTS = Reason("NodePorts", "node(s) didn't have free ports for the requested pod ports", True)
VOLUME_AFFINITY = Reason("VolumeBinding", "node(s) didn't match PersistentVolume's node affinity")
SPREAD_LABEL = Reason("PodTopologySpread", f"{_SPREAD} (missing required label)")
SPREAD_SKEW = Reason("PodTopologySpread", _SPREAD, True)
POD_AFFINITY = Reason("InterPodAffinity", "node(s) didn't match pod affinity rules")
ANTI_AFFINITY = Reason("InterPodAffinity", "node(s) didn't match pod anti-affinity rules", True)
OTHERS_ANTI_AFFINITY = Reason(
    "InterPodAffinity", "node(s) didn't satisfy existing pods anti-affinity rules", True
)
RESOURCES_PLUGIN = "NodeResourcesFit"


def shortage(resource: str) -> Reason:
    message = "Too many pods" if resource == "pods" else f"Insufficient {resource}"
    return Reason(RESOURCES_PLUGIN, message, True)
