"""Slow clients hold up nobody else, and are dropped in the end, with TLS and without."""

import select
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from app.server.paced_socket import STEP_BYTES
from app.settings import MIB
from tests.support.certificates import new_certificate
from tests.support.server import serve
from tests.support.wire import MANIFEST, SNAPSHOT, read_reply, started_post

UPLOAD = b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n%s\r\n{"
SCRIPT = b"GET /docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
STALLED = [
    b"",
    b"POST /quote HTTP/1.1\r\nHost: loc",
    UPLOAD % (b"/quote", b""),
    UPLOAD % (b"/quote", b"Authorization: Bearer unknown\r\n"),
    UPLOAD % (b"/deschedule-plan", b""),
    UPLOAD.replace(b"POST", b"DELETE") % (b"/usage/some-uid", b""),
    b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",  # and never closes
    SCRIPT * 8,  # and never reads
]


@pytest.fixture(scope="module", params=["plain", "TLS"])
def transport(request, tmp_path_factory):
    return new_certificate(tmp_path_factory.mktemp("tls")) if request.param == "TLS" else {}


@pytest.fixture(scope="module")
def impatient(transport):
    with serve(workers=1, client_timeout_seconds=1, **transport) as server:
        yield server


def trickle(connection, data):
    """Send a byte at a time until the server closes, which it must do before the data ends."""
    for byte in data:
        with suppress(OSError):
            connection.sendall(bytes([byte]))
        time.sleep(0.1)
        if is_closed(connection):
            return
    pytest.fail("the server waited for all of it")


def is_closed(connection):
    hung_up = select.poll()
    hung_up.register(connection, select.POLLRDHUP)
    return hung_up.poll(0)


def test_quotes_plans_and_probes_are_answered_beside_many_stalled_clients(transport):
    with serve(workers=1, threads=1, max_concurrent_plans=1, **transport) as server, ExitStack() as stack:
        for sent in STALLED * 8:
            stack.enter_context(server.connect()).sendall(sent)
            # Under TLS, this is the start of a handshake.
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(b"\x16\x03")
        # The server would wait a minute for each of them.
        assert server.request("GET", "/readyz", timeout=10).status_code == 200
        assert server.request("DELETE", "/usage/some-uid?reason=test", timeout=10).status_code == 404
        assert server.request("POST", "/quote", MANIFEST, timeout=10).json["total"]
        assert server.request("POST", "/deschedule-plan", SNAPSHOT, timeout=20).json["evictions"]


def test_a_body_that_trickles_gets_a_408(impatient):
    with started_post(impatient, "/deschedule-plan", {"Content-Length": MIB}) as connection:
        trickle(connection, b" " * 100)
        assert read_reply(connection).json["code"] == "request_timeout"


def test_headers_that_trickle_are_dropped(impatient):
    with impatient.connect() as connection:
        trickle(connection, b"GET /healthz HTTP/1.1\r\nCookie: " + b"a" * 70)
    assert '"level":"error"' not in impatient.log()


def test_a_handshake_that_trickles_is_dropped(impatient):
    with socket.create_connection(("127.0.0.1", impatient.port)) as connection:
        trickle(connection, b"\x16\x03\x01\x02\x00" + bytes(95))


def test_a_client_that_does_not_read_is_dropped(impatient):
    with impatient.connect() as connection:
        connection.sendall(SCRIPT * 20)
        time.sleep(2)
        received = 0
        with suppress(ConnectionResetError):
            while data := connection.recv(MIB):
                received += len(data)
    assert 0 < received < 20 * len(impatient.get("/docs/swagger-ui-bundle.js").data)


def test_a_slow_but_steady_upload_may_outlast_the_timeout(impatient):
    steps = 6
    with started_post(
        impatient, "/quote", {"Content-Length": steps * STEP_BYTES + len(MANIFEST)}
    ) as connection:
        for _ in range(steps):
            connection.sendall(b" " * STEP_BYTES)
            time.sleep(0.25)
        connection.sendall(MANIFEST)
        assert read_reply(connection).json["total"]
