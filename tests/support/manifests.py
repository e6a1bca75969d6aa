"""Build small manifests, and price them without a server."""

import json
from datetime import UTC, datetime

import msgspec
import pytest

from app.catalogs.files import sample
from app.catalogs.model import CatalogVersion
from app.errors import ProblemError
from app.pricing.quote.quoting import quote
from app.pricing.quote.request import read_request
from app.settings import Limits

NOW = datetime(2030, 1, 1, tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
GPU = "nvidia.com/gpu"


def version(catalog, number=1, effective_at=EPOCH):
    return CatalogVersion(
        sample(catalog) if isinstance(catalog, str) else catalog, number, effective_at, EPOCH, "test"
    )


_EXAMPLE = [version("example")]
_LIMITS = Limits()


def container(requests=None, limits=None, name="app", **fields):
    resources = {key: value for key, value in (("requests", requests), ("limits", limits)) if value}
    return {"name": name, "resources": resources, **fields}


def size(cpu, memory):
    return {"cpu": cpu, "memory": memory}


def template(*containers, annotations=None, **spec):
    """Without containers, the pod has 1 core and 2 GiB, at 0.22 an hour."""
    containers = list(containers) or [container(size(1, "2Gi"))]
    return {"metadata": {"annotations": annotations or {}}, "spec": {"containers": containers, **spec}}


def pod(*containers, name="web", namespace="shop", **fields):
    body = template(*containers, **fields)
    body["metadata"] |= {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", **body}


def resource(kind, name="web", namespace="shop", **spec):
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def workload(kind="Deployment", name="web", namespace="shop", **spec):
    return resource(kind, name, namespace, **{"template": template(), **spec})


def cron_job(schedule, **spec):
    return resource("CronJob", schedule=schedule, jobTemplate={"spec": {"template": template()}}, **spec)


def priced(manifest, catalog=None, *, history=_EXAMPLE, limits=_LIMITS, **options):
    """Return the reply as JSON values. Text is sent as it is, and anything else in an envelope."""
    body = manifest if isinstance(manifest, str) else json.dumps({"manifest": manifest, **options})
    request = read_request(body.encode(), (), limits)
    reply = quote(request, [version(catalog)] if catalog else history, NOW, limits)
    return json.loads(msgspec.json.encode(reply))


def item(manifest, catalog=None, **options):
    (only,) = priced(manifest, catalog, **options)["items"]
    return only


def spec_of(manifest, catalog=None):
    spec = item(manifest, catalog)["spec"]
    return spec["cpu"], spec["memory"], spec["gpu"]


def refusal(manifest, catalog=None, **options):
    with pytest.raises(ProblemError) as caught:
        priced(manifest, catalog, **options)
    return caught.value


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]
