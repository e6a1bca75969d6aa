import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlalchemy.exc import ProgrammingError

from app.catalogs.files import sample, sample_names
from app.catalogs.model import Spec
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.publishing import publish
from app.errors import DatabaseUnavailableError, InvalidInputError
from app.store.database import Database, SchemaMismatchError
from app.store.models import Base
from tests.support.catalogs import example_with


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    database.migrate()
    yield database
    database.close()


def test_the_migrations_build_what_the_models_describe(database):
    with database.session() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []
        for name, table in Base.metadata.tables.items():  # which Alembic does not compare
            key = inspect(session.connection()).get_pk_constraint(name)
            assert key["constrained_columns"] == table.primary_key.columns.keys()


def _start(url):
    database = Database(url)
    _barrier.wait()
    database.migrate()
    catalogs = Catalogs(database)
    catalogs.seed()
    return [version.number for version in catalogs.versions("example")]


_FORK = multiprocessing.get_context("fork")
_barrier = _FORK.Barrier(6, timeout=60)


def test_replicas_that_start_together_migrate_and_seed_once(database_url):
    with ProcessPoolExecutor(_barrier.parties, _FORK) as pool:
        assert list(pool.map(_start, [database_url] * _barrier.parties)) == [[1]] * _barrier.parties


def test_a_migration_that_fails_leaves_nothing_behind(database_url):
    database = Database(database_url)
    with database.session() as session:
        session.execute(text("CREATE TABLE tokens (theirs INTEGER)"))
    with pytest.raises((DatabaseUnavailableError, ProgrammingError)) as failure:
        database.migrate()
    assert "already exists" in str(failure.value.__cause__)
    with database.session() as session:
        assert inspect(session.connection()).get_table_names() == ["tokens"]


@pytest.mark.parametrize("action", [Database.migrate, Database.check])
def test_a_database_from_a_newer_release_is_refused(database, action):
    with database.session() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SchemaMismatchError, match=r"newer release.*'9999'.*upgrade podplan"):
        action(database)


def test_a_database_without_the_schema_is_not_ready(database_url):
    with pytest.raises(SchemaMismatchError, match="podplan migrate"):
        Database(database_url).check()


def test_every_digit_and_setting_of_a_catalog_is_stored(database):
    long = example_with("123456789012.123456789012345678901234", name="long", tax_rate=Decimal("0.0625"))
    fixed = replace(long.families[1], specs=(Spec(250, 2**40 + 1, 1, Decimal("1E-24")),))
    wanted = [replace(long, families=(long.families[0], fixed)), *map(sample, sample_names())]
    for catalog in wanted:
        publish(Catalogs(database), catalog, "finance")
    assert [Catalogs(database).history(catalog.name)[0].catalog for catalog in wanted] == wanted


def test_a_time_with_an_offset_is_stored_as_the_same_moment(database):
    moment = datetime(2031, 1, 1, 8, 0, 0, 5, timezone(timedelta(hours=8)))
    publish(Catalogs(database), sample("example"), "finance", moment)
    assert Catalogs(database).history("example")[0].effective_at == datetime(2031, 1, 1, 0, 0, 0, 5, UTC)


def test_the_example_is_loaded_only_into_an_empty_database(database):
    catalogs = Catalogs(database)
    publish(catalogs, sample("aws-fargate"), "finance")
    catalogs.seed()
    assert catalogs.names() == ["aws-fargate"]


def test_a_lock_that_is_never_released_does_not_hang_the_others(database_url):
    database = Database(database_url, timeout_seconds=0.2)
    with (
        database.locked("a", slow=True),
        pytest.raises(DatabaseUnavailableError),
        database.locked("a", shared=True),
    ):
        pass


def test_a_forked_child_and_its_parent_can_both_go_on(database):
    database.check()
    if not (child := os.fork()):
        try:
            Catalogs(database).seed()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert Catalogs(database).history("example")[0].number == 1


def test_sqlite_logs_ahead_and_syncs_every_commit(tmp_path):
    with Database(f"sqlite:///{tmp_path}/new.db").session() as session:
        found = [session.scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")]
    assert found == ["wal", 2]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_any_spelling_of_a_postgresql_url_works(postgres, scheme):
    with Database(postgres.new_database().replace("postgresql", scheme)).session() as session:
        assert session.scalar(text("SHOW application_name")) == "podplan"


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/db", "hunter2", "sqlite://"])
def test_an_unusable_url_is_refused_without_showing_it(url):
    with pytest.raises(InvalidInputError, match="PODPLAN_DATABASE_URL") as refusal:
        Database(url)
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_is_no_database_counts_as_unavailable(tmp_path):
    (tmp_path / "notes.db").write_text("not a database\n" * 100)
    with pytest.raises(DatabaseUnavailableError):
        Database(f"sqlite:///{tmp_path}/notes.db").migrate()
