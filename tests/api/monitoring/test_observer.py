import json
import logging
import re

import pytest

from app.api.monitoring.logs import JsonHandler
from tests.support.tokens import new_token
from tests.support.wire import POD


def test_each_reply_has_its_own_id_and_one_log_line_with_it(app, client, capfd):
    token = new_token(app, "billing")
    replies = [client.get("/metrics", headers=token), client.get("/nowhere")]
    ids = [reply.headers["X-Request-Id"] for reply in replies]
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines()]
    assert ids[0] != ids[1]
    assert [(each["requestId"], each["path"], each["status"], each.get("caller")) for each in lines] == [
        (ids[0], "/metrics", 200, "billing"),
        (ids[1], "/nowhere", 404, None),
    ]


def test_control_characters_in_a_url_stay_encoded_in_the_log(client, capfd):
    client.get("/a%1B%0A%7F%C2%9B%E2%80%AE")
    assert json.loads(capfd.readouterr().err)["path"] == "/a%1B%0A%7F%C2%9B%E2%80%AE"


@pytest.mark.parametrize(("given", "kept"), [("trace-1:a", True), ('a"b', False), ("a" * 129, False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(client, given, kept):
    assert (client.get("/healthz", headers={"X-Request-Id": given}).headers["X-Request-Id"] == given) == kept


@pytest.mark.parametrize("query", ["", "?replicas=hunter2"])
def test_the_log_holds_no_body_query_or_token(app, client, capfd, query):
    token = new_token(app)
    container = {"name": "app", "env": [{"name": "PASSWORD", "value": "hunter2"}]}
    client.post(f"/quote{query}", json=POD | {"spec": {"containers": [container]}}, headers=token)
    log = capfd.readouterr().err
    assert "/quote" in log
    assert "hunter2" not in log
    assert token["Authorization"].split()[1] not in log


def test_a_logged_exception_shows_its_type_and_place_but_not_its_text(capfd):
    log = logging.Logger("test")
    log.addHandler(JsonHandler())
    try:
        int("hunter2")
    except ValueError:
        log.exception("It failed", extra={"request_id": "r1"})
    text = capfd.readouterr().err
    line = json.loads(text)
    assert (line["level"], line["error"], line["requestId"]) == ("error", "ValueError", "r1")
    assert __file__ in line["stack"][0]
    assert "hunter2" not in text


def test_callers_cannot_multiply_the_metrics_series(client):
    for name in ("a", "b"):
        client.get(f"/catalogs/{name}")
        client.open(f"/{name}", method=name.upper())
    counts = re.findall("podplan_http_requests_total({.*)", client.get("/metrics").text)
    assert counts == [
        '{code="not_found",method="GET",route="/catalogs/<name>",status="404"} 2.0',
        '{code="not_found",method="other",route="unmatched",status="404"} 2.0',
    ]
