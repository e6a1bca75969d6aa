"""Decode one object into the fields that planning reads."""

from typing import Any

import msgspec

from app.errors import InvalidInputError, join_path
from app.intake.objects import RawObject, decode
from app.kube.quantity import parse_milli, whole
from app.planning.snapshot import wire
from app.settings import Limits

_DECODERS = {kind: msgspec.json.Decoder(fields) for kind, (_, fields) in wire.KINDS.items()}
_ANY: msgspec.json.Decoder[Any] = msgspec.json.Decoder()


class _Head(wire.Wire):
    api_version: str | None = None


_HEAD = msgspec.json.Decoder(_Head)


def kind_of(item: RawObject) -> str:
    """Return the object's kind, or nothing if another API group only borrows a name that planning reads."""
    if item.kind == "Pod":
        return item.kind
    if not item.kind:
        return _guess_kind(item)
    if item.kind in wire.KINDS and (version := decode(_HEAD, item.json, item.path).api_version):
        return item.kind if version.rpartition("/")[0] in (wire.KINDS[item.kind][0], "", "extensions") else ""
    return item.kind


def _guess_kind(item: RawObject) -> str:
    """Items cut out of a raw API list have lost their kind; pods, nodes and budgets show it anyway."""
    fields = decode_any(item)
    present = {
        key for part in ("spec", "status") if isinstance(fields.get(part), dict) for key in fields[part]
    }
    for key, kind in (
        ("containers", "Pod"),
        ("allocatable", "Node"),
        ("disruptionsAllowed", "PodDisruptionBudget"),
    ):
        if key in present:
            return kind
    raise InvalidInputError.at(
        join_path(item.path, "kind"),
        "missing; send Kubernetes objects as kubectl prints them, or an envelope that holds them in snapshot",
    )


def decode_object(kind: str, item: RawObject) -> Any:
    """Return the object as its class in `wire.KINDS`."""
    try:
        return _DECODERS[kind].decode(item.json)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # Kubernetes reads an explicit null as absent. That is rare, so only this second try pays for it.
        return decode(_DECODERS[kind], msgspec.json.encode(decode_any(item)), item.path)


def decode_any(item: RawObject) -> Any:
    return without_nulls(decode(_ANY, item.json, item.path))


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [without_nulls(inner) for inner in value if inner is not None]
    return value


def amounts(quantities: wire.Quantities, path: str, limits: Limits) -> dict[str, int]:
    """Return CPU in millicores and everything else in whole units."""
    parsed = {}
    for name, quantity in quantities.items():
        try:
            milli = parse_milli(quantity, limits)
        except ValueError as error:
            raise InvalidInputError.at(join_path(path, name), str(error)) from None
        parsed[name] = milli if name == "cpu" else whole(milli)
    return parsed
