"""Faults, against real processes."""

import os
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from app.settings import MIB
from app.store.database import Database
from app.store.tokens import MAX_STALE_SECONDS, create_token
from tests.support.server import PODPLAN, ROOT, environment_with, serve, wait_until
from tests.support.tokens import bearer
from tests.support.wire import MANIFEST, SNAPSHOT, read_reply, started_post, wait_for_continue


def record(server, key, token=None):
    return server.post("/quote", MANIFEST, {"Idempotency-Key": key, **(token or {})})


def read_back(server, reply, token=None):
    return server.get(f"/quotes/{reply.json['id']}", token).data


def new_token(server, scopes):
    with closing(Database(server.environment["PODPLAN_DATABASE_URL"])) as database:
        _, secret = create_token(database, "tester", scopes.split(","))
    time.sleep(MAX_STALE_SECONDS)
    return bearer(secret)


def evictions(server, token=None):
    return [each["name"] for each in server.post("/deschedule-plan", SNAPSHOT, token).json["evictions"]]


def replace_worker(server):
    [worker] = server.workers()
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: worker not in server.workers() and server.is_up())


def test_while_postgresql_is_down_only_recording_stops_and_all_recovers(postgres):
    with serve(database_url=postgres.new_database()) as server:
        token, revoked = new_token(server, "quotes,plan"), new_token(server, "plan")
        before = record(server, "before", token)
        server.podplan("token", "revoke", "2")
        with postgres.stopped("immediate"):
            for refusal in (record(server, "during", token), server.get("/readyz")):
                assert (refusal.status_code, refusal.json["code"]) == (503, "database_unavailable")
                assert refusal.headers["Retry-After"].isdecimal()
            assert server.get("/healthz").status_code == 200
            time.sleep(MAX_STALE_SECONDS)  # until the workers' copies are due to be refreshed
            assert evictions(server, token) == ["web"]
            for _ in range(10):  # so that both workers are likely to answer
                assert server.post("/quote", MANIFEST, token).json["total"] == before.json["total"]
                assert server.post("/deschedule-plan", SNAPSHOT, revoked).status_code == 401
                assert server.post("/deschedule-plan", SNAPSHOT).status_code == 401
        assert server.get("/readyz").status_code == 200
        assert record(server, "during", token).json["id"]
        assert read_back(server, before, token) == before.data


def test_a_worker_that_starts_in_an_outage_admits_nobody_until_it_ends(postgres):
    with serve(database_url=postgres.new_database(), workers=1) as server:
        with postgres.stopped():
            assert evictions(server) == ["web"]
            replace_worker(server)
            assert server.post("/deschedule-plan", SNAPSHOT).json["code"] == "database_unavailable"
        wait_until(lambda: record(server, "after").status_code == 200)
        assert evictions(server) == ["web"]


def test_two_replicas_give_the_same_answers(postgres):
    url = postgres.new_database()
    with serve(database_url=url, workers=1) as first, serve(database_url=url, workers=1) as second:
        token = new_token(first, "quotes,plan")
        recorded = record(first, "once", token)
        assert record(second, "once", token).data == read_back(second, recorded, token) == recorded.data
        for path, body in [("/quote", MANIFEST), ("/deschedule-plan?now=2030-01-01T00:00:00Z", SNAPSHOT)]:
            replies = [replica.post(path, body, token) for replica in (first, second)]
            assert (replies[0].status_code, replies[0].data) == (200, replies[1].data)


@pytest.mark.parametrize(
    ("path", "body"), [("/quote", MANIFEST), ("/deschedule-plan", SNAPSHOT)], ids=["quote", "plan"]
)
def test_sigterm_finishes_a_request_in_flight(path, body):
    headers = {"Content-Length": len(body), "Expect": "100-continue"}
    with serve(workers=1) as server, started_post(server, path, headers) as connection:
        wait_for_continue(connection)
        server.process.terminate()
        wait_until(lambda: "Handling signal: term" in server.log())
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(0.5)
        connection.sendall(body)
        assert read_reply(connection).status_code == 200
        connection.close()
        assert server.process.wait(30) == 0


def test_a_killed_worker_is_replaced_and_loses_no_quote_count_or_plan_slot():
    headers = {"Content-Length": len(SNAPSHOT), "Expect": "100-continue"}
    with serve(workers=1, max_concurrent_plans=1) as server:
        acknowledged = record(server, "kept")
        with started_post(server, "/deschedule-plan", headers) as connection:
            wait_for_continue(connection)
            replace_worker(server)
        assert read_back(server, acknowledged) == acknowledged.data
        assert evictions(server) == ["web"]
        assert b'route="/quote",status="200"} 1.0' in server.get("/metrics").data


def test_a_client_that_hangs_up_records_nothing_and_holds_nothing():
    # What arrives is a whole manifest, so only its length shows that more was to come.
    with serve(workers=1, max_concurrent_plans=1) as server:
        for path, body in [("/quote", MANIFEST), ("/deschedule-plan", SNAPSHOT)]:
            with started_post(server, path, {"Content-Length": MIB, "Idempotency-Key": "cut"}) as connection:
                connection.sendall(body)
                connection.shutdown(socket.SHUT_WR)
                assert read_reply(connection).json["code"] == "malformed_body"
        assert server.get("/quotes").json["quotes"] == []
        assert record(server, "cut").json["id"]
        assert evictions(server) == ["web"]


def test_a_full_disk_refuses_new_work_and_loses_nothing_acknowledged():
    with serve(workers=1) as server:
        [worker] = server.workers()
        # No file of the worker's can grow past this: its database, its log or a spooled upload.
        usual = resource.prlimit(worker, resource.RLIMIT_FSIZE, (MIB // 4, resource.RLIM_INFINITY))
        acknowledged = []
        while (reply := record(server, f"key-{len(acknowledged)}")).status_code == 200:
            acknowledged.append(reply)
            assert len(acknowledged) < 1000
        assert reply.json["code"] == "database_unavailable"
        assert server.post("/deschedule-plan", SNAPSHOT + b" " * 8 * MIB).json["code"] == "disk_full"
        assert server.post("/quote", MANIFEST).status_code == 200

        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)
        acknowledged.append(record(server, f"key-{len(acknowledged)}"))
        replace_worker(server)
        assert len(acknowledged) > 1
        assert [read_back(server, each) for each in acknowledged] == [each.data for each in acknowledged]


def test_a_database_from_a_newer_release_is_refused(prepared_sqlite, tmp_path):
    path = tmp_path / "newer.db"
    path.write_bytes(prepared_sqlite.read_bytes())
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    environment = environment_with(database_url=f"sqlite:///{path}")
    done = subprocess.run([PODPLAN, "serve", "--port", "0"], env=environment, capture_output=True, timeout=60)
    assert done.returncode == 7
    assert b"from a newer release" in done.stderr
    assert b"Traceback" not in done.stderr

    gunicorn = [
        sys.executable,
        "-m",
        "gunicorn",
        "--bind=127.0.0.1:0",
        "-c",
        "config/gunicorn.conf.py",
        "wsgi:app",
    ]
    done = subprocess.run(gunicorn, env=environment, cwd=ROOT, capture_output=True, timeout=60)
    assert done.returncode != 0
    assert b"from a newer release" in done.stderr
