"""What a strategy proposes, and the actions that a plan is a list of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from app.planning.cluster.nodes import Indexes
from app.planning.report.reply import Forecast, Refusal
from app.planning.snapshot.model import Pod

LATER = Refusal("wave", "It has to wait for a later wave")


class Move(NamedTuple):
    """A pod that is off its node for the moment, and the nodes that the scheduler might give it."""

    pod: Pod
    targets: Indexes


MoveCheck = Callable[[Move], str | None]  # says what is wrong with a move, if anything


class Proposal(NamedTuple):
    pod: Pod
    profile: str | None
    strategy: str
    reason: str
    must_move: bool = False  # it is made for placement, so coming back achieves nothing
    check: MoveCheck | None = None  # says why a move would not achieve the strategy's aim


@dataclass(slots=True)
class Evict:
    proposal: Proposal
    wave: int = 1
    forecast: Forecast | None = None


class Cordon(NamedTuple):
    node: int
    wave: int
