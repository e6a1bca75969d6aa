import shutil
import socket
import ssl
import subprocess

import pytest

from tests.support.certificates import new_certificate
from tests.support.server import PODPLAN, environment_with, serve
from tests.support.wire import MANIFEST


def test_a_renewed_certificate_is_served_once_its_key_has_arrived_too(tmp_path):
    live, renewed = new_certificate(tmp_path / "live"), new_certificate(tmp_path / "renewed")
    old, new = (each["tls_cert_file"].read_text() for each in (live, renewed))
    with serve(workers=1, **live) as server:
        address = ("127.0.0.1", server.port)
        shutil.copy(renewed["tls_cert_file"], live["tls_cert_file"])
        assert ssl.get_server_certificate(address) == old
        assert "previous certificate stays in use" in server.log()
        shutil.copy(renewed["tls_key_file"], live["tls_key_file"])
        assert ssl.get_server_certificate(address) == new
        assert server.post("/quote", MANIFEST).json["total"]

        with socket.create_connection(address, timeout=30) as plain:
            plain.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            assert not plain.recv(100).startswith(b"HTTP")
        assert "must use https" in server.log()


@pytest.mark.parametrize(
    ("key", "message"), [("", "PODPLAN_TLS_KEY_FILE: missing"), ("absent", "cannot be loaded")]
)
def test_the_server_does_not_start_without_a_usable_key(tmp_path, prepared_sqlite, key, message):
    settings = new_certificate(tmp_path) | {"tls_key_file": key}
    environment = environment_with(
        database_url=f"sqlite:///{shutil.copy(prepared_sqlite, tmp_path)}", **settings
    )
    done = subprocess.run(
        [PODPLAN, "serve", "--port", "0"], env=environment, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, message in done.stderr) == (3, True)
