"""Read a snapshot's files. A stray file in a folder or an archive is left out, with a warning."""

import re
from collections.abc import Sequence
from functools import partial

from app.cli.inputs.combined import Input, read_input, require_objects
from app.cli.inputs.sources import Source
from app.cli.output.terminal import Progress
from app.intake.documents import Document
from app.intake.objects import flatten
from app.planning.snapshot.decoding import decode_object, kind_of
from app.planning.snapshot.kinds import KINDS
from app.settings import Limits

# A plan that lacks some of these is wrong. One that lacks another kind is only less sure.
_ESSENTIAL_KINDS = ("Node", "Pod", "PodDisruptionBudget")
_MENTION = re.compile(rf"""kind["']?\s*:\s*["']?(?:{"|".join(_ESSENTIAL_KINDS)})(?:List)?\b""".encode())
_GZIP = b"\x1f\x8b"


def read_snapshot_files(files: Sequence[str], argument: str, limits: Limits, progress: Progress) -> Input:
    check = partial(_check_objects, limits=limits)
    found = read_input(files, limits, "max_snapshot_bytes", progress, "snapshot", _is_dispensable, check)
    return require_objects(found, argument)


def _is_dispensable(source: Source, text: bytes | memoryview) -> bool:
    """A file that cannot be decompressed may hold anything."""
    if source.is_named or text[:2] == _GZIP:
        return False
    return source.kind not in _ESSENTIAL_KINDS if source.kind else not _MENTION.search(text)


def _check_objects(documents: Sequence[Document], limits: Limits) -> None:
    """Raise now what planning would raise for these objects."""
    for item in flatten(documents, limits, "max_snapshot_objects", []):
        if (kind := kind_of(item)) in KINDS:
            decode_object(kind, item)
