"""Cordon, add and remove the plan's nodes. Annotations on them tell a second run what the first has done."""

import os
import shlex
import subprocess
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from app.cli.apply.pods import LivePod, list_pods
from app.cli.apply.session import ApplySession, StopError
from app.cli.cluster.client import Json, api_path
from app.errors import NotFoundError
from app.planning.report.reply import NewNode

_CORDONED, _ADDING, _REMOVING = (f"podplan/{name}" for name in ("cordoned-by", "adding", "removing"))
_TYPE, _ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
_STARTING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


class Nodes:
    """`add_program` and `remove_program` are the user's. Without one, a person is waited for."""

    def __init__(self, session: ApplySession, add_program: str | None, remove_program: str | None) -> None:
        self._session, self._client = session, session.client
        self._add_program, self.remove_program = add_program, remove_program
        self._planned, self._plan_id = session.plan.cluster.nodes, session.plan_id
        self._added: set[str] = set()

    def is_gone(self, name: str) -> bool:
        return self._find(name) is None

    def cordon(self, name: str) -> None:
        if not (node := self._find(name)):
            self._session.say(f"  {name} is gone already")
        elif node["spec"].get("unschedulable"):
            self._session.say(f"  {name} was cordoned already")
        else:
            self._patch(node, {_CORDONED: self._plan_id}, unschedulable=True)
            self._session.did(f"cordoned {name}")

    def uncordon(self, name: str) -> None:
        """Only this plan's own cordon is lifted."""
        if (node := self._find(name)) and _annotation(node, _CORDONED) == self._plan_id:
            self._patch(node, {_CORDONED: None}, unschedulable=None)
            self._session.did(f"uncordoned {name}")

    def lift_cordons(self, to_empty: Collection[str]) -> list[str]:
        """Lift them from all but the emptied nodes, and return those."""
        kept = []
        for node in self._client.items(api_path("nodes")):
            if _annotation(node, _CORDONED) != self._plan_id:
                continue
            if (name := node["metadata"]["name"]) in to_empty and not self._staying_on(name):
                self._patch(node, {_CORDONED: None})  # from here on, the cordon is the user's
                kept.append(name)
            else:
                self.uncordon(name)
        return kept

    def is_emptied(self, name: str) -> bool:
        if self._session.is_dry_run:
            leaving = {each.uid for each in self._session.plan.evictions}
        else:
            leaving = set()
            self._session.wait(partial(self._terminating_on, name))
        if staying := self._staying_on(name, leaving):
            self._session.shortfalls.append(f"{name} is not empty: {' '.join(staying)}")
        return not staying

    def remove(self, name: str) -> None:
        """The node has just been found empty."""
        node = self._find(name)
        if node and self.remove_program and _annotation(node, _REMOVING) != self._plan_id:
            if not (node["spec"].get("unschedulable") or self._session.is_dry_run):
                raise StopError(f"{name} is not removed: its cordon has been lifted, so pods may still come")
            self._run(self.remove_program, f"removing {name}", PODPLAN_NODE=name)
            self._patch(node, {_REMOVING: self._plan_id})

    def await_removal(self, name: str) -> None:
        how = "" if self.remove_program else "; remove it, or give --remove-node"
        self._session.wait(
            lambda: f"the empty node {name} has to go first{how}" if self._find(name) else None
        )

    def add(self, new: NewNode) -> None:
        # The node that it is like may have been removed, so the first that is left bears the mark.
        nodes = self._client.items(api_path("nodes"))
        bearer = next((each for each in nodes if each["metadata"]["uid"] in self._planned.values()), nodes[0])
        mark = f"{self._plan_id}/{new.name}"
        if _annotation(bearer, _ADDING) == mark and not self._session.is_dry_run:
            with suppress(StopError):  # an earlier run has asked for it, but may have been too late
                self._session.wait(lambda: None if self._matching(new) else f"{described(new)} was asked for")
        if self._add_program and not self._matching(new):
            self._patch(bearer, {_ADDING: mark})
            given = {
                "PODPLAN_NODE_LIKE": new.like,
                "PODPLAN_NODE_TYPE": new.type,
                "PODPLAN_NODE_ZONE": new.zone,
            }
            try:
                self._run(self._add_program, f"adding {described(new)}", **given)
            except StopError:
                self._patch(bearer, {_ADDING: None})
                raise
        if not self._session.is_dry_run:
            self._session.wait(partial(self._not_joined, new))
            self._patch(bearer, {_ADDING: None})

    def _not_joined(self, new: NewNode) -> str | None:
        if not (node := self._matching(new)):
            return f"{described(new)} has to join" + (
                "" if self._add_program else "; add it, or give --add-node"
            )
        name, like = node["metadata"]["name"], self._find(new.like)
        lasting = {key for key in _taints(like) if not key.startswith(_STARTING_TAINTS)}
        passing = [
            key for key in _taints(node) if key.startswith(_STARTING_TAINTS) or (like and key not in lasting)
        ]
        if passing or not _is_ready(node):
            return f"the new node {name} " + (f"has the taint {passing[0]}" if passing else "is not Ready")
        self._added.add(name)
        self._session.say(f"  {name} has joined, as the plan's {new.name}")
        return None

    def _matching(self, new: NewNode) -> Json | None:
        """The oldest comes first, so every run pairs the same nodes."""
        wanted = {key: value for key, value in ((_TYPE, new.type), (_ZONE, new.zone)) if value}
        matches = (
            node
            for node in self._client.items(api_path("nodes"))
            if node["metadata"]["uid"] not in self._planned.values()
            and node["metadata"]["name"] not in self._added
            and wanted.items() <= node["metadata"].get("labels", {}).items()
        )
        return min(matches, key=lambda node: node["metadata"]["creationTimestamp"], default=None)

    def _run(self, program: str, purpose: str, **variables: str | None) -> None:
        self._session.say(f"  {'would be ' * self._session.is_dry_run}{purpose}")
        if not self._session.is_dry_run:
            environment = os.environ | {name: value or "" for name, value in variables.items()}
            try:
                subprocess.run(shlex.split(program), env=environment, stdin=subprocess.DEVNULL, check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise StopError(f"{purpose} has failed: {error}") from None

    def _staying_on(self, name: str, leaving: Collection[str | None] = ()) -> list[str]:
        staying = (each for each in self._pods_holding(name) if not each.is_terminating)
        return [str(each) for each in staying if each.metadata.uid not in leaving]

    def _terminating_on(self, name: str) -> str | None:
        terminating = (each for each in self._pods_holding(name) if each.is_terminating)
        return next((f"{each} is still terminating" for each in terminating), None)

    def _pods_holding(self, name: str) -> list[LivePod]:
        pods = list_pods(self._client, fieldSelector=f"spec.nodeName={name}") if self._find(name) else []
        return [each for each in pods if each.holds_its_node]

    def _find(self, name: str) -> Json | None:
        """A later node of the same name is not the plan's."""
        found = self._client.items(api_path("nodes"), fieldSelector=f"metadata.name={name}")
        return next(
            (each for each in found if self._planned.get(name) in (None, each["metadata"]["uid"])), None
        )

    def _patch(self, node: Json, annotations: dict[str, str | None], **spec: object) -> None:
        metadata = {"uid": node["metadata"]["uid"], "annotations": annotations}
        path = api_path("nodes", name=node["metadata"]["name"])
        with suppress(NotFoundError):  # a node that was handed over may go at any moment
            self._session.change("PATCH", path, {"metadata": metadata, "spec": spec})


def _annotation(node: Json, key: str) -> object:
    return node["metadata"].get("annotations", {}).get(key)


def _taints(node: Json | None) -> list[str]:
    taints = node["spec"].get("taints", ()) if node else ()
    return [each["key"] for each in taints if each["effect"] != "PreferNoSchedule"]


def _is_ready(node: Json) -> bool:
    conditions = node.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def described(new: NewNode) -> str:
    return (
        f"a node like {new.like}"
        + (f" of type {new.type}" if new.type else "")
        + (f" in {new.zone}" if new.zone else "")
    )
