"""OpenAPI components for the replies that are msgspec structs.

A struct's component has the name of its class, or the name in its class variable `component`.
"""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgspec
from msgspec import Struct

Json = dict[str, Any]

_FOLDER = "#/components/schemas/"


def reference(struct: type[Struct]) -> Json:
    return {"$ref": _FOLDER + _name(struct)}


def add_components(components: Json, replies: Iterable[type[Struct]]) -> None:
    """Describe the replies, and every struct inside them."""
    structs: list[type[Struct]] = []
    for reply in replies:
        _collect(reply, structs)
    references, described = msgspec.json.schema_components(structs, ref_template="{name}")
    names = {each["$ref"]: _name(struct) for each, struct in zip(references, structs, strict=True)}
    for each, struct in zip(references, structs, strict=True):
        component = _as_reply(described[each["$ref"]], names)
        component["required"] = list(_always_sent(struct))
        known = components.setdefault(_name(struct), component)
        if known["properties"].keys() != component["properties"].keys():
            raise ValueError(f"Two components are named {_name(struct)}; rename {struct}")


def _name(struct: type[Struct]) -> str:
    return str(vars(struct).get("component", struct.__name__))


def _collect(annotation: Any, structs: list[type[Struct]]) -> None:
    inner = get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Struct) and annotation not in structs:
        structs.append(annotation)
        inner = tuple(field.type for field in msgspec.structs.fields(annotation))
    for each in inner:
        _collect(each, structs)


def _always_sent(struct: type[Struct]) -> Iterator[str]:
    omits_defaults = struct.__struct_config__.omit_defaults
    for field in msgspec.structs.fields(struct):
        if field.required or not (omits_defaults or field.default is msgspec.UNSET):
            yield field.encode_name


def _as_reply(schema: Json, names: dict[str, str]) -> Json:
    """Point references at their components. Defaults and class names tell a caller nothing."""
    result = {key: value for key, value in schema.items() if key not in ("default", "title")}
    if "enum" in result:
        result["type"] = "string"  # client generators need it
    for key, value in result.items():
        if key == "$ref":
            result[key] = _FOLDER + names[value]
        elif key == "properties":
            result[key] = {name: _as_reply(each, names) for name, each in value.items()}
        elif key in ("anyOf", "prefixItems"):
            result[key] = [_as_reply(each, names) for each in value]
        elif isinstance(value, dict):
            result[key] = _as_reply(value, names)
    return result
