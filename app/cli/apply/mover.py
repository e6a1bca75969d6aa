"""Evict the plan's pods one by one, each only if it still does no harm."""

from collections import Counter
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from app.cli.apply.judge import Judge
from app.cli.apply.pods import (
    AwaitedPod,
    LivePod,
    find_pod,
    is_replaced,
    list_pods,
    owner_spec,
    replicas_of,
    still_terminating,
    unrecovered,
)
from app.cli.apply.session import ApplySession, StopError
from app.cli.cluster.client import ApiServerError, api_path
from app.cli.output.terminal import warn
from app.errors import ForbiddenError, NotFoundError
from app.kube.owners import TEMPLATE_HASH
from app.planning.report.reply import Eviction, PodForecast

_SURGED = "podplan/surged-from"  # on a pod that was taken out of its ReplicaSet: plan's ID/label to put back
_TRY_AGAIN = (409, 429, 502, 503, 504)


class PodMover:
    def __init__(self, session: ApplySession, judge: Judge) -> None:
        self._session, self._client, self._judge = session, session.client, judge
        self._handled: list[Eviction] = []
        self._terminating: list[Eviction] = []
        self._starting: list[AwaitedPod] = []
        self._found_gone: Counter[object] = Counter()  # by owner
        self._replacement: AwaitedPod | None = None  # of the pod at hand
        self._was_ready = False
        self._unsure_owners = {_owner(each) for each in session.plan.evictions if not is_replaced(each)}
        self.evicted = self.gone = 0

    def evict(self, eviction: Eviction) -> None:
        self._handled.append(eviction)
        if eviction.uid is None and self._session.is_dry_run:
            self._session.did(f"moved the replacement of {eviction.namespace}/{eviction.name} again")
            return
        if eviction.uid is None:
            eviction = self._with_replacement(eviction)
        # An evicted pod holds its room until it is gone, and the forecast counts on that room.
        for earlier in self._terminating:
            if eviction.forecast and earlier.node == eviction.forecast.node:
                self._session.wait(partial(still_terminating, self._client, earlier))
        evicted_before, self._replacement = self.evicted, None
        self._session.wait(partial(self._try, eviction))
        if self.evicted == evicted_before:
            self._catch_up_with(eviction)
        elif not self._session.is_dry_run:
            self._terminating.append(eviction)
            if self._replacement:
                self._await_scheduled(self._replacement)
                # What was not ready before, such as a pod that keeps crashing, need not be afterwards.
                self._starting += [self._replacement] * self._was_ready

    def end_wave(self) -> None:
        for eviction in self._terminating:
            self._session.wait(partial(still_terminating, self._client, eviction))
        for replacement in self._starting:
            self._session.wait(replacement.unavailable)
        self._terminating, self._starting = [], []

    def evict_replacements_on(self, node: str) -> None:
        """By a tie, a pod that moves twice may have landed on another old node than the forecast's."""
        first_moves = {_owner(each): each for each in self._handled if each.uid and is_replaced(each)}
        for first in first_moves.values():
            again = replace(first, uid=None, node=node, forecast=PodForecast("moves", None))
            while (found := self._with_replacement(again)).uid:
                self.evict(found)
                self.end_wave()

    def undo_surges(self) -> None:
        """Give back each pod whose surge did not end. Its ReplicaSet then deletes the unready one."""
        for namespace in {each.namespace for each in self._session.plan.evictions if each.surge}:
            for pod in list_pods(self._client, namespace):
                if label := self._label_taken_from(pod):
                    self._relabel(pod, label, None)
                    self._session.say(f"  gave {pod} back to its ReplicaSet")

    def _label_taken_from(self, pod: LivePod) -> str | None:
        plan_id, _, label = pod.metadata.annotations.get(_SURGED, "").partition("/")
        return label if plan_id == self._session.plan_id and not pod.is_terminating else None

    def _with_replacement(self, eviction: Eviction) -> Eviction:
        """For a pod's second move: find what has replaced it on that node, if anything has."""
        planned, owner = {each.uid for each in self._session.plan.evictions}, eviction.owner
        for pod in list_pods(
            self._client, eviction.namespace, fieldSelector=f"spec.nodeName={eviction.node}"
        ):
            # A ReplicaSet's name ends with the label, and a surging pod has no other tie to it.
            is_surging = owner and (label := self._label_taken_from(pod)) and owner.name.endswith(label)
            if pod.metadata.uid not in planned and (is_surging or pod.is_replica_of(eviction)):
                return replace(eviction, name=pod.metadata.name, uid=pod.metadata.uid)
        return eviction

    def _try(self, eviction: Eviction) -> str | None:
        """Return what the eviction has to wait for. Every try is judged anew, as a wait may be long."""
        pod = find_pod(self._client, eviction)
        if pod is None or pod.is_terminating:
            return None
        if _SURGED not in pod.metadata.annotations:
            blocker = self._judge.why_pod_stays(eviction)
            if blocker and (self._terminating or self._starting):  # the cause may be this wave's own moves
                self.end_wave()
                return self._try(eviction)
            if blocker and blocker.code == "pdb":
                return self._waits_for(f"{pod} cannot be evicted: {blocker.reason}")
            if blocker:
                raise StopError(f"{pod} is no longer safe to evict. {blocker.reason}")
        if eviction.surge:
            self._surge(pod, eviction)
        elif is_replaced(eviction) and not pod.has_finished:
            before = replicas_of(self._client, eviction)
            self._replacement = AwaitedPod(self._session, eviction, before, self._min_ready_seconds(eviction))
        else:
            self._replacement = None
        self._was_ready = pod.is_ready
        # A budget would count the second pod, which a dry run has not started.
        if not (eviction.surge and self._session.is_dry_run) and (refusal := self._request_eviction(pod)):
            return self._waits_for(refusal)
        self.evicted += 1
        self._judge.note_eviction(eviction)
        self._session.did(f"evicted {pod}")
        return None

    def _min_ready_seconds(self, eviction: Eviction) -> int:
        try:
            return int(owner_spec(self._client, eviction).get("minReadySeconds", 0))
        except ForbiddenError as problem:
            warn(f"{problem.detail}. So minReadySeconds is not known, and is not waited for")
            return 0

    def _waits_for(self, reason: str) -> str:
        if self._session.is_dry_run:
            raise StopError(f"a real run would wait here: {reason}")
        return reason

    def _request_eviction(self, pod: LivePod) -> str | None:
        options = {"preconditions": {"uid": pod.metadata.uid}, "dryRun": ["All"] * self._session.is_dry_run}
        metadata = {"namespace": pod.metadata.namespace, "name": pod.metadata.name}
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
        try:
            with suppress(NotFoundError):  # it has just gone by itself
                self._session.change("POST", f"{pod.path}/eviction", body)
        except ApiServerError as error:
            # A 429 may come from a budget, from a busy server, or from a webhook that moves the pod itself.
            if error.http_status not in _TRY_AGAIN:
                raise StopError(f"{pod} cannot be evicted. {error.detail}") from None
            return f"{pod} cannot be evicted yet. {error.detail}"
        return None

    def _surge(self, pod: LivePod, eviction: Eviction) -> None:
        """Without its hash label the pod still serves, but its ReplicaSet lets it go and starts another.

        The Deployment is never written to, so an autoscaler or a GitOps tool has nothing to undo.
        """
        if _SURGED not in pod.metadata.annotations:
            services = self._client.items(api_path("services", eviction.namespace))
            label = pod.metadata.labels.get(TEMPLATE_HASH)
            if not label or any(
                each["spec"].get("selector", {}).get(TEMPLATE_HASH) == label for each in services
            ):
                raise StopError(
                    f"{pod} cannot surge: it has no {TEMPLATE_HASH} label, or a Service selects it by that"
                )
            self._relabel(pod, None, f"{self._session.plan_id}/{label}")
            self._session.did(f"started a second pod beside {pod}")
        if not self._session.is_dry_run:
            self._session.wait(partial(self._second_unavailable, eviction, self._min_ready_seconds(eviction)))

    def _second_unavailable(self, eviction: Eviction, min_ready_seconds: int) -> str | None:
        others = [each for each in replicas_of(self._client, eviction) if each.metadata.uid != eviction.uid]
        if not (second := next((each for each in others if each.is_ready), None)):
            return f"the second pod beside {eviction.namespace}/{eviction.name} is not ready"
        if reason := second.unavailable(min_ready_seconds):
            return reason
        self._session.say(f"    replaced by {second.metadata.name} on {second.spec.node_name}")
        return None

    def _relabel(self, pod: LivePod, label: str | None, note: str | None) -> None:
        metadata = {"uid": pod.metadata.uid, "labels": {TEMPLATE_HASH: label}, "annotations": {_SURGED: note}}
        self._session.change("PATCH", pod.path, {"metadata": metadata})

    def _await_scheduled(self, replacement: AwaitedPod) -> None:
        self._session.wait(replacement.not_scheduled)
        assert replacement.pod
        eviction, node = replacement.eviction, replacement.pod.spec.node_name
        expected = eviction.forecast.node if eviction.forecast else None
        difference = f" (the forecast was {expected})" if expected not in (None, node) else ""
        self._session.say(f"    replaced by {replacement.pod.metadata.name} on {node}{difference}")
        if eviction.forecast and eviction.forecast.outcome == "moves" and node == eviction.node:
            self._session.shortfalls.append(f"{eviction.namespace}/{eviction.name} came back to {node}")

    def _catch_up_with(self, eviction: Eviction) -> None:
        """An earlier run may have evicted the pod, and been killed before its replacement was ready."""
        self.gone += 1
        self._session.say(f"  {eviction.namespace}/{eviction.name} is gone already")
        self._found_gone[owner := _owner(eviction)] += 1
        if not self._session.is_dry_run:
            self._session.wait(partial(still_terminating, self._client, eviction))
            if owner not in self._unsure_owners:
                self._session.wait(partial(unrecovered, self._client, eviction, self._found_gone[owner]))


def _owner(eviction: Eviction) -> object:
    return eviction.owner and (eviction.namespace, eviction.owner.kind, eviction.owner.name)
