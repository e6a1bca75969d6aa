"""How long one Job takes, and how many seconds its pods are billed for."""

import msgspec

from app.pricing.schedules.runs import Runs
from app.pricing.tariff import Tariff


class JobRun(msgspec.Struct, gc=False):
    """Pods of `pod_seconds` each start `parallelism` at a time, until enough have completed or time is up."""

    pod_seconds: int
    parallelism: int = 1
    completions: int = 1
    deadline: int | None = None

    @property
    def seconds(self) -> int:
        whole = -(-self.completions // self.parallelism) * self.pod_seconds
        return whole if self.deadline is None else min(whole, self.deadline)

    def billed_seconds(self, runs: Runs, tariff: Tariff) -> int:
        """Sum the pods of these runs, some of which were cut short. Each pod is rounded up on its own."""
        return sum(self._billed(seconds, tariff) * count for seconds, count in runs.items() if seconds)

    def _billed(self, seconds: int, tariff: Tariff) -> int:
        rounds, rest = divmod(seconds, self.pod_seconds)
        completed = min(rounds * self.parallelism, self.completions)
        stopped = min(self.parallelism, self.completions - completed) if rest else 0
        return completed * tariff.billed_seconds(self.pod_seconds) + stopped * tariff.billed_seconds(rest)
