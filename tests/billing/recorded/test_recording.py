import copy
import csv
import io
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from app.api.context import services
from app.billing.recorded import rows as stored
from app.catalogs.model import RatePlan
from app.catalogs.versions.publishing import publish
from app.errors import CatalogConflictError
from app.pricing.quote import quoting
from app.store.tokens import create_token
from tests.support.catalogs import POD, example_with


def record(client, key, manifest=POD, **options):
    return client.post("/quote", json={"manifest": manifest, **options}, headers={"Idempotency-Key": key})


def listed(client, **query):
    return [each["idempotencyKey"] for each in client.get("/quotes", query_string=query).json["quotes"]]


def exported(client, **query):
    return list(csv.DictReader(io.StringIO(client.get("/quotes/export", query_string=query).text)))


def test_a_preview_and_a_refusal_record_nothing(client):
    assert client.post("/quote", json=POD).json["id"] is None
    assert record(client, "k", plan="unknown").status_code == 422
    assert listed(client) == []
    assert record(client, "k").status_code == 200


def test_a_retry_gets_the_same_bytes_from_any_replica_after_a_price_change(client, make_replica, catalogs):
    first = record(client, "k")
    publish(catalogs, example_with("0.2"), "finance")
    other = make_replica().test_client()
    again = record(other, "k")
    assert first.data == again.data == other.get(f"/quotes/{first.json['id']}").data
    assert [reply.headers.get("Idempotent-Replayed") for reply in (first, again)] == [None, "true"]


@pytest.mark.parametrize("change", [{"replicas": 2}, {"reference": "other"}, {"manifest": [POD["spec"]]}])
def test_another_request_under_a_key_is_a_conflict(client, change):
    first = record(client, "k")
    reply = record(client, "k", **change)
    assert (reply.status_code, reply.json["code"]) == (409, "idempotency_conflict")
    assert first.json["id"] in reply.json["detail"]


def test_only_what_the_price_depends_on_is_recorded_and_compared(client):
    pod = copy.deepcopy(POD)
    pod["spec"]["containers"][0] |= {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["hunter2"]}
    pod["metadata"]["annotations"] = {"note": "hunter2"}
    first = record(client, "k", [pod])
    stored = client.get(f"{first.location}/request").text
    assert "2Gi" in stored
    assert "hunter2" not in stored + first.text
    assert record(client, "k", [POD]).data == first.data


@pytest.mark.parametrize("key", ["", "k" * 256, "clé"])
def test_an_unusable_key_is_refused(client, key):
    assert record(client, key).json["errors"][0]["path"] == "Idempotency-Key"


def test_a_recorded_quote_does_not_trust_the_cache(client, catalogs, monkeypatch):
    monkeypatch.setattr("app.catalogs.versions.cache._FRESH_SECONDS", 3600)
    client.post("/quote", json=POD)
    publish(catalogs, example_with("0.2"), "finance")
    assert client.post("/quote", json=POD).json["total"] == "0.22"
    assert record(client, "k").json["total"] == "0.30"


def test_a_publisher_waits_for_a_quote_that_is_being_priced_and_then_sees_it(client, catalogs, monkeypatch):
    price, attempts = quoting.quote, []

    def raced(*arguments):
        backdated = datetime(2020, 1, 1, tzinfo=UTC)
        attempts.append(pool.submit(publish, catalogs, example_with("0.2"), "finance", backdated))
        wait(attempts, timeout=0.5)  # without the lock, it would be done by now
        return price(*arguments)

    monkeypatch.setattr(quoting, "quote", raced)
    with ThreadPoolExecutor() as pool:
        assert record(client, "k").json["total"] == "0.22"
    assert isinstance(attempts[0].exception(), CatalogConflictError)


def test_keys_and_quotes_belong_to_their_caller(app):
    ours, theirs = clients = app.test_client(), app.test_client()
    for name, client in zip(("ours", "theirs"), clients, strict=True):
        _, secret = create_token(services(app).database, name, ["quotes"])
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    mine, other = record(ours, "k"), record(theirs, "k", replicas=2)
    assert (mine.json["total"], other.json["total"]) == ("0.22", "0.44")
    assert theirs.get(mine.location).status_code == theirs.get(f"{mine.location}/request").status_code == 404
    assert theirs.get(f"/quotes?cursor={mine.json['id']}").status_code == 422
    assert [each["id"] for each in theirs.get("/quotes").json["quotes"]] == [other.json["id"]]
    assert {row["x_QuoteId"] for row in exported(theirs)} == {other.json["id"]}


