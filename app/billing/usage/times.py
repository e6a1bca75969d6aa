"""The times at which a pod was seen, packed so that regular reports take no room.

A late sighting holds until the next one, even if that showed nothing new, so no time can be forgotten.
This is a storage format: zlib over a JSON list of [gap, count], where the first gap counts from 0.
"""

import zlib
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate, chain, groupby, repeat

import msgspec

# About seven weeks. A report rewrites only the spans that it falls in, however old the pod is.
SPAN_SECONDS = 2**22

PackedTimes = Mapping[int, bytes]  # by the number of the span

_RUNS = msgspec.json.Decoder(list[list[int]])


def unpacked(spans: PackedTimes) -> list[int]:
    """In order."""
    return [time for span in sorted(spans) for time in _times(_runs(spans[span]))]


def with_times(spans: PackedTimes, times: Iterable[int]) -> dict[int, bytes]:
    """Return the spans that these times change."""
    by_span = groupby(sorted(times), lambda time: time // SPAN_SECONDS)
    packed = {span: _with(_runs(spans.get(span)), list(within)) for span, within in by_span}
    return {span: each for span, each in packed.items() if each != spans.get(span)}


def _with(runs: list[list[int]], times: Collection[int]) -> bytes:
    last = sum(gap * count for gap, count in runs)
    if min(times) <= last:
        known = set(_times(runs))
        if known.issuperset(times):  # a report that is sent again adds nothing
            times = []
        else:
            runs, last, times = [], 0, sorted(known.union(times))
    for time in times:
        if runs and runs[-1][0] == time - last:
            runs[-1][1] += 1
        else:
            runs.append([time - last, 1])
        last = time
    return zlib.compress(msgspec.json.encode(runs))


def _runs(packed: bytes | None) -> list[list[int]]:
    return _RUNS.decode(zlib.decompress(packed)) if packed else []


def _times(runs: Iterable[list[int]]) -> Iterable[int]:
    return accumulate(chain.from_iterable(repeat(gap, count) for gap, count in runs))
