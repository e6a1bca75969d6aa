import pytest

from tests.support.tokens import new_token

CONSOLE = "https://console.example.com"
ALLOW = "Access-Control-Allow-Origin"


@pytest.mark.parametrize(
    ("setting", "origin", "allowed"),
    [
        ((), CONSOLE, False),
        ((CONSOLE,), CONSOLE, True),
        (("https://other.example.com", f"{CONSOLE}/"), CONSOLE, True),
        (("http://[::1]:3000",), "http://[::1]:3000", True),
        (("*",), CONSOLE, True),
        ((CONSOLE,), f"{CONSOLE}.example.net", False),
        ((CONSOLE,), "https://console-example.com", False),
    ],
)
def test_only_the_origins_in_the_setting_are_allowed(make_app, setting, origin, allowed):
    reply = make_app(cors_origins=setting).test_client().get("/catalogs", headers={"Origin": origin})
    assert reply.headers.get(ALLOW) == (origin if allowed else None)


def test_a_preflight_needs_no_token_and_a_page_can_read_the_refusal(make_app):
    app = make_app(cors_origins=(CONSOLE,))
    new_token(app)
    asking = {
        "Origin": CONSOLE,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, idempotency-key",
    }
    preflight = app.test_client().options("/quote", headers=asking)
    assert (preflight.status_code, preflight.headers[ALLOW]) == (200, CONSOLE)
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization, idempotency-key"
    refusal = app.test_client().post("/quote", headers={"Origin": CONSOLE})
    assert (refusal.status_code, refusal.headers[ALLOW]) == (401, CONSOLE)
    assert "X-Request-Id" in refusal.headers["Access-Control-Expose-Headers"]
