"""The waiting pods that fit no node, as columns, so that a node is matched with all of them at once."""

from functools import partial

import numpy as np

from app.planning.cluster.nodes import Floats, Indexes, Mask
from app.planning.cluster.state import Cluster
from app.planning.snapshot.model import Template

_NOTHING = -np.inf  # as a need, it is met even by an overcommitted node; as a priority, it outranks no pod


class Parked:
    """Each template keeps its row for good. One that is not parked at the moment is open to no node."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rows: dict[Template, int] = {}
        self._templates: list[Template] = []
        self._open: Mask = np.zeros((0, cluster.nodes.count), dtype=bool)
        self._outranks: Floats = np.zeros(0)  # it may preempt the pods below this priority
        self._needs: dict[str, Floats] = {}

    def add(self, template: Template, open_nodes: Mask) -> None:
        """`open_nodes` could take the pod if they had room."""
        row = self._rows[template] if template in self._rows else self._new_row(template)
        self._set_open(row, open_nodes & self._cluster.nodes.large_enough(template.demand))

    def release(self, node: int) -> list[Template]:
        """Take out the templates that the node has room for, after any preemption."""
        rows = self._open[:, node].nonzero()[0]
        released = rows[self._has_room(node, rows)].tolist() if len(rows) else []
        for row in released:
            self._set_open(row, ~self._cluster.nodes.everywhere)
        return [self._templates[row] for row in released]

    def _has_room(self, node: int, rows: Indexes) -> Mask:
        cluster, outranks = self._cluster, self._outranks.take(rows)
        others = (
            [pod.template for pod in cluster.pods_on(node)]
            if outranks.max() > cluster.lowest_priority
            else []
        )
        are_victims = np.array([each.priority or 0 for each in others])[:, None] < outranks
        has_room = np.ones(len(rows), dtype=bool)
        for resource, needs in self._needs.items():
            room, needed = cluster.free[resource].item(node), needs.take(rows)
            if others and needed.max() > room:
                room += np.dot([float(each.demand.requests.get(resource, 0)) for each in others], are_victims)
            has_room &= needed <= room
        return has_room

    def _set_open(self, row: int, nodes: Mask) -> None:
        self._cluster.on_rollback(partial(self._write, row, self._open[row].copy()))
        self._write(row, nodes)

    def _write(self, row: int, nodes: Mask) -> None:
        self._open[row] = nodes

    def _new_row(self, template: Template) -> int:
        row = self._rows[template] = len(self._templates)
        self._templates.append(template)
        if row == len(self._open):
            self._grow(max(8, row))
        self._outranks[row] = (template.priority or 0) if template.preempts else _NOTHING
        for resource, amount in template.demand.requests.items():
            if resource not in self._needs:
                self._needs[resource] = np.full(len(self._open), _NOTHING)
            self._needs[resource][row] = amount
        return row

    def _grow(self, rows: int) -> None:
        self._open = np.pad(self._open, ((0, rows), (0, 0)))
        self._outranks = np.pad(self._outranks, (0, rows))
        for resource, needs in self._needs.items():
            self._needs[resource] = np.pad(needs, (0, rows), constant_values=_NOTHING)
