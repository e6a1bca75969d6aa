import base64
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from app.catalogs.model import RatePlan
from app.catalogs.versions.publishing import publish
from app.errors import CatalogConflictError
from tests.support.catalogs import example_with
from tests.support.tokens import account_token, new_token
from tests.support.usage import HOUR, NOVEMBER, OCTOBER, close, codes, live_pod, report, set_terms, statement

SPOT = (RatePlan("spot", Decimal("0.5")),)


@pytest.fixture(autouse=True)
def _catalogs(catalogs):
    """With one core, a pod costs 0.22 an hour in the example, and 1.00 in the others."""
    publish(catalogs, example_with(plans=SPOT), "finance", OCTOBER)
    publish(catalogs, example_with("0.9", name="gold", plans=SPOT), "finance", OCTOBER)
    publish(catalogs, example_with("0.9", name="euros", currency="EUR"), "finance", OCTOBER)


def test_terms_split_a_running_pod_and_leave_the_rest_as_it_was_reported(client):
    report(client, live_pod(), at=OCTOBER + 5 * HOUR, plan="spot")
    set_terms(client, OCTOBER + 3 * HOUR, catalog="euros")
    set_terms(client, OCTOBER + 3 * HOUR, catalog="gold", discount="20%")
    set_terms(client, OCTOBER + HOUR, discount=0.1)
    set_terms(client, OCTOBER + 2 * HOUR, catalog="gold")
    account = set_terms(client, OCTOBER + 4 * HOUR)
    prices = [each["hourlyPrice"] for each in client.get("/usage/a").json["charges"]]
    assert prices == ["0.11", "0.099", "0.50", "0.40", "0.11"]
    assert close(client).json["total"] == "1.22"
    assert [each["status"] for each in account["terms"]] == ["past", "past", "replaced", "past", "current"]
    assert {each["changedBy"] for each in client.get("/accounts/acme").json["terms"]} == {"local"}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("discount", "total"), [(0, "0.22"), (1, "0.00")])
def test_a_discount_may_be_a_whole_number(client, discount, total):
    set_terms(client, OCTOBER, discount=discount)
    report(client, live_pod(end=OCTOBER + HOUR))
    assert statement(client)["total"] == total


def test_terms_may_come_first_and_repeating_them_changes_nothing(client):
    first = set_terms(client, OCTOBER, catalog="gold", plan="Spot")
    report(client, live_pod(end=OCTOBER + HOUR))
    assert close(client).json["total"] == "0.50"
    assert set_terms(client, OCTOBER, catalog="gold", plan="spot")["terms"] == first["terms"]
    assert "2025-11-01" in set_terms(client, NOVEMBER - HOUR, discount="0.5", status=409)["detail"]
    assert "CNY" in set_terms(client, NOVEMBER, catalog="euros", status=409)["detail"]


def test_the_currency_can_change_until_a_month_is_closed_and_is_never_mixed(client):
    report(client, live_pod(), at=OCTOBER + 2 * HOUR)
    assert set_terms(client, OCTOBER + HOUR, catalog="euros")["warnings"][0]["code"] == "unpriced_pod"
    draft = statement(client)
    assert (draft["currency"], draft["total"], "CNY" in draft["held"][0]["reason"]) == ("EUR", "1.00", True)
    set_terms(client, OCTOBER, catalog="euros")
    assert close(client).json["total"] == "2.00"


def test_a_report_in_another_currency_is_held_unless_the_account_has_no_charges(client):
    report(client, live_pod(end=OCTOBER + HOUR))
    other = live_pod("b", end=OCTOBER + HOUR)
    assert "EUR" in report(client, other, catalog="euros")["held"][0]["reason"]
    client.delete("/usage/a?reason=a trial")
    assert report(client, other, catalog="euros")["held"] == []
    assert (statement(client)["currency"], statement(client)["total"]) == ("EUR", "1.00")


