from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from app.billing.ledger import refreshing, rows
from app.billing.ledger.rating import Rating
from app.billing.statements import reading
from app.catalogs.files import sample
from app.catalogs.model import RatePlan, Spec
from app.catalogs.versions.publishing import publish
from app.errors import CatalogConflictError, InvalidInputError
from app.settings import Limits, Settings
from tests.support.catalogs import example_with
from tests.support.usage import HOUR, NOVEMBER, OCTOBER, close, exported, live_pod, report, statement

SECOND = timedelta(seconds=1)
DONE = live_pod(end=OCTOBER + HOUR)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(rows, "PAGE", 7)
    monkeypatch.setattr(refreshing, "PAGE", 7)


def adjustments(client, month):
    return [
        (each["uid"], each["month"], each["amount"], each["reason"])
        for each in statement(client, month)["adjustments"]
    ]


def paged(client, path, key):
    pages = [client.get(f"{path}&limit=3").json]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(client.get(f"{path}&limit=3&cursor={cursor}").json)
    return [each for page in pages for each in page[key]]


def without_one_core():
    general, *others = sample("example").families
    fewer = replace(general, specs=(Spec(500, 2**30),))
    return replace(sample("example"), families=(fewer, *others))


def test_short_pods_are_added_up_before_they_are_rounded(client):
    report(client, *(live_pod(str(uid), end=OCTOBER + 90 * SECOND) for uid in range(100)))
    draft = statement(client)
    assert (draft["status"], draft["subtotal"], draft["total"]) == ("draft", "0.5500000000", "0.55")
    (line,) = draft["lines"]
    assert (line["namespace"], line["pods"], line["seconds"], line["hourlyPrice"]) == (
        "shop",
        100,
        9000,
        "0.22",
    )
    assert close(client).json["lines"] == [line]


def test_a_statement_agrees_with_a_quote_across_a_price_change_with_a_plan_and_tax(client, catalogs):
    for rate, tax, start in (("0.12", "0.06", OCTOBER), ("0.2345", "0.13", OCTOBER + HOUR + SECOND / 2)):
        terms = {"tax_rate": Decimal(tax), "plans": (RatePlan("spot", Decimal("0.3")),)}
        publish(catalogs, example_with(rate, **terms), "finance", start)
    end = OCTOBER + 100 * HOUR
    report(client, live_pod(end=end), plan="Spot")
    period = {"start": OCTOBER.isoformat(), "end": end.isoformat(), "plan": "spot"}
    quote, draft = client.post("/quote", json={"manifest": live_pod(), **period}).json, statement(client)
    assert [Decimal(draft[each]) for each in ("subtotal", "total")] == [
        Decimal(quote[each]) for each in ("subtotal", "total")
    ]
    assert draft["lines"][0]["hourlyPrice"] is None


def test_months_are_those_of_the_zone_that_the_account_began_with(make_app, client, database_url):
    shanghai = make_app(database_url=database_url, billing_time_zone="Asia/Shanghai").test_client()
    report(shanghai, live_pod(start=NOVEMBER - 9 * HOUR), at=NOVEMBER - 9 * HOUR)
    report(client, live_pod(start=NOVEMBER - 9 * HOUR, end=NOVEMBER - 6 * HOUR))
    october, november = statement(client), statement(client, "2025-11")
    assert (october["total"], november["total"], october["end"]) == ("0.22", "0.44", "2025-10-31T16:00:00Z")


def test_an_unknown_time_zone_is_refused_at_the_start():
    with pytest.raises(InvalidInputError, match="PODPLAN_BILLING_TIME_ZONE"):
        Settings.from_environment({"PODPLAN_BILLING_TIME_ZONE": "Asia/Peking"})


def test_the_minimum_applies_once_and_falls_where_the_pod_ends(client, catalogs):
    publish(catalogs, example_with(minimum_seconds=3600), "finance", OCTOBER)
    start = NOVEMBER - 60 * SECOND
    report(client, live_pod(start=start, end=NOVEMBER + SECOND), live_pod("b", NOVEMBER, NOVEMBER))
    assert [statement(client, month)["lines"][0]["seconds"] for month in ("2025-10", "2025-11")] == [
        60,
        3540 + 3600,
    ]


def test_a_running_pod_keeps_a_spec_or_a_plan_that_is_withdrawn(client, catalogs):
    publish(catalogs, example_with(plans=(RatePlan("spot", Decimal("0.5")),)), "finance", OCTOBER)
    publish(catalogs, without_one_core(), "finance", OCTOBER + HOUR)
    report(client, live_pod(), at=OCTOBER + 10 * HOUR)
    report(client, live_pod("b"), at=OCTOBER + 10 * HOUR, plan="spot")
    assert statement(client)["total"] == "3.30"


