"""What a strategy proposes, and the actions that a plan is a list of."""

from collections.abc import Callable

from msgspec import Struct

from app.planning.cluster.nodes import Indexes
from app.planning.replacement.model import ObstacleCode
from app.planning.report.reply import Forecast, Refusal
from app.planning.snapshot.model import Pod, Template

LATER = Refusal("wave", "It has to wait for a later wave")


class Move(Struct, frozen=True):
    """A pod that is off its node for the moment, and the nodes that the scheduler might give it."""

    pod: Pod
    targets: Indexes
    template: Template  # its replacement's


# Says what is wrong with a move, if anything. Plain text blocks the pod as `no_gain`.
MoveCheck = Callable[[Move], str | Refusal | None]


class Proposal(Struct, frozen=True):
    pod: Pod
    profile: str | None
    strategy: str
    reason: str
    must_move: bool = False  # it is made for placement, so coming back achieves nothing
    check: MoveCheck | None = None  # says why a move would not achieve the strategy's aim


class Evict(Struct, eq=False):
    proposal: Proposal
    wave: int = 1
    forecast: Forecast | None = None
    downtime: bool = False
    hazard: ObstacleCode | None = None  # what a safe plan would have blocked it as


class Cordon(Struct, frozen=True):
    node: int
    wave: int
