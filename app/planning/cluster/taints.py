"""The nodes' taints, indexed so that a toleration looks only at those that it could match."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from app.kube.taints import Taint, Toleration
from app.planning.snapshot.model import Node

_REMEMBERED = 2048  # a bound on memory: 80 MB with 5,000 nodes


class TaintIndex:
    def __init__(self, nodes: list[Node], *, soft: bool) -> None:
        """Index the PreferNoSchedule taints if `soft`, and otherwise the rest."""
        self._count = len(nodes)
        carriers: list[int] = []  # the node of each occurrence of a taint
        self._occurrences: dict[Taint, list[int]] = defaultdict(list)
        for place, node in enumerate(nodes):
            for taint in node.taints:
                if (taint.effect == "PreferNoSchedule") == soft:
                    self._occurrences[taint].append(len(carriers))
                    carriers.append(place)
        self._carriers = np.array(carriers, dtype=np.intp)
        self._filed: dict[tuple[str, ...], list[Taint]] = defaultdict(list)
        for taint in self._occurrences:
            for heading in ((), (taint.key,), (taint.key, taint.value)):
                self._filed[heading].append(taint)
        self._counts = lru_cache(_REMEMBERED)(self._count_remaining)
        self._tolerated = lru_cache(_REMEMBERED)(self._find_tolerated)

    def count_untolerated(self, tolerations: tuple[Toleration, ...]) -> NDArray[np.intp]:
        """Return the number for each node."""
        # Workloads often differ only in tolerations that match no taint, and then share the answer.
        return self._counts(frozenset(each for each in tolerations if len(self._tolerated(each))))

    def _count_remaining(self, tolerations: frozenset[Toleration]) -> NDArray[np.intp]:
        remaining = np.ones(len(self._carriers), dtype=bool)
        for each in tolerations:
            remaining[self._tolerated(each)] = False
        return np.bincount(self._carriers[remaining], minlength=self._count)

    def _find_tolerated(self, toleration: Toleration) -> NDArray[np.intp]:
        heading: tuple[str, ...] = ()
        if toleration.key:
            is_exact = toleration.operator in ("", "Equal")
            heading = (toleration.key, toleration.value) if is_exact else (toleration.key,)
        taints = filter(toleration.tolerates, self._filed.get(heading, ()))
        return np.array([each for taint in taints for each in self._occurrences[taint]], dtype=np.intp)
