from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from app.api.context import services
from app.catalogs.files import sample, write_catalog
from app.catalogs.versions.publishing import publish
from app.errors import CatalogConflictError
from app.store.tokens import create_token
from tests.support.catalogs import POD, example_with

NOW = datetime.now(UTC).replace(microsecond=0)
DAY = timedelta(days=1)


@pytest.fixture
def finance(app):
    client = app.test_client()
    _, secret = create_token(services(app).database, "finance", ["catalogs"])
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    return client


def record(client, **options):
    query = {name: value.isoformat() for name, value in options.items()}
    reply = client.post("/quote", json=POD, query_string=query, headers={"Idempotency-Key": "k"})
    assert reply.status_code == 200, reply.json
    return reply


def statuses(client):
    return [each["status"] for each in client.get("/catalogs/example/versions").json["versions"]]


def test_a_published_version_keeps_who_and_when(finance):
    reply = finance.post("/catalogs", data=write_catalog(example_with("0.2"), "xlsx"))
    assert (reply.status_code, reply.json["outcome"], reply.json["comparedWith"]) == (201, "published", 1)
    shown = finance.get(reply.location).json
    assert (shown["version"], shown["publishedBy"], shown["status"]) == (2, "finance", "current")
    assert NOW <= datetime.fromisoformat(shown["publishedAt"]) <= datetime.now(UTC)
    spec = {"cpu": "1", "memory": "1Gi", "gpu": 0, "price": None, "hourlyPrice": "0.25"}
    assert shown["families"][0]["specs"][0] == spec
    assert finance.get("/catalogs/example/diff").json["changes"] == reply.json["changes"]


def test_a_dry_run_shows_the_changes_and_publishes_nothing(finance):
    sheet = "family,cores,memory,price\ngeneral,1,2,0.22\ngeneral,1,4,0.4\ngeneral,3,4,0.9"
    reply = finance.post("/catalogs?name=example&dryRun=true", data=sheet)
    prices = {
        (each["spec"]["cpu"], each["spec"]["memory"]): (each["before"], each["after"])
        for each in reply.json["changes"]["prices"]
    }
    assert [prices.get(size) for size in [("1", "2Gi"), ("1", "4Gi"), ("3", "4Gi"), ("1", "1Gi")]] == [
        None,
        ("0.32", "0.40"),
        (None, "0.90"),
        ("0.17", None),
    ]
    assert (reply.status_code, reply.json["outcome"], statuses(finance)) == (200, "dry_run", ["current"])


def test_one_bad_row_publishes_nothing(finance):
    reply = finance.post("/catalogs?name=example", data="cores,memory,price\n1,2,0.3\n2,4,ask")
    assert (reply.status_code, reply.json["errors"][0]["path"]) == (422, "row 3, column C (price)")
    assert statuses(finance) == ["current"]


def test_sending_a_file_twice_makes_one_version(finance):
    data = finance.get("/catalogs/example/export?format=csv").data.replace(b"11.5", b"12")
    outcomes = [finance.post("/catalogs", data=data).json["outcome"] for _ in range(2)]
    assert (outcomes, statuses(finance)) == (["published", "unchanged"], ["past", "current"])


def test_changing_a_catalog_needs_its_scope(client):
    assert client.get("/catalogs").json["catalogs"][0]["name"] == "example"
    assert client.post("/catalogs", data=write_catalog(example_with("1"), "yaml")).status_code == 403


def test_what_does_not_exist_is_not_found(client):
    paths = ["nope", "nope/versions", "nope/export", "example?version=2", "example/diff?from=7"]
    assert [client.get(f"/catalogs/{path}").status_code for path in paths] == [404] * len(paths)


def test_a_scheduled_version_waits_for_its_time_and_can_be_replaced(client, catalogs):
    publish(catalogs, example_with("9"), "finance", NOW + DAY)
    publish(catalogs, example_with("0.2"), "finance", NOW + DAY)
    urgent = publish(catalogs, example_with("0.15"), "finance")
    assert [warning.code for warning in urgent.warnings] == ["later_version"]
    assert statuses(client) == ["past", "replaced", "scheduled", "current"]
    moments = [NOW - DAY, NOW + DAY / 2, NOW + DAY]
    totals = [
        client.post("/quote", json={"manifest": POD, "at": at.isoformat()}).json["total"] for at in moments
    ]
    assert totals == ["0.22", "0.25", "0.30"]


@pytest.mark.parametrize(
    "options",
    [{}, {"at": NOW - 2 * DAY}, {"start": NOW - 5 * DAY, "end": NOW - DAY}],
    ids=["now", "at", "period"],
)
def test_a_version_is_never_back_dated_over_a_recorded_quote(client, catalogs, options):
    record(client, **options)
    with pytest.raises(CatalogConflictError, match="1 recorded quote"):
        publish(catalogs, example_with("0.2"), "finance", NOW - 2 * DAY)
    assert statuses(client) == ["current"]


def test_a_version_may_be_back_dated_to_where_the_recorded_quotes_end(client, catalogs):
    record(client, start=NOW - 5 * DAY, end=NOW - DAY)
    assert publish(catalogs, example_with("0.2"), "finance", NOW - DAY).warnings == []
    assert publish(catalogs, sample("aws-fargate"), "finance", NOW - 9 * DAY).outcome == "published"


def test_a_quote_that_reaches_into_the_future_keeps_its_price_but_does_not_freeze_the_catalog(
    client, catalogs
):
    quote = record(client, start=NOW, end=NOW + 365 * DAY)
    publication = publish(catalogs, example_with("0.2"), "finance")
    assert [warning.code for warning in publication.warnings] == ["recorded_quotes_ahead"]
    assert client.get(quote.location).data == quote.data


def test_a_catalog_keeps_its_currency(catalogs):
    with pytest.raises(CatalogConflictError, match="is in CNY"):
        publish(catalogs, example_with(currency="USD"), "finance")


def test_concurrent_publishers_get_consecutive_versions(app, catalogs):
    replicas = [catalogs, services(app).catalogs]
    with ThreadPoolExecutor(6) as pool:
        done = pool.map(lambda n: publish(replicas[n % 2], example_with(n), "finance"), range(6))
        assert sorted((each.version.number, each.compared_with) for each in done) == [
            (n + 1, n) for n in range(1, 7)
        ]


def test_a_preview_sees_another_replicas_version_within_a_second(client, catalogs, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100.0)
    monkeypatch.setattr("app.store.refresher.time", clock)
    assert client.post("/quote", json=POD).json["total"] == "0.22"
    publish(catalogs, example_with("0.2"), "finance")
    clock.monotonic = lambda: 100.9
    assert client.post("/quote", json=POD).json["total"] == "0.30"