def test_a_pod_that_a_back_dated_version_leaves_without_a_price_holds_up_the_closing(client, catalogs):
    report(client, DONE)
    publish(catalogs, without_one_core(), "finance", OCTOBER)
    assert statement(client)["warnings"][0]["code"] == "unpriced_pod"
    assert "web-a" in close(client, status=409).json["detail"]
    assert client.get("/statements/export?month=2025-10").status_code == 409
    close(client, "2025-11", status=409)
    publish(catalogs, example_with("0.2"), "finance", OCTOBER)
    assert close(client).json["total"] == "0.30"


def test_a_month_closes_once_it_is_over_and_after_earlier_ones_with_charges(client):
    report(client, DONE)
    assert "not over" in close(client, f"{datetime.now(UTC) + HOUR:%Y-%m}", status=409).json["detail"]
    assert "2025-10" in close(client, "2025-12", status=409).json["detail"]
    close(client)
    close(client, "2025-12")
    assert [statement(client, month)["status"] for month in ("2025-09", "2025-11", "2026-01")] == [
        "closed",
        "closed",
        "draft",
    ]
    report(client, live_pod("late", NOVEMBER, NOVEMBER + HOUR))
    assert close(client, "2025-11").json["total"] == "0.00"
    assert "2026-01" in close(client, "2026-02", status=409).json["detail"]
    assert adjustments(client, "2026-01") == [("late", "2025-11", "0.2200000000", None)]


def test_a_closed_statement_never_changes_and_the_next_corrects_it_once(client):
    report(client, live_pod("a", labels={"team": "red"}), live_pod("b"), at=OCTOBER + 2 * HOUR)
    closed = close(client).data
    views = ["/acme/2025-10", "/acme/2025-10?label=team", "/acme/2025-10/pods", "/export?month=2025-10"]
    before = [client.get(f"/statements{view}").data for view in views]
    report(
        client, live_pod("a", end=OCTOBER + HOUR, labels={"team": "blue"}), live_pod("c", end=OCTOBER + HOUR)
    )
    assert client.delete("/usage/b?reason=a test").json["voidedBy"] == "local"
    assert [client.get(f"/statements{view}").data for view in views] == before
    assert closed == before[0] == close(client).data
    assert adjustments(client, "2025-12") == []
    assert adjustments(client, "2025-11") == [
        ("a", "2025-10", "-0.2200000000", None),
        ("b", "2025-10", "-0.4400000000", "a test"),
        ("c", "2025-10", "0.2200000000", None),
    ]
    assert close(client, "2025-11").json["total"] == "-0.44"
    client.delete("/usage/c", json={"reason": "also a test"})
    assert adjustments(client, "2025-12") == [("c", "2025-10", "-0.2200000000", "also a test")]


def test_a_void_pod_stays_void_and_keeps_its_first_reason(client):
    report(client, live_pod(), at=OCTOBER + HOUR)
    assert client.delete("/usage/a").json["errors"][0]["path"] == "reason"
    assert client.delete("/usage/a?reason=first").json == client.delete("/usage/a?reason=second").json
    report(client, live_pod())
    assert statement(client)["total"] == "0.00"


def test_prices_cannot_be_back_dated_into_a_closed_month(client, catalogs):
    report(client, DONE)
    close(client)
    for dry_run in (True, False):
        with pytest.raises(CatalogConflictError, match="2025-10 is closed for an account that uses example"):
            publish(catalogs, example_with("0.2"), "finance", NOVEMBER - SECOND, dry_run=dry_run)
    assert publish(catalogs, example_with("0.2"), "finance", NOVEMBER).outcome == "published"
    assert publish(catalogs, example_with(name="other"), "finance", OCTOBER).outcome == "published"


def test_a_publisher_waits_for_a_month_that_is_being_closed_and_then_sees_it(client, catalogs, monkeypatch):
    report(client, DONE)
    check, attempts = reading._require_ready, []

    def raced(*arguments):
        attempts.append(pool.submit(publish, catalogs, example_with("0.2"), "finance", OCTOBER))
        wait(attempts, timeout=0.5)  # without the lock, it would be done by now
        check(*arguments)

    monkeypatch.setattr(reading, "_require_ready", raced)
    with ThreadPoolExecutor() as pool:
        close(client)
    assert isinstance(attempts[0].exception(), CatalogConflictError)


def test_a_draft_that_is_closed_and_reported_to_while_it_is_read_comes_whole(
    client, make_replica, monkeypatch
):
    report(client, DONE)
    close(client)
    report(client, live_pod("late", end=OCTOBER + HOUR))
    read, other = reading.read_sums, make_replica().test_client()

    def raced(*arguments, **options):
        monkeypatch.setattr(reading, "read_sums", read)
        sums = read(*arguments, **options)
        with ThreadPoolExecutor() as pool:
            pool.submit(report, other, live_pod("later", end=OCTOBER + HOUR)).result()
            pool.submit(close, other, "2025-11").result()
        return sums

    monkeypatch.setattr(reading, "read_sums", raced)
    draft = statement(client, "2025-11")
    assert (draft["status"], draft["total"], len(draft["adjustments"])) == ("draft", "0.22", 1)
    assert statement(client, "2025-11")["total"] == "0.44"