def test_quotes_are_listed_by_time_and_by_reference(client):
    for key in "abcd":
        record(client, key, reference=f"order {key in 'ac'}")
    times = [each["recordedAt"] for each in client.get("/quotes").json["quotes"]]
    assert listed(client, **{"from": times[1], "to": times[3]}) == ["b", "c"]
    assert listed(client, reference="order True") == ["a", "c"]
    assert listed(client, reference="order%") == []


def test_paging_gives_each_quote_once_even_if_they_share_a_time(client, monkeypatch):
    for key in "abc":
        record(client, key)
    monkeypatch.setattr("app.billing.recorded.recording.clock", lambda _: datetime(2040, 1, 1, tzinfo=UTC))
    for key in "def":
        record(client, key)
    pages = [client.get("/quotes?limit=2").json]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(client.get(f"/quotes?limit=2&cursor={cursor}").json)
    keys = [each["idempotencyKey"] for page in pages for each in page["quotes"]]
    assert (len(pages), keys[:3], sorted(keys)) == (3, list("abc"), list("abcdef"))


def test_text_that_no_database_can_hold_is_no_server_error(client):
    paths = ["/quotes/%00", "/quotes?cursor=%00", "/quotes?reference=%00", "/catalogs/%00"]
    assert [client.get(path).status_code for path in paths] == [404, 422, 422, 404]
    assert record(client, "k", reference="a\0").status_code == 422
    assert record(client, "k", catalog="a\0").status_code == 422


def test_the_export_adds_up_to_the_total_across_a_price_change(client, catalogs):
    terms = {"tax_rate": Decimal("0.06"), "plans": (RatePlan("spot", Decimal("0.5")),)}
    publish(catalogs, example_with(**terms), "finance", datetime(2020, 1, 1, tzinfo=UTC))
    publish(catalogs, example_with("0.2", **terms), "finance", datetime(2020, 2, 1, tzinfo=UTC))
    quote = record(client, "k", start="2020-01-31T23:00:00Z", end="2020-02-01T02:00:00Z", plan="spot").json
    rows = exported(client)
    assert sum(Decimal(row["BilledCost"]) for row in rows) == Decimal(quote["total"]) == Decimal("0.43")
    columns = ["ChargeCategory", "BillingPeriodStart", "ChargePeriodEnd", "PricingUnit", "ListCost"]
    assert [[row[column] for column in columns] for row in rows] == [
        ["Usage", "2020-01-01T00:00:00Z", "2020-02-01T00:00:00Z", "Core-Hours", "0.12"],
        ["Usage", "2020-01-01T00:00:00Z", "2020-02-01T00:00:00Z", "GiB-Hours", "0.1"],
        ["Usage", "2020-02-01T00:00:00Z", "2020-02-01T02:00:00Z", "Core-Hours", "0.4"],
        ["Usage", "2020-02-01T00:00:00Z", "2020-02-01T02:00:00Z", "GiB-Hours", "0.2"],
        ["Tax", "2020-01-01T00:00:00Z", "2020-02-01T02:00:00Z", "", "0.0492"],
        ["Adjustment", "2020-01-01T00:00:00Z", "2020-02-01T02:00:00Z", "", "-0.0046"],
    ]


def test_the_export_streams_every_quote_and_no_formula(client, monkeypatch):
    monkeypatch.setattr("app.billing.recorded.rows._BATCH", 2)
    monkeypatch.setattr("app.billing.focus._ROWS_AT_ONCE", 4)
    references = ['=HYPERLINK("x")', "+1", "@a", 'a,"b"', "订单"]
    for key, reference in enumerate(references):
        record(client, str(key), POD | {"metadata": {"name": "-2+3"}}, reference=reference)
    rows = exported(client)
    assert [row["x_Reference"] for row in rows[::2]] == ["'" + text for text in references[:3]] + references[
        3:
    ]
    assert {row["ResourceName"] for row in rows} == {"'-2+3"}
    assert len(list(client.get("/quotes/export").iter_encoded())) == 3


def test_the_export_holds_only_as_many_quotes_as_fit_its_allowance(client, monkeypatch):
    pods = {"a": 1, "b": 1, "c": 1, "d": 9, "e": 1}
    sizes = [len(record(client, key, [POD["spec"]] * count).data) for key, count in pods.items()]
    monkeypatch.setattr(stored, "_BATCH_BYTES", sizes[0] * 2)
    read, held = stored._leading_bodies, []

    def watched(*arguments):
        held.append(len(bodies := read(*arguments)))
        return bodies

    monkeypatch.setattr(stored, "_leading_bodies", watched)
    assert len(exported(client)) == 2 * 13
    assert held == [2, 1, 1, 1, 0]
