"""Load options from a query string or an envelope, with errors that name the field and say how to fix it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from marshmallow import EXCLUDE, Schema, ValidationError, fields, validates_schema

from app.errors import Fault, InvalidInputError, join_path, shown, suggestion
from app.kube.selectors import split_names

_MAX_UNKNOWN_REPORTED = 20


class Options(Schema):
    """A schema that refuses an unknown name and suggests the nearest one."""

    class Meta:
        unknown = EXCLUDE

    def names(self) -> dict[str, fields.Field[Any]]:
        return {field.data_key or name: field for name, field in self.load_fields.items()}

    @validates_schema(pass_original=True, skip_on_field_errors=False)
    def _refuse_unknown(self, _: object, original: object, **__: object) -> None:
        if not isinstance(original, Mapping):
            return
        known = self.names()
        if unknown := [str(name) for name in original if name not in known][:_MAX_UNKNOWN_REPORTED]:
            raise ValidationError({name: [f"unknown option; {suggestion(name, known)}"] for name in unknown})


class Whole(fields.Integer):
    """An integer, or its digits as text. Unlike the base class it never truncates 1.5 to 1."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        if isinstance(value, float) and not value.is_integer():
            raise self.make_error("invalid", input=value)
        return super()._deserialize(value, attr, data, **kwargs)


class Percent(Whole):
    """A whole percentage, with or without its sign."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        try:
            bare = value.strip().removesuffix("%") if isinstance(value, str) else value
            return super()._deserialize(bare, attr, data, **kwargs)
        except ValidationError:
            raise ValidationError(
                f"{shown(value)} is not a whole percentage; write one such as 85%"
            ) from None


class Time(fields.DateTime):
    """An RFC 3339 time with its offset, loaded as UTC."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> datetime:
        try:
            text = value.strip().upper()
            if text[-6:-5] == " ":  # an unescaped + in a query string arrives as a space
                text = f"{text[:-6]}+{text[-5:]}"
            moment = datetime.fromisoformat(text)
            if moment.tzinfo and 1970 <= moment.year <= 9000:
                return moment.astimezone(UTC)
        except (AttributeError, ValueError):
            pass
        raise ValidationError(
            f"{shown(value)} is not an RFC 3339 time between 1970 and 9000; "
            "write one with its offset, such as 2030-01-31T08:00:00Z"
        )


class Choice(fields.String):
    """One of a fixed set of names."""

    def __init__(self, choices: Iterable[str], **kwargs: Any) -> None:
        self.choices = tuple(choices)
        super().__init__(**kwargs)
        self.metadata = {**self.metadata, "enum": list(self.choices)}

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        if value not in self.choices:
            raise ValidationError(f"{shown(value)} is unknown; {suggestion(str(value), self.choices)}")
        return str(value)


def load(schema: Schema, data: object, path: str = "") -> Any:
    try:
        return schema.load(data)  # type: ignore[arg-type]  # marshmallow refuses other types itself
    except ValidationError as error:
        raise InvalidInputError.of(list(_faults(error.messages, path))) from None


def load_options(schema: Options, query: Iterable[tuple[str, str]], envelope: Mapping[str, Any]) -> Any:
    """Load the options of both places together.

    In the query, lists are comma-separated, repeated or JSON, and nested options have dotted names.
    """
    given = _from_query(schema, query)
    if twice := sorted(given.keys() & envelope.keys()):
        raise InvalidInputError.of(
            [Fault(name, "given in both the query and the body; keep one") for name in twice]
        )
    return load(schema, {**envelope, **given})


def _from_query(schema: Options, query: Iterable[tuple[str, str]]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, text in query:
        *parents, leaf = name.split(".", 2)
        field = _field_at(schema, [*parents, leaf])
        target = given
        for parent in parents:
            target = target.setdefault(parent, {})
            if not isinstance(target, dict):
                raise InvalidInputError.at(name, f"{parent} is given both whole and in parts; keep one")
        if isinstance(field, fields.List):
            items = _list(name, text)
            earlier = target.get(leaf)
            target[leaf] = earlier + items if isinstance(earlier, list) else items
            continue
        value = _json(name, text) if isinstance(field, fields.Nested | fields.Dict) else text
        if target.setdefault(leaf, value) != value:
            raise InvalidInputError.at(name, "given twice, with different values; keep one")
    return given


def _field_at(schema: Schema | None, names: list[str]) -> fields.Field[Any] | None:
    field = None
    for name in names:
        field = schema.names().get(name) if isinstance(schema, Options) else None
        schema = field.schema if isinstance(field, fields.Nested) else None
    return field


def _list(name: str, text: str) -> list[object]:
    items = _json(name, text) if text.lstrip().startswith(("[", "{")) else split_names(text)
    return items if isinstance(items, list) else [items]


def _json(name: str, text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise InvalidInputError.at(
            name, f"write JSON here, or set one part, as in {name}.key=value"
        ) from None


def _faults(messages: object, path: str) -> Iterator[Fault]:
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            step = f"[{key}]" if isinstance(key, int) else "" if key == "_schema" else str(key)
            yield from _faults(inner, join_path(path, step))
    elif isinstance(messages, list):
        for message in messages:
            yield from _faults(message, path)
    else:
        yield Fault(path, str(messages))


def rfc3339(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def about(description: str) -> dict[str, Any]:
    return {"metadata": {"description": description}}


class Moment(Time):
    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str | None:
        return None if value is None else rfc3339(value)
