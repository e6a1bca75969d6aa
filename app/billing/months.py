"""Calendar months in an account's time zone. A month is written YYYY-MM, and a time is in Unix seconds."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo


def month_of(time: int, zone: str) -> str:
    local = datetime.fromtimestamp(time, ZoneInfo(zone))
    month = f"{local.year}-{local.month:02}"
    # Where clocks go back across midnight, the last day of a month comes again after the next has begun.
    return month if time < bounds(month, zone)[1] else following(month)


def following(month: str) -> str:
    years, index = divmod(int(month[5:]), 12)
    return f"{int(month[:4]) + years}-{index + 1:02}"


@lru_cache(maxsize=4096)
def bounds(month: str, zone: str) -> tuple[int, int]:
    """When the month starts, and when the next one does."""
    start, end = (
        int(datetime(int(each[:4]), int(each[5:]), 1, tzinfo=ZoneInfo(zone)).timestamp())
        for each in (month, following(month))
    )
    return start, end


def moment(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)
