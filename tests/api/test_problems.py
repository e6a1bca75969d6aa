import pytest

from app.errors import BusyError, Fault, InvalidInputError


@pytest.fixture
def raising(app):
    def reply_to(error):
        @app.get("/fail")
        def fail():
            raise error

        return app.test_client().get("/fail")

    return reply_to


def test_a_refusal_becomes_a_problem_document(raising):
    reply = raising(InvalidInputError.of([Fault("replicas", "write a number", line=3)]))
    assert (reply.status_code, reply.content_type) == (422, "application/problem+json")
    assert reply.json == {
        "type": "urn:podplan:problem:invalid_input",
        "title": "The input is not valid",
        "status": 422,
        "code": "invalid_input",
        "detail": "replicas: write a number",
        "errors": [{"path": "replicas", "message": "write a number", "line": 3}],
    }


def test_a_503_says_when_to_retry(raising):
    assert raising(BusyError("Wait")).headers["Retry-After"] == "5"


def test_an_unexpected_error_gives_away_only_the_request_id(raising):
    reply = raising(KeyError("hunter2"))
    assert (reply.status_code, reply.json["code"]) == (500, "internal_error")
    assert reply.headers["X-Request-Id"] in reply.json["detail"]
    assert "hunter2" not in reply.text


@pytest.mark.parametrize("path", ["/helthz", "/healthz/", "/healthz%ff"])
def test_an_unknown_path_suggests_the_nearest(client, path):
    reply = client.get(path)
    assert (reply.status_code, reply.json["code"]) == (404, "not_found")
    assert "did you mean /healthz?" in reply.json["detail"]


def test_a_wrong_method_is_told_the_right_ones(client):
    reply = client.get("/quote")
    assert (reply.status_code, reply.json["code"]) == (405, "method_not_allowed")
    assert reply.headers["Allow"] == "OPTIONS, POST"
