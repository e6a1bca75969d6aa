"""The OpenAPI 3.1 document, generated from the routes' declarations and schemas."""

import copy
import inspect
import re
from collections import defaultdict
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeGuard

import yaml
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Flask
from marshmallow import Schema, fields
from msgspec import Struct
from werkzeug.routing import Rule

from app import errors
from app.api.components import Json, add_components, reference
from app.api.operations import Operation, operation_of
from app.api.problems import MEDIA_TYPE

_DESCRIPTION = """\
Prices Kubernetes workloads and plans evictions.

A body of Kubernetes objects is either the objects themselves, as JSON or YAML, with options in the query, \
or a JSON envelope that holds the objects and the options. It may be gzipped. Its `Content-Type` is ignored.

Money is a decimal string. Errors are RFC 9457 problem documents with a stable `code`."""
_PATH_ARGUMENT = re.compile(r"<(?:[^<>:]+:)?(\w+)>")
_OF_ACCESS = (errors.UnauthorizedError, errors.DatabaseUnavailableError)
_OF_BODIES = (errors.MalformedBodyError, errors.RequestTimeoutError, errors.InvalidInputError)
_OF_ANY_REQUEST = (errors.MalformedRequestError, errors.ForbiddenError, errors.TooLargeError)
_JSON = "application/json"
_TYPES = {_JSON: "object", "application/yaml": "object", "text/csv": "string", "text/plain": "string"}
_TEXT = {"type": "string"}
_BYTES = {"type": "string", "format": "binary"}
# A choice of types is left to descriptions. From `anyOf`, generators make classes that drop unknown fields.
_DOCUMENT = {"description": "A JSON object, or the bytes of a file of one of the other types."}
_OBJECTS = {"description": "A Kubernetes object, a list of them, or their YAML text."}


def describe(app: Flask, prefix: str = "") -> Json:
    """`prefix` is the path under which the app is mounted."""
    marshmallow = MarshmallowPlugin()
    spec = APISpec(
        title="podplan",
        version=version("podplan"),
        openapi_version="3.1.0",
        info={"description": _DESCRIPTION},
        servers=[{"url": prefix or "/"}],
        plugins=[marshmallow],
    )
    spec.components.security_scheme(
        "token", {"type": "http", "scheme": "bearer", "description": "From `podplan token create`."}
    )
    structs: list[type[Struct]] = [errors.Problem]
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        if declared := operation_of(view):
            structs += filter(_is_struct, [declared.body, declared.reply])
            if declared.envelope:
                envelope = marshmallow.resolver.resolve_schema_dict(_envelope(declared, declared.envelope))  # type: ignore[union-attr]
                spec.components.schema(_envelope_name(rule), envelope)
            methods = (rule.methods or set()) - {"HEAD", "OPTIONS"}
            described = _operation(rule, declared, inspect.getdoc(view) or "")
            spec.path(
                _PATH_ARGUMENT.sub(r"{\1}", rule.rule),
                operations={method.lower(): described for method in methods},
            )
    document = spec.to_dict()
    add_components(document["components"]["schemas"], structs)
    return document


def _is_struct(shape: object) -> TypeGuard[type[Struct]]:
    return isinstance(shape, type) and issubclass(shape, Struct)


def _schema(shape: object) -> object:
    """apispec describes marshmallow's schemas by itself."""
    return reference(shape) if _is_struct(shape) else shape


def _operation(rule: Rule, declared: Operation, description: str) -> Json:
    body = _body_content(rule, declared)
    described = {
        "operationId": rule.endpoint.replace(".", "_"),
        "tags": [rule.endpoint.partition(".")[0].replace("_", " ")],
        "summary": declared.summary,
        "description": description,
        "parameters": _parameters(rule, declared),
        "responses": _replies(declared) | _problems(declared, has_body=bool(body)),
        "security": [],
    }
    if declared.scope:
        described["description"] = f"{description}\n\nScope: `{declared.scope}`."
        described["security"] = [{"token": [declared.scope]}, {}]
    if body:
        described["requestBody"] = {"required": True, "content": body}
    return described


def _parameters(rule: Rule, declared: Operation) -> list[Json]:
    parameters: list[Json] = [
        {"in": "path", "name": name, "required": True, "schema": _TEXT}
        for name in _PATH_ARGUMENT.findall(rule.rule)
    ]
    parameters += [
        {"in": "header", "name": name, "description": text, "schema": _TEXT}
        for name, text in declared.headers.items()
    ]
    if declared.options:
        examples = _query_example(declared)
        shown: Json = {
            name: _with_example(field, examples[name]) if name in examples else field
            for name, field in _query_fields(declared).items()
        }
        parameters.append({"in": "query", "schema": Schema.from_dict(shown)})
    return parameters


