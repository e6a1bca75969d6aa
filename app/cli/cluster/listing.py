"""List the objects that planning reads."""

from collections.abc import Callable, Iterator

import msgspec
from msgspec import Raw

from app.cli.cluster.client import ApiServerError, ClusterClient, api_path
from app.cli.cluster.kubeconfig import ADVICE
from app.cli.inputs.resources import RESOURCES, Resource
from app.cli.remote import UnavailableError
from app.errors import ForbiddenError, NotFoundError
from app.intake.objects import RawObject, empty_list

_REQUIRED_KINDS = ("Node", "Pod")
_IF_MISSING = {
    "PodDisruptionBudget": "a plan cannot honour the budgets",
    "KubeDescheduler": "a plan cannot follow the cluster's descheduler",
    "NodeMetrics": "a plan cannot see what nodes use",
    "PodMetrics": "a plan cannot see what pods use",
}


def list_objects(
    client: ClusterClient, warn: Callable[[str], None], step: Callable[[str], None] = lambda text: None
) -> Iterator[RawObject]:
    """Yield every object, whole, and the server's version. `warn` hears of each kind that is left out."""
    for resource in RESOURCES:
        step(f"Listing {resource.name}")
        effect = _IF_MISSING.get(resource.kind, "forecasts may be less exact")
        try:
            yield from _objects_of(client, resource)
        except ForbiddenError:
            if resource.kind in _REQUIRED_KINDS:
                message = f"You may not list {resource.name} in the whole cluster; ask for a role that may"
                raise ForbiddenError(message) from None
            warn(f"You may not list {resource.name}, so {effect}")
        except ApiServerError:
            if resource.group != "metrics.k8s.io":  # that has a server of its own, which may be down
                raise
            warn(f"{resource.name} cannot be listed just now, so {effect}")
    version = client.get("/version")
    item = {
        "kind": "Version",
        "serverVersion": {key: version.get(key) for key in ("major", "minor", "gitVersion")},
    }
    yield RawObject("Version", "version", Raw(msgspec.json.encode(item)))


def _objects_of(client: ClusterClient, resource: Resource) -> Iterator[RawObject]:
    """A young kind may be served only in a later version of its group. One that is in none has no objects."""
    for version in client.group_versions.get(resource.group, ()):
        head = {"apiVersion": version, "kind": resource.kind}  # the items of a list come without these
        try:
            items = (
                item
                for page in client.pages(api_path(resource.plural, version=version))
                for item in page.items
            )
            number = -1
            for number, item in enumerate(items):
                whole = msgspec.json.encode(head | msgspec.json.decode(item, type=dict[str, Raw]))
                yield RawObject(resource.kind, f"{resource.name}[{number}]", Raw(whole))
        except NotFoundError:
            continue
        if number < 0:
            yield empty_list(f"{resource.kind}List", resource.name)
        return
    if resource.kind in _REQUIRED_KINDS:
        raise UnavailableError(f"{client.server} does not serve {resource.name}; {ADVICE}")
