import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from http.client import HTTPException

from app.catalogs.files import write_catalog
from app.catalogs.versions.publishing import publish
from tests.support.catalogs import POD, example_with
from tests.support.server import serve, wait_until


def record(server, key):
    return server.post("/quote", POD, {"Idempotency-Key": key})


def test_fifty_concurrent_retries_on_two_replicas_record_one_quote(database_url):
    barrier = threading.Barrier(50)

    def retry(server):
        barrier.wait()
        return record(server, "k")

    with (
        serve(database_url=database_url) as one,
        serve(database_url=database_url, workers=1) as two,
        ThreadPoolExecutor(50) as pool,
    ):
        replies = list(pool.map(retry, [one, two] * 25))
        assert {(reply.status_code, reply.data) for reply in replies} == {(200, replies[0].data)}
        assert sum("Idempotent-Replayed" not in reply.headers for reply in replies) == 1
        assert [each["id"] for each in two.get("/quotes").json["quotes"]] == [replies[0].json["id"]]


def test_no_acknowledged_quote_is_lost_to_a_kill_or_changed_by_a_new_price(database_url, request, tmp_path):
    replies, keys = {}, itertools.count()

    def load(server):
        with suppress(OSError, HTTPException):
            while (key := next(keys)) < 5000:
                replies[key] = record(server, str(key))

    with serve(database_url=database_url) as server, ThreadPoolExecutor(8) as pool:
        for _ in range(8):
            pool.submit(load, server)
        wait_until(lambda: len(replies) >= 100)
        server.kill()
    if database_url.startswith("postgresql"):
        request.getfixturevalue("postgres").stop("immediate")
        request.getfixturevalue("postgres").start()

    (tmp_path / "dearer.yaml").write_bytes(write_catalog(example_with("0.2"), "yaml"))
    with serve(database_url=database_url, workers=1) as server:
        server.podplan("catalog", "import", tmp_path / "dearer.yaml")
        assert record(server, "new").json["total"] == "0.30"
        for key, reply in replies.items():
            assert (reply.status_code, reply.json["total"]) == (200, "0.22")
            assert server.get(reply.headers["Location"]).data == record(server, str(key)).data == reply.data


def test_quotes_recorded_during_price_changes_use_the_version_of_their_moment(database_url, catalogs):
    done, keys = threading.Event(), itertools.count()

    def load(server):
        while not done.is_set() and (key := next(keys)) < 1000:
            assert record(server, str(key)).status_code == 200

    with serve(database_url=database_url) as server, ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, server) for _ in range(4)]
        for price in range(1, 7):
            publish(catalogs, example_with(price), "finance")
            assert record(server, f"after {price}").json["catalog"]["version"] == price + 1
        done.set()
        for each in loads:
            each.result()
        quotes = server.get("/quotes?limit=1000").json["quotes"]
    moments = [datetime.fromisoformat(quote["recordedAt"]) for quote in quotes]
    in_force = [catalogs.find("example", at=moment).number for moment in moments]
    assert [quote["catalog"]["version"] for quote in quotes] == in_force


def test_previews_outlast_an_outage_and_recording_recovers_from_it(postgres):
    with serve(database_url=postgres.new_database(), workers=1) as server:
        first = record(server, "before")
        with postgres.stopped():
            refused = record(server, "during")
            assert (refused.status_code, refused.json["code"]) == (503, "database_unavailable")
            assert server.get("/quotes/export").status_code == 503
            assert server.get("/catalogs/example").json["version"] == 1
            assert server.post("/quote", POD).json["total"] == "0.22"
        assert record(server, "during").status_code == 200
        assert record(server, "before").data == first.data