def test_a_plan_that_the_catalog_of_the_terms_lacks_is_pointed_out(client):
    set_terms(client, OCTOBER, catalog="euros")
    report(client, live_pod(end=OCTOBER + HOUR), plan="spot")
    assert (statement(client)["total"], codes(client)[0]) == ("1.00", "plan_not_offered")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "terms",
    [
        {"discount": 10},
        {"discount": "-0.1"},
        {"catalog": "gould"},
        {"catalog": ""},
        {"plan": "sport"},
        {"rebate": 1},
    ],
)
def test_bad_terms_are_named_and_create_no_account(client, terms):
    assert set_terms(client, OCTOBER, status=422, **terms)["errors"][0]["path"] == next(iter(terms))
    assert client.get("/accounts/acme").status_code == 404


def test_a_preview_on_the_terms_agrees_with_the_bill(app, client):
    set_terms(client, OCTOBER + HOUR, discount="0.123")
    set_terms(client, OCTOBER + 2 * HOUR, catalog="gold", plan="spot", discount="0.2")
    report(client, live_pod(end=OCTOBER + 3 * HOUR))
    billed, other, own = statement(client)["subtotal"], new_token(app), account_token(app, "acme")
    period = {"manifest": live_pod(), "start": OCTOBER.isoformat(), "durationSeconds": 3 * 3600}
    assert Decimal(client.post("/quote", json=period, headers=own).json["subtotal"]) == Decimal(billed)
    now = client.post("/quote", json=live_pod(), headers=own).json
    assert (now["catalog"]["name"], now["plan"], now["discount"], now["total"]) == (
        "gold",
        "spot",
        "0.2",
        "0.40",
    )
    assert '"0.40"' in client.post("/quote/batch", json=[live_pod()], headers=own).text
    assert client.post("/quote", json=live_pod(), headers=other).json["total"] == "0.22"


@pytest.mark.parametrize(
    ("setting", "account", "price"),
    [
        ("namespace", "shop", "0.80"),
        ("namespace", "red", "0.22"),
        ("label:team", "red", "0.80"),
        ("account:x", "x", "0.80"),
    ],
)
def test_the_webhook_prices_by_the_terms(make_app, database_url, setting, account, price):
    client = make_app(database_url=database_url, admission_account=setting).test_client()
    set_terms(client, OCTOBER, account, catalog="gold", discount="0.2")
    set_terms(client, datetime.now(UTC) + HOUR, account, discount="0.9")
    request = {
        "uid": "1",
        "kind": {"kind": "Pod"},
        "namespace": "shop",
        "object": live_pod(labels={"team": "red"}),
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    assert f'"{price}"'.encode() in base64.b64decode(
        client.post("/admission", json=review).json["response"]["patch"]
    )


def test_a_collector_is_not_told_the_catalog_or_the_plan_of_the_terms(app):
    finance, collector = app.test_client(), app.test_client()
    finance.environ_base["HTTP_AUTHORIZATION"] = new_token(app)["Authorization"]
    collector.environ_base["HTTP_AUTHORIZATION"] = new_token(app, scopes=["usage"])["Authorization"]
    set_terms(finance, OCTOBER, catalog="gold")
    huge, annotated = live_pod("huge"), live_pod("annotated")
    huge["spec"]["containers"][0]["resources"] = {"requests": {"amd.com/gpu": "1"}}
    annotated["metadata"]["annotations"] = {"podplan/cpu-type": "none"}
    full, general = (report(each, huge, annotated) for each in (finance, collector))
    assert ["gold" in each["message"] for each in full["warnings"]] == [True, True]
    assert [each["code"] for each in general["warnings"]] == ["unpriced_pod", "annotations_ignored"]
    assert [each["uid"] for each in general["held"]] == ["huge"]
    assert "gold" not in str(general)


def test_a_publisher_is_not_told_which_account_uses_a_catalog(client, catalogs):
    set_terms(client, OCTOBER, catalog="gold")
    report(client, live_pod(end=OCTOBER + HOUR))
    close(client)
    with pytest.raises(CatalogConflictError, match="2025-10 is closed") as refusal:
        publish(catalogs, example_with("0.8", name="gold"), "finance", OCTOBER + HOUR)
    assert "acme" not in refusal.value.detail


def test_a_missing_default_catalog_suggests_no_other_accounts_catalog(make_app, database_url):
    app = make_app(database_url=database_url, default_catalog="golf")
    reply = app.test_client().post("/quote", json=live_pod(), headers=account_token(app, "acme"))
    assert (reply.status_code, "gold" in reply.text) == (422, False)
