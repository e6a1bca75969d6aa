"""Read and write catalog files."""

from functools import cache

from app.catalogs.document import from_document
from app.intake.yaml_builder import read_yaml
from app.pricing.catalog import Catalog
from app.settings import Limits, bundled


def read_catalog(data: bytes, limits: Limits) -> Catalog:
    return from_document(read_yaml(data, limits, scalar=str)[0], limits)


@cache
def sample(name: str) -> Catalog:
    return read_catalog((bundled("config/catalogs") / f"{name}.yaml").read_bytes(), Limits())
