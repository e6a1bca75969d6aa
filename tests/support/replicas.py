"""Fixtures for tests that need several replicas on one database. Import them in a conftest.py."""

import pytest

from app.api.context import services
from app.catalogs.versions.cache import Catalogs


@pytest.fixture
def make_replica(make_app, database_url):
    """Apps with caches of their own, on one database of each kind."""

    def make():
        app = make_app(database_url=database_url)
        Catalogs(services(app).database).prepare()
        return app

    return make


@pytest.fixture
def app(make_replica):
    return make_replica()


@pytest.fixture
def catalogs(make_replica):
    """The catalogs as another replica than `app` has them."""
    return services(make_replica()).catalogs
