"""Find a descheduler's configuration among objects."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from app.errors import join_path
from app.intake.envelope import embedded_documents
from app.intake.objects import RawObject, flatten
from app.planning.snapshot.decoding import decode_any
from app.settings import Limits

OPERATOR_KIND, POLICY_KIND = "KubeDescheduler", "DeschedulerPolicy"


class Config(NamedTuple):
    kind: str
    path: str
    data: dict[str, Any]

    def fields_read(self) -> dict[str, Any]:
        """Return the object without its annotations, status and addresses."""
        if self.kind == POLICY_KIND:
            fields = {key: value for key, value in self.data.items() if key not in ("metadata", "tracing")}
            if isinstance(providers := fields.get("metricsProviders"), list):
                fields["metricsProviders"] = [_without("prometheus", each) for each in providers]
            return fields | {"kind": self.kind}
        spec = _without("observedConfig", self.data.get("spec", {}))
        return {"apiVersion": "operator.openshift.io/v1", "kind": self.kind, "spec": spec}


def embedded_objects(value: object, path: str, limits: Limits) -> list[RawObject]:
    """Read an object, a list of objects or YAML text."""
    documents = embedded_documents(Raw(msgspec.json.encode(value)), path, limits)
    found = flatten(documents, limits, "max_manifest_objects", [])
    return [replace(each, path=join_path(path, each.path)) for each in found]


def operator_configs(objects: Iterable[RawObject]) -> list[Config]:
    return [Config(item.kind, item.path, decode_any(item)) for item in objects if item.kind == OPERATOR_KIND]


def find_configs(objects: list[RawObject], limits: Limits) -> list[Config]:
    """The operator generates its policy from the KubeDescheduler, so the KubeDescheduler wins."""
    return operator_configs(objects) or list(_policies(objects, limits))


def _policies(objects: Iterable[RawObject], limits: Limits) -> Iterator[Config]:
    for item in objects:
        if item.kind == POLICY_KIND:
            yield Config(item.kind, item.path, decode_any(item))
        elif item.kind == "ConfigMap" and POLICY_KIND.encode() in bytes(item.json):
            files = decode_any(item).get("data")
            for name, text in files.items() if isinstance(files, dict) else ():
                if isinstance(text, str) and POLICY_KIND in text and "descheduler/v1alpha" in text:
                    inner = embedded_objects(text, join_path(item.path, f"data.{name}"), limits)
                    yield from _policies((each for each in inner if each.kind == POLICY_KIND), limits)


def _without(key: str, value: Any) -> Any:
    return {name: inner for name, inner in value.items() if name != key} if isinstance(value, dict) else value
