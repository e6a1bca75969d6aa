"""Catalogs and manifests for tests of publishing and recording."""

from dataclasses import replace
from decimal import Decimal

from app.catalogs.files import sample

# The example catalog prices it at 0.12 + 2 x 0.05 = 0.22 an hour.
POD = {
    "kind": "Pod",
    "metadata": {"name": "web", "namespace": "shop"},
    "spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}]},
}


def example_with(core_rate="0.12", **settings):
    """The example catalog with another price for a core of its CPU family."""
    general, *others = sample("example").families
    return replace(
        sample("example"), families=(replace(general, core_rate=Decimal(core_rate)), *others), **settings
    )
