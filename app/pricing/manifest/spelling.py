"""Find the misspelt key behind a missing field. Kubernetes would drop it, and the price would be wrong."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

import msgspec
from msgspec import Raw

from app.errors import join_path, shown
from app.intake.objects import RawObject, decode
from app.pricing.findings import Findings

_MAPPING = msgspec.json.Decoder(dict[str, Raw])
_MAPPINGS = msgspec.json.Decoder(list[dict[str, Raw]] | None)
_LEAST_LIKENESS = 0.8
_OTHER_NAMES = {"replicacount": "replicas"}


def refuse_near_misses(
    raw: RawObject, path: str, field: str, findings: Findings, lists: Sequence[str] = ()
) -> None:
    """Check the mapping at the dotted `path` or, if `lists` are named, each mapping in those lists of it."""
    mapping = decode(_MAPPING, raw.json, raw.path)
    for step in filter(None, path.split(".")):
        mapping = decode(_MAPPING, mapping[step], raw.path)
    places = [] if lists else [(path, mapping)]
    for name in filter(mapping.__contains__, lists):
        entries = decode(_MAPPINGS, mapping[name], raw.path) or ()
        places += [(join_path(path, f"{name}[{index}]"), entry) for index, entry in enumerate(entries)]
    for place, keys in places:
        for key in keys:
            if key != field and _is_near(key[:40], field):
                whole_path = join_path(raw.path, join_path(place, key))
                findings.refuse(whole_path, f"{shown(key)} is not a field; did you mean {field}?")


@lru_cache(maxsize=1024)
def _is_near(key: str, field: str) -> bool:
    key = key.lower()
    return _OTHER_NAMES.get(key) == field or SequenceMatcher(None, key, field).ratio() >= _LEAST_LIKENESS
