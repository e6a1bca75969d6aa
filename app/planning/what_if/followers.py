"""Drain a pod together with the pods whose required affinity ties them to it."""

from collections.abc import Sequence

import numpy as np

from app.planning.eviction.actions import Proposal
from app.planning.eviction.forecast import Prediction
from app.planning.eviction.safe import SafeEvictor


def find_group(evictor: SafeEvictor, staying: Sequence[Proposal]) -> list[Proposal]:
    """Return a pod and then its followers, none of which can leave alone, if they can leave in that order.

    Call this with the evictor's check of other pods' affinity switched off.
    """
    covers = evictor.cluster.pods.covers
    tied = [each for each in staying if each.pod.template.affinity]
    for leader in staying if tied else ():
        followers = [
            each
            for each in tied
            if each is not leader and any(covers(t, leader.pod.template) for t in each.pod.template.affinity)
        ]
        if followers and isinstance(alone := evictor.assess(leader), Prediction):
            nodes = np.union1d(alone.decision.nodes, (alone.alternative or alone.decision).nodes)
            if all(_can_follow(evictor, leader, followers, node) for node in nodes.tolist()):
                return [leader, *followers]
    return []


def _can_follow(evictor: SafeEvictor, leader: Proposal, followers: list[Proposal], node: int) -> bool:
    with evictor.cluster.trial():
        evictor.try_move(leader, node)
        if not all(isinstance(evictor.try_move(each), Prediction) for each in followers):
            return False
        needed_at_home = evictor.scheduler.affinity.needed_at_home
        moved = (each.pod for each in (leader, *followers))
        return not any(needed_at_home(pod, np.array([evictor.cluster.node_of(pod)])) for pod in moved)
