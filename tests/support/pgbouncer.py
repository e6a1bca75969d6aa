"""PgBouncer in transaction mode, in front of a test's PostgreSQL."""

import os
import socket
import subprocess
from contextlib import contextmanager

from tests.support.programs import require
from tests.support.server import free_port, wait_until

_CONFIG = """
[databases]
* = host=127.0.0.1 port={server_port} user=podplan
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@contextmanager
def pooled_database(postgres, folder):
    """Yield the URL of a new database, reached through PgBouncer."""
    port, config = free_port(), folder / "pgbouncer.ini"
    config.write_text(_CONFIG.format(server_port=postgres.port, port=port))
    user = ["--user", "postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
    with subprocess.Popen([require("pgbouncer"), "--quiet", *user, config]) as process:
        try:
            wait_until(lambda: _listens(port))
            yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