def test_reading_and_closing_rate_no_pod_but_those_whose_prices_have_changed(client, catalogs, monkeypatch):
    report(client, *(live_pod(str(uid), end=OCTOBER + HOUR) for uid in range(20)))
    report(client, *(live_pod(f"long-{uid}", end=OCTOBER + 3 * HOUR) for uid in range(9)))
    rated, rate = set(), Rating._rate
    monkeypatch.setattr(Rating, "_rate", lambda self, run: (rated.add(self._pod.uid), rate(self, run)))
    assert (statement(client)["total"], rated) == ("10.34", set())
    publish(catalogs, example_with("0.22"), "finance", OCTOBER + 2 * HOUR)
    assert close(client).json["total"] == "11.24"
    assert rated == {f"long-{uid}" for uid in range(9)}


def test_pods_are_found_by_a_part_of_their_name(client):
    report(client, *(live_pod(f"{uid:02}", end=OCTOBER + HOUR) for uid in range(20)))

    def found(name):
        return [each["uid"] for each in paged(client, f"/statements/acme/2025-10/pods?name={name}", "pods")]

    assert (found("WEB-1"), found("19"), found("%25")) == ([str(uid) for uid in range(10, 20)], ["19"], [])


def test_several_labels_are_refused_with_the_route_that_takes_them(client):
    report(client, DONE)
    assert "GET /costs" in client.get("/statements/acme/2025-10?label=role,team").json["detail"]


@pytest.mark.parametrize("label", [None, "team"])
def test_the_pods_behind_each_line_add_up_to_it(client, label):
    teams = [{"team": "a&b=c"}, {"team": ""}, {}]
    report(
        client,
        *(
            live_pod(
                str(uid),
                end=OCTOBER + HOUR,
                cpu=1 + uid % 2,
                labels=teams[uid % 3],
                namespace=f"n{uid // 10}",
            )
            for uid in range(20)
        ),
    )
    for _ in ("draft", "closed"):
        lines = statement(client, label=label)["lines"]
        assert len(lines) == (3 if label else 4)
        for line in lines:
            pods = paged(client, f"/statements/acme/2025-10/pods?{line['podsQuery']}", "pods")
            assert len({each["uid"] for each in pods}) == line["pods"]
            assert sum(Decimal(each["amount"]) for each in pods) == Decimal(line["amount"])
        close(client)


def test_adjustments_past_those_listed_are_counted_and_can_be_paged(client, monkeypatch):
    monkeypatch.setattr("app.billing.statements.reading.LISTED", 2)
    report(client, DONE)
    close(client)
    report(client, *(live_pod(str(uid), end=OCTOBER + HOUR) for uid in range(10)))
    draft = statement(client, "2025-11")
    assert (len(draft["adjustments"]), draft["adjustmentCount"], draft["total"]) == (2, 10, "2.20")
    pods = paged(client, "/statements/acme/2025-11/pods?adjustments=true", "pods")
    assert [each["charges"][0]["corrects"] for each in pods] == ["2025-10"] * 10


def test_a_label_with_too_many_values_is_refused(make_app, client, database_url):
    report(client, *(live_pod(uid, labels={"id": uid}) for uid in "abc"))
    limited = make_app(database_url=database_url, limits=Limits(max_statement_lines=2)).test_client()
    assert limited.get("/statements/acme/2025-10?label=id").status_code == 413


def test_a_month_is_listed_and_exported_for_every_account(client, monkeypatch):
    monkeypatch.setattr("app.billing.accounts.rows._ACCOUNTS_AT_ONCE", 2)
    pods = [live_pod(name, end=OCTOBER + HOUR, namespace=name) for name in "abcde"]
    report(client, *pods, account=None, accountFrom="namespace")
    close(client, account="b")
    listed = paged(client, "/statements?month=2025-10", "statements")
    assert [(each["account"], each["total"]) for each in listed] == [(name, "0.22") for name in "abcde"]
    assert [each["account"] for each in listed if each["status"] == "closed"] == ["b"]
    assert [row["BillingAccountId"] for row in exported(client)] == list("abcde")
    assert [row["x_StatementStatus"] for row in exported(client, account="b")] == ["closed"]


def test_what_does_not_exist_or_cannot_be_read_is_no_server_error(client):
    report(client, DONE)
    paths = [
        "/other/2025-10",
        "/%00/2025-10",
        "/acme/2025-13",
        "/acme/0000-01",
        "/acme/2025-10/pods?cursor=%00",
    ]
    assert [client.get(f"/statements{path}").status_code for path in paths] == [404, 404, 422, 422, 422]
    assert [client.delete(f"/usage/{uid}?reason=x").status_code for uid in ("other", "%00")] == [404, 404]
    assert client.delete("/usage/a", json=["x"]).status_code == 422
