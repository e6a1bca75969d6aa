"""A plan's process lasts only as long as someone waits for it, and within the limit on plans."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.certificates import new_certificate
from tests.support.server import children, serve, wait_until
from tests.support.wire import SLOW, SNAPSHOT, read_reply, started_post

PLAN = "/deschedule-plan"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(
        workers=1, max_concurrent_plans=1, **new_certificate(tmp_path_factory.mktemp("tls"))
    ) as running:
        yield running


@contextmanager
def running_plan(server):
    """Yield the client's socket and the plan's process id."""
    with started_post(server, PLAN, {"Content-Length": len(SLOW)}) as connection:
        connection.sendall(SLOW)
        [worker] = server.workers()
        [plan] = wait_until(lambda: [pid for launcher in children(worker) for pid in children(launcher)])
        yield connection, plan


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_plan_is_stopped_when_its_client_hangs_up(server):
    with running_plan(server) as (_, plan):
        busy = server.post(PLAN, SNAPSHOT)
        assert (busy.json["code"], busy.headers["Retry-After"]) == ("busy", "5")
    wait_until(lambda: has_ended(plan), 5)
    assert server.post(PLAN, SNAPSHOT).json["evictions"]


def test_a_plan_that_is_killed_from_outside_is_not_blamed_on_its_caller(server):
    with running_plan(server) as (connection, plan):
        os.kill(plan, signal.SIGKILL)
        reply = read_reply(connection)
    assert (reply.status_code, reply.json["code"]) == (503, "busy")


def test_a_plan_ends_with_its_worker(server):
    with running_plan(server) as (_, plan):
        [worker] = server.workers()
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: has_ended(plan), 5)
    assert server.post(PLAN, SNAPSHOT).json["evictions"]
