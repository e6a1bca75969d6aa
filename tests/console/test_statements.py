import re
from decimal import Decimal
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.console.actions import (
    MARKUP,
    button,
    download,
    enter,
    field,
    figure,
    load_example,
    read_csv,
    rows,
    say,
)
from tests.support.server import serve, wait_until
from tests.support.usage import HOUR, NOVEMBER, OCTOBER, live_pod, usage


@pytest.fixture(scope="module")
def books():
    """A service on which acme's October is closed, and one of its pods was voided afterwards."""
    with serve(workers=1) as server:
        secret = server.podplan("token", "create", "billing", "--scope", "billing")
        billing = {"Authorization": f"Bearer {secret}"}
        finance = server.podplan("token", "create", "finance", "--scope", "finance")
        wait_until(
            lambda: server.get("/statements", {"Authorization": f"Bearer {finance}"}).status_code == 200
        )
        november = [
            live_pod("b", NOVEMBER, NOVEMBER + 10 * HOUR),
            live_pod("c", NOVEMBER, NOVEMBER + 20 * HOUR, labels={"team": "search"}),
        ]
        replies = [
            server.post("/usage", usage(live_pod("a", OCTOBER, OCTOBER + 5 * HOUR)), billing),
            server.post("/statements/acme/2025-10/close", None, billing),
            server.post("/usage", usage(*november), billing),
            server.post("/usage", usage(live_pod("d", NOVEMBER, NOVEMBER + HOUR), account="zenith"), billing),
            server.request("DELETE", f"/usage/a?reason={quote(MARKUP)}", headers=billing),
        ]
        assert [reply.status_code for reply in replies] == [200] * 5, [reply.data for reply in replies]
        yield server.url, finance


def test_finance_reads_a_month_its_adjustments_and_its_export(use, books):
    url, token = books
    page = use("statements", url=url)
    methods = set()
    page.on("request", lambda request: methods.add(request.method))
    button(page, "token.enter").click()
    page.fill("#token-secret", token)
    page.keyboard.press("Enter")
    expect(field(page, "statements.month")).not_to_have_value("")
    field(page, "statements.month").fill("2025-11")

    figure(page, "total").to_have_text("5.50")  # (30 - 5) x 0.22
    expect(rows(page, ".lines").locator(".numeric")).to_have_text(["2", "30", "0.22", "6.60"])
    expect(rows(page, ".adjustments")).to_have_text([re.compile(f"web-a.*{MARKUP}2025-10\u22121.10")])
    exported = read_csv(download(button(page, "statements.export")))
    assert {row["BillingAccountId"] for row in exported} == {"acme"}
    assert sum(Decimal(row["BilledCost"]) for row in exported) == Decimal("5.50")

    enter(field(page, "statements.label"), "team")
    page.get_by_role("button", name="search", exact=True).click()
    expect(rows(page, "#detail")).to_have_text([re.compile("web-c.*2025-11-01 20:004.40")])
    page.keyboard.press("Escape")
    page.get_by_role("button", name="zenith").click()
    figure(page, "total").to_have_text("0.22")
    assert methods == {"GET"}


def test_the_example_is_marked_adds_up_and_sends_nothing(use, books):
    page = use("statements", url=books[0])
    expect(page.get_by_role("alert")).to_contain_text(say(page, "problem.unauthorized"))
    calls = []
    page.on("request", lambda request: request.resource_type == "xhr" and calls.append(request.url))
    load_example(page, "statements")
    expect(page.locator("#statements-result .notice")).to_contain_text(say(page, "statements.exampleHelp"))
    amounts = rows(page, "#statements-result").locator("td:last-child").all_text_contents()
    subtotal = sum(Decimal(amount.replace(",", "").replace("\u2212", "-")) for amount in amounts)
    figure(page, "total").to_have_text(f"{subtotal * Decimal('1.06'):,.2f}")
    assert calls == []
