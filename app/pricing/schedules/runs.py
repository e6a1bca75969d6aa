"""How many times a CronJob runs in a period, and for how long, under its concurrency policy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from app.pricing.schedules.cron import DAY, Block, Cron, parse_schedule, parse_zone
from app.settings import Limits

POLICIES = ("Allow", "Forbid", "Replace")
MONTHS_A_YEAR = 12

# Monthly figures are a twelfth of one fixed year of 8,760 hours, so that they do not move from day to day.
_YEAR_START = int(datetime(2030, 1, 1, tzinfo=UTC).timestamp())
_YEAR = 365 * DAY
# One step is about the work of handling one firing.
_STEPS_A_DAY = 10
_CLOCK_CHANGE_STEPS = 30

Runs = dict[int, int]  # how many runs there are of each length in seconds


class Schedule(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    cron: str = msgspec.field(name="schedule")
    time_zone: str
    policy: str
    starting_deadline: int | None


class RunCounter:
    """Counts runs for one request, within its allowance of work."""

    __slots__ = ("_counted", "_limits", "_steps")

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._steps = 0
        self._counted: dict[tuple[Schedule, int, int, int], Runs] = {}

    def in_a_year(self, schedule: Schedule, run_seconds: int) -> Runs:
        in_utc = msgspec.structs.replace(schedule, time_zone="UTC")
        return self.between(in_utc, run_seconds, _YEAR_START, _YEAR_START + _YEAR)

    def between(self, schedule: Schedule, run_seconds: int, start: int, end: int) -> Runs:
        """Count the runs that start in [start, end)."""
        key = (schedule, run_seconds, start, end)
        if key not in self._counted:
            self._counted[key] = self._count(*key)
        return self._counted[key]

    def _count(self, schedule: Schedule, run_seconds: int, start: int, end: int) -> Runs:
        cron, zone = parse_schedule(schedule.cron), parse_zone(schedule.time_zone)
        if isinstance(cron, Cron):
            clock_changes = 0 if schedule.time_zone == "UTC" else 1 + 2 * (end - start) // _YEAR
            days = (end - start + run_seconds) // DAY + 1
            self._spend(days * _STEPS_A_DAY + clock_changes * len(cron.times) * _CLOCK_CHANGE_STEPS)
        if schedule.policy == "Allow" or run_seconds <= cron.least_gap:
            return {run_seconds: sum(len(times) for _, times in cron.blocks(start, end, zone))}
        if schedule.policy == "Replace":
            return _replacing(self._firings(cron.blocks(start, end + run_seconds, zone)), run_seconds, end)
        firings = self._firings(cron.blocks(start, end, zone))
        return {run_seconds: _one_at_a_time(firings, run_seconds, schedule.starting_deadline, start, end)}

    def _firings(self, blocks: Iterable[Block]) -> Iterator[int]:
        for base, times in blocks:
            self._spend(len(times))
            yield from map(base.__add__, times)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._limits.max_schedule_steps:
            remedy = "quote a shorter period, or fewer CronJobs at a time"
            raise self._limits.exceeded("max_schedule_steps", "The work of counting CronJob runs", remedy)


def _replacing(firings: Iterator[int], run_seconds: int, end: int) -> Runs:
    """Each firing ends the run before it."""
    gaps: Counter[int] = Counter()
    started = next(firings, end)
    for firing in firings:
        if started >= end:
            break
        gaps[firing - started] += 1
        started = firing
    runs = Counter({run_seconds: int(started < end)})
    for gap, count in gaps.items():
        runs[min(gap, run_seconds)] += count
    return runs


def _one_at_a_time(
    firings: Iterator[int], run_seconds: int, deadline: int | None, start: int, end: int
) -> int:
    """A firing during a run is held back. The latest such starts when the run ends, unless it is too late."""
    latest = run_seconds if deadline is None else deadline
    runs, free_at, missed = 0, start, None
    for firing in firings:
        if missed is not None and free_at < firing and free_at - missed <= latest:
            runs, free_at = runs + 1, free_at + run_seconds
        if firing >= free_at:
            runs, free_at, missed = runs + 1, firing + run_seconds, None
        else:
            missed = firing
    return runs + (missed is not None and free_at < end and free_at - missed <= latest)
