"""Trials: changes that are tried out, and then kept or undone."""

from collections.abc import Callable, Iterator, MutableSequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import numpy as np

from app.planning.cluster.nodes import Indexes, Mask

K = TypeVar("K")
V = TypeVar("V")
Nodes = int | list[int] | Indexes | Mask


class Trial:
    """Changes that are undone at the end of the `with` block, unless they are kept."""

    kept = False

    def keep(self) -> None:
        self.kept = True


class Journal:
    """Records how to undo each change that is made in a trial. Outside one, changes are final."""

    _undo: list[Callable[[], object]] | None = None  # for the innermost trial

    @contextmanager
    def trial(self) -> Iterator[Trial]:
        """Try changes out. Trials nest: an outer one also undoes what an inner one kept."""
        outer, trial = self._undo, Trial()
        steps = self._undo = []
        try:
            yield trial
        finally:
            self._undo = None
            if not trial.kept:
                for undo in reversed(steps):
                    undo()
            elif outer is not None:
                outer += steps
            self._undo = outer

    def on_rollback(self, undo: Callable[[], object]) -> None:
        if self._undo is not None:
            self._undo.append(undo)

    def assign(self, mask: Mask, nodes: Nodes, value: bool) -> None:
        self.on_rollback(partial(np.copyto, mask, mask.copy()))
        mask[nodes] = value

    def append(self, items: MutableSequence[V], item: V) -> None:
        self.on_rollback(items.pop)
        items.append(item)

    def set(self, owner: object, attribute: str, value: object) -> None:
        self.on_rollback(partial(setattr, owner, attribute, getattr(owner, attribute)))
        setattr(owner, attribute, value)

    def put(self, mapping: dict[K, V], key: K, value: V) -> None:
        if key in mapping:
            self.on_rollback(partial(mapping.__setitem__, key, mapping[key]))
        else:
            self.on_rollback(partial(mapping.pop, key))
        mapping[key] = value
