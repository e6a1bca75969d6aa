import shutil
from dataclasses import replace

import pytest
from hypothesis import settings as hypothesis_settings

from app.api.context import services
from app.api.factory import create_app
from app.catalogs.versions.cache import Catalogs
from app.settings import Settings
from app.store.database import Database
from tests.support.postgres import running_postgres

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def prepared_sqlite(tmp_path_factory):
    """A migrated database with the example catalog. Copying it is quicker than migrating again."""
    path = tmp_path_factory.mktemp("template") / "podplan.db"
    database = Database(f"sqlite:///{path}")
    Catalogs(database).prepare()
    database.close()
    return path


@pytest.fixture
def make_app(prepared_sqlite, tmp_path):
    """Builds apps with the given settings, which share one fresh database unless told otherwise."""
    defaults = Settings(database_url=f"sqlite:///{shutil.copy(prepared_sqlite, tmp_path)}")
    apps = []

    def make(**settings):
        apps.append(create_app(replace(defaults, **settings)))
        return apps[-1]

    yield make
    for app in apps:
        services(app).database.close()


@pytest.fixture
def app(make_app):
    return make_app()


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres(sync=False) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/empty.db"
    return request.getfixturevalue("postgres").new_database()