def _query_fields(declared: Operation) -> dict[str, fields.Field[Any]]:
    options = declared.options().names() if declared.options else {}
    return {name: field for name, field in options.items() if _fits_in_query(field)}


def _query_example(declared: Operation) -> Json:
    """The example's options, to show in the query. In the body they would clash with a reader's own."""
    if not declared.envelope or not isinstance(declared.example, dict):
        return {}
    return {name: declared.example[name] for name in _query_fields(declared) if name in declared.example}


def _with_example(field: fields.Field[Any], example: object) -> fields.Field[Any]:
    changed = copy.copy(field)
    changed.metadata = {**field.metadata, "example": example}
    return changed


def _fits_in_query(field: fields.Field[Any]) -> bool:
    inner = field.inner if isinstance(field, fields.List) else field
    return not isinstance(inner, fields.Nested | fields.Dict | fields.Raw)


def _body_content(rule: Rule, declared: Operation) -> Json:
    # A generated client takes the body's type from the first entry, so JSON, which allows any, goes first.
    accepted = sorted(declared.accepts, key=lambda media_type: media_type != _JSON)
    content: Json = {each: {"schema": _DOCUMENT if each == _JSON else _BYTES} for each in accepted}
    if declared.body:
        content[_JSON] = {"schema": _schema(declared.body)}
    if declared.envelope:
        name = _envelope_name(rule)
        objects = {
            "description": f"A Kubernetes object, a list of them, or a `{name}` with objects and options.",
            "if": {"type": "object", "not": {"required": ["kind"]}, "required": [declared.envelope]},
            "then": {"$ref": f"#/components/schemas/{name}"},
        }
        content = {_JSON: {"schema": objects}, "application/yaml": {"schema": _TEXT}}
    if declared.example is not None:
        for media_type, example in _examples(declared).items():
            if media_type in content:
                content[media_type]["example"] = example
    return content


def _envelope_name(rule: Rule) -> str:
    return re.sub(r"\W", "", rule.rule.title()) + "Envelope"


def _envelope(declared: Operation, key: str) -> Json:
    holder = {"type": "object", "required": [key], "properties": {key: _OBJECTS}}
    return {"allOf": [holder, declared.options] if declared.options else [holder]}


def _examples(declared: Operation) -> Json:
    example = declared.example
    if in_query := _query_example(declared):
        example = {name: value for name, value in example.items() if name not in in_query}
    as_yaml = example if isinstance(example, str) else yaml.safe_dump(example, sort_keys=False)
    return {_JSON: example, "application/yaml": as_yaml}


def _replies(declared: Operation) -> Json:
    # A generated client takes the reply's type from the first entry, and bytes serve for every format.
    produced = sorted(declared.produces, key=lambda media_type: media_type in _TYPES)
    content: Json = {
        each: {"schema": {"type": _TYPES[each]} if each in _TYPES else _BYTES} for each in produced
    }
    if declared.reply:
        content = {_JSON: {"schema": _schema(declared.reply)}} | content
    if declared.reply_example is not None:
        content[_JSON]["example"] = declared.reply_example
    return {
        str(status): {"description": HTTPStatus(status).phrase, "content": content}
        for status in declared.statuses
    }


def _problems(declared: Operation, *, has_body: bool) -> Json:
    problems: set[type[errors.ProblemError]] = {*declared.problems, *_OF_ANY_REQUEST}
    if declared.scope:
        problems |= {*_OF_ACCESS, errors.InvalidInputError}
    if has_body:
        problems |= {*_OF_BODIES, errors.DiskFullError}
    by_status = defaultdict(list)
    for problem in sorted(problems, key=lambda each: (each.status, each.code)):
        by_status[problem.status].append(problem)
    return {str(status): _problem(alike) for status, alike in by_status.items()}


def _problem(alike: list[type[errors.ProblemError]]) -> Json:
    example = alike[0]("What is wrong, and how to put it right").document()
    response: Json = {
        "description": "\n\n".join(f"`{each.code}`: {each.title}." for each in alike),
        "content": {MEDIA_TYPE: {"schema": reference(errors.Problem), "example": example}},
    }
    if alike[0].status == 503:
        retry = {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}
        response["headers"] = {"Retry-After": retry}
    return response
