"""Read a snapshot from files or a cluster. A stray file in a folder is left out, with a warning."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import msgspec

from app.cli.inputs.combined import Input, read_input, require_objects
from app.cli.inputs.sources import Source
from app.cli.output.terminal import Progress
from app.intake.documents import Document
from app.intake.envelope import read_body
from app.intake.objects import RawObject, flatten
from app.planning.snapshot.decoding import decode_object, kind_of
from app.planning.snapshot.kinds import KINDS
from app.settings import Limits

# A plan that lacks some of these is wrong. One that lacks another kind is only less sure.
_ESSENTIAL_KINDS = ("Node", "Pod", "PodDisruptionBudget")
_MENTION = re.compile(rf"""kind["']?\s*:\s*["']?(?:{"|".join(_ESSENTIAL_KINDS)})(?:List)?\b""".encode())
_GZIP = b"\x1f\x8b"

Slim = tuple[str, bytes]  # an object's kind, and its JSON


def read_snapshot_files(files: Sequence[str], argument: str, limits: Limits, progress: Progress) -> Input:
    check = partial(_check_objects, limits=limits)
    found = read_input(files, limits, "max_snapshot_bytes", progress, "snapshot", _is_dispensable, check)
    return require_objects(found, argument)


def read_cluster(limits: Limits, progress: Progress, **choice: str | None) -> Input:
    text, found = as_list(slim_cluster(limits, progress, **choice)), Input()
    found.add(Source("the cluster", text), read_body(text, limits, "max_snapshot_bytes"))
    return found


def slim_cluster(
    limits: Limits, progress: Progress, context: str | None, kubeconfig: str | None, kubectl: str | None
) -> list[Slim]:
    from app.cli.cluster.client import ClusterClient
    from app.cli.cluster.listing import list_objects

    client = ClusterClient(context, kubeconfig, kubectl)
    return list(slimmed(list_objects(client, progress.warn, progress.step), limits))


def slimmed(items: Iterable[RawObject], limits: Limits) -> Iterator[Slim]:
    # A plan from files does not wait for these imports.
    from app.cli.allow_list.objects import for_planning
    from app.planning.snapshot.reader import CONFIG_KINDS

    keep = for_planning(limits)
    for item in items:
        kind = kind_of(item)
        if kind in KINDS:
            decode_object(kind, item)  # a fault is found now, while its file is at hand
        if kind in KINDS or kind in CONFIG_KINDS or kind == "Version":
            fields = keep(RawObject(kind, item.path, item.json))
            if kind != "ConfigMap" or "data" in fields:
                yield kind, msgspec.json.encode({"kind": kind} | fields)
        elif kind.removesuffix("List") in _ESSENTIAL_KINDS:  # an empty list: the cluster has none
            yield kind, bytes(item.json)


def as_list(objects: Iterable[Slim]) -> bytes:
    return b'{"apiVersion":"v1","kind":"List","items":[\n%s\n]}\n' % b",\n".join(json for _, json in objects)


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
