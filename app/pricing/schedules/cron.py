"""When a CronJob's schedule fires, by the rules of the Kubernetes controller."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo, available_timezones

from cronsim.cronsim import CronSimError, Field

from app.errors import shown, suggestion
from app.kube.quantity import parse_duration

DAY = 86400
_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FIELDS = (Field.MINUTE, Field.HOUR, Field.DAY, Field.MONTH, Field.DOW)
_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=(\S+)\s+")
# cronsim also knows L, W and #, which Kubernetes refuses.
_TERM = re.compile(r"(?:\*|(?:\d+|[A-Z]{3})(?:-(?:\d+|[A-Z]{3}))?)(?:/\d+)?", re.ASCII)
_MAX_LENGTH = 1000
_REMEDY = "write five fields, as in '30 2 * * MON-FRI', or a macro such as @daily"

Block = tuple[int, Sequence[int]]  # a time, and the seconds after it at which the schedule fires


@dataclass(frozen=True, slots=True)
class Every:
    """`@every 90m`, counted from the start of the period."""

    least_gap: int

    def blocks(self, start: int, end: int, _: ZoneInfo) -> Iterator[Block]:
        yield start, range(0, end - start, self.least_gap)


@dataclass(frozen=True, slots=True)
class Cron:
    times: tuple[int, ...]  # seconds after midnight
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]  # Sunday is 0
    either_day: bool
    least_gap: int  # no two firings are closer than this

    def blocks(self, start: int, end: int, zone: ZoneInfo) -> Iterator[Block]:
        """Yield the firings in [start, end), a day at a time."""
        day, last = (datetime.fromtimestamp(moment, zone).date() for moment in (start, end))
        while day <= last:
            following = day + timedelta(days=1)
            if self._fires_on(day):
                base = _midnight(day, zone)
                regular = _midnight(following, zone) - base == DAY
                times = self.times if regular else self._times_as_clocks_change(day, base, zone)
                if base < start or base + 2 * DAY > end:
                    times = times[bisect_left(times, start - base) : bisect_left(times, end - base)]
                yield base, times
            day = following

    def _fires_on(self, day: date) -> bool:
        by_date, by_weekday = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        return day.month in self.months and (
            by_date or by_weekday if self.either_day else by_date and by_weekday
        )

    def _times_as_clocks_change(self, day: date, base: int, zone: ZoneInfo) -> tuple[int, ...]:
        """A time that the clocks skip does not fire, and one that they repeat fires twice."""
        moments = set()
        for seconds in self.times:
            wall = datetime.combine(day, time(seconds // 3600, seconds // 60 % 60), zone)
            first, second = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
            if first <= second:
                moments |= {first - base, second - base}
        return tuple(sorted(moments))


def _midnight(day: date, zone: ZoneInfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())


def split_zone(schedule: str) -> tuple[str, str | None]:
    """Take off the `CRON_TZ=` that older manifests start a schedule with."""
    schedule = schedule.strip()
    prefix = _ZONE_PREFIX.match(schedule)
    return (schedule[prefix.end() :], prefix[1]) if prefix else (schedule, None)


@cache
def _zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def parse_zone(name: str) -> ZoneInfo:
    """Raises ValueError, which says what to write."""
    if name not in _zone_names():
        raise ValueError(f"{shown(name)} is not a time zone; {_zone_remedy(name[:100])}")
    return ZoneInfo(name)


def _initial(zone: str) -> str:
    return zone.rpartition("/")[2].strip()[:1].lower()


@cache
def _zones_by_initial() -> dict[str, list[str]]:
    ordered = sorted(sorted(_zone_names()), key=_initial)
    return {initial: list(zones) for initial, zones in groupby(ordered, _initial)}


@lru_cache(maxsize=256)
def _zone_remedy(name: str) -> str:
    """Comparing a name with every zone takes milliseconds, so only cities with its initial are tried."""
    remedy = suggestion(name, _zones_by_initial().get(_initial(name), ()))
    return remedy if remedy.endswith("?") else "write one such as Asia/Shanghai"


def api_server_objection(cron: str, prefixed_zone: str | None) -> str | None:
    """Return what to change in a schedule that can be read, but that the API server refuses."""
    if prefixed_zone:
        return "name the zone in timeZone instead"
    fields = cron.split()
    if len(fields) == len(_FIELDS) and any("7" in term.partition("/")[0] for term in fields[-1].split(",")):
        return "write Sunday as 0 or SUN, not 7"
    return None


@lru_cache(maxsize=256)
def parse_schedule(text: str) -> Cron | Every:
    """Raises ValueError, which says what to write."""
    if text.startswith("@every "):
        return Every(max(int(parse_duration(text.removeprefix("@every ").strip())), 1))
    parts = _MACROS.get(text, text).upper().replace("?", "*").split()
    if len(parts) != len(_FIELDS) or len(text) > _MAX_LENGTH:
        raise ValueError(f"{shown(text)} is not a schedule; {_REMEDY}")
    try:
        minutes, hours, days, months, weekdays = map(_values, _FIELDS, parts)
    except CronSimError as error:
        raise ValueError(f"{shown(text)} has a {str(error).lower()}; {_REMEDY}") from None
    times = tuple(sorted(hour * 3600 + minute * 60 for hour in hours for minute in minutes))
    restricted = [not {"*", "*/1"} & set(part.split(",")) for part in (parts[2], parts[4])]
    return Cron(times, days, months, weekdays, all(restricted), _least_gap(minutes))


def _least_gap(minutes: frozenset[int]) -> int:
    """Clocks change by whole half hours, so this holds in any zone."""
    marks = sorted({minute % 30 for minute in minutes})
    return 60 * min(later - earlier for earlier, later in pairwise([*marks, marks[0] + 30]))


def _values(field: Field, text: str) -> frozenset[int]:
    values: set[int] = set()
    for term in text.split(","):
        if not _TERM.fullmatch(term):
            raise CronSimError(field.msg())
        found = {value for value in field.parse(term) if isinstance(value, int)}
        if field is Field.DOW:  # 7 is Sunday where it is written, but a step ends at Saturday
            found = {value % 7 for value in found if value < 7 or "7" in term.partition("/")[0]}
        values |= found
    return frozenset(values)
