import gc
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import settings as hypothesis_settings
from werkzeug.routing import Rule

from app.api.context import services
from app.api.factory import create_app
from app.catalogs.versions.cache import Catalogs
from app.settings import Settings
from app.store.database import Database
from tests.support.postgres import running_postgres
from tests.support.programs import starts_programs

# A worker takes a file at a time, but each of these folders whole, so that it starts one control plane.
SHARE_A_CONTROL_PLANE = ("tests/cli/cluster", "tests/deploy")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# Werkzeug compiles two functions for each route of each new app, which took a tenth of the API tests' time.
_compile_builder, _builders = Rule._compile_builder, {}


def _compiled_once(rule, append_unknown=True):
    key = rule.rule, repr(rule.defaults), append_unknown
    return _builders.get(key) or _builders.setdefault(key, _compile_builder(rule, append_unknown))


Rule._compile_builder = _compiled_once


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start programs. Their files go first, so that no long one is left for the end."""
    slow_files = set()
    for item in items:
        folder = item.path.parent.relative_to(item.config.rootpath).as_posix()
        item.add_marker(
            pytest.mark.xdist_group(folder if folder in SHARE_A_CONTROL_PLANE else str(item.path))
        )
        if starts_programs(item):
            item.add_marker("external")
            slow_files.add(item.path)
    items.sort(key=lambda item: item.path not in slow_files)


def pytest_collection_finish():
    # Otherwise the collector keeps walking every library and test, for over a second each time.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def prepared(url):
    """Migrate the database and give it the example catalog. Copying it is quicker than doing that again."""
    with closing(Database(url)) as database:
        Catalogs(database).prepare()
    return url


@pytest.fixture(scope="session")
def prepared_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "podplan.db"
    prepared(f"sqlite:///{path}")
    return path


@pytest.fixture(scope="session")
def prepared_postgresql(postgres):
    return prepared(postgres.new_database())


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
    """A database of each kind. It is empty, unless replicas are going to prepare it anyway."""
    is_prepared, fixture = "make_replica" in request.fixturenames, request.getfixturevalue
    if request.param == "sqlite":
        if is_prepared:
            shutil.copy(fixture("prepared_sqlite"), tmp_path / "empty.db")
        return f"sqlite:///{tmp_path}/empty.db"
    return fixture("postgres").new_database(*([fixture("prepared_postgresql")] if is_prepared else []))
