"""What becomes of an evicted pod."""

from typing import NamedTuple

import numpy as np

from app.planning.report.reply import Forecast, Outcome
from app.planning.scheduler.scheduler import Decision, Scheduler
from app.planning.snapshot.model import NOWHERE, Pod


class Prediction(NamedTuple):
    forecast: Forecast
    replacement: Pod
    decision: Decision = Decision(NOWHERE, np.zeros(0, dtype=np.intp))


def replace(scheduler: Scheduler, pod: Pod) -> Forecast:
    """Evict the pod, and put its replacement where it would land."""
    scheduler.cluster.place(pod, NOWHERE)
    forecast, replacement, decision = predict(scheduler, pod)
    scheduler.bind(replacement, decision)
    return forecast


def predict(scheduler: Scheduler, pod: Pod) -> Prediction:
    """Forecast for a pod that has been taken off its node."""
    template, snapshot = pod.template, scheduler.cluster.snapshot
    if reason := _why_not_recreated(pod):
        return Prediction(Forecast("gone", None, reason=reason), pod)
    if template.stays_with_node:
        return _recreated_on_its_node(scheduler, pod)
    if reason := scheduler.not_modelled(template):
        return Prediction(Forecast("unknown", None, reason=reason), pod)
    decision = scheduler.decide(pod)
    if decision.node == NOWHERE:
        return Prediction(Forecast("pending", None, reason=decision.reason), pod, decision)
    outcome: Outcome = "returns" if decision.node == pod.home else "moves"
    forecast = Forecast(outcome, snapshot.nodes[decision.node].name)
    if len(decision.nodes) > 1:
        forecast.tied_nodes = len(decision.nodes)
    if claim := snapshot.unseen_claim(template):
        forecast.reason = (
            f"Assumes that the volume of claim {claim}, which is not in the snapshot, can follow it"
        )
    return Prediction(forecast, pod, decision)


def _why_not_recreated(pod: Pod) -> str | None:
    if pod.finished:
        return "It has finished, so nothing replaces it"
    if pod.terminating:
        return "It is already terminating, so evicting it starts no replacement"
    if not (pod.template.owners or pod.template.is_static):
        return "It has no controller, so nothing recreates it"
    return None


def _recreated_on_its_node(scheduler: Scheduler, pod: Pod) -> Prediction:
    eligible = scheduler.cluster.nodes.eligible(pod.template)
    if pod.home == NOWHERE or not (pod.template.is_static or eligible[pod.home]):
        reason = "It belongs to its node, which no longer accepts it"
        return Prediction(Forecast("gone", None, reason=reason), pod)
    forecast = Forecast("returns", pod.node_name, reason="It belongs to its node, and is recreated there")
    return Prediction(forecast, pod, Decision(pod.home, np.array([pod.home])))
