"""Check plain data against a type, with errors that suggest the nearest name."""

from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from app.errors import InvalidInputError, join_path, suggestion
from app.intake.objects import field_error

T = TypeVar("T")


def convert(data: Any, target: type[T], path: str) -> T:
    try:
        return msgspec.convert(data, target)
    except msgspec.ValidationError as error:
        refusal = field_error(error, path)
    fault, shape = refusal.faults[0], msgspec.inspect.type_info(target)
    if fault.message.startswith("Object contains unknown field"):
        name = fault.message.partition("`")[2].removesuffix("`")
        message = f"unknown or not supported; {suggestion(name, _names(shape, fields=True))}"
        raise InvalidInputError.at(join_path(fault.path, name), message)
    if fault.message.startswith("Invalid enum value"):
        value = fault.message.removeprefix("Invalid enum value ")
        raise InvalidInputError.at(
            fault.path, f"{value} is unknown; {suggestion(value, _names(shape, fields=False))}"
        )
    raise refusal


def _names(shape: msgspec.inspect.Type, *, fields: bool) -> list[str]:
    """List a type's field names, or else its literal values, at every depth."""
    inner: list[msgspec.inspect.Type] = []
    own: list[str] = []
    match shape:
        case msgspec.inspect.StructType():
            inner = [each.type for each in shape.fields]
            own = [each.encode_name for each in shape.fields] if fields else []
        case msgspec.inspect.UnionType():
            inner = list(shape.types)
        case msgspec.inspect.VarTupleType():
            inner = [shape.item_type]
        case msgspec.inspect.LiteralType() if not fields:
            own = [str(value) for value in shape.values]
    return own + [name for each in inner for name in _names(each, fields=fields) if name]
