from abc import abstractmethod

from app.planning.eviction.actions import Move
from app.planning.eviction.safe import SafeEvictor
from app.planning.strategies.base import A, Strategy
from app.planning.strategies.handle import Handle


class SafeStrategy(Strategy[A]):
    def __init__(self, args: A, handle: Handle, evictor: SafeEvictor) -> None:
        super().__init__(args, handle)
        self.evictor = evictor
        evictor.checks.append(self.harm)

    @abstractmethod
    def harm(self, move: Move) -> str | None:
        """Say how any strategy's move would create what this strategy removes."""
