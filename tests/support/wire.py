"""Small request bodies, and a client that can stop halfway through one."""

import gzip
import http.client
import json
from contextlib import contextmanager

from app.settings import MIB
from tests.support.server import Reply

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": "web",
        "namespace": "shop",
        "ownerReferences": [
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
        ],
    },
    "spec": {
        "nodeName": "tainted",
        "containers": [{"name": "app", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}],
    },
    "status": {"phase": "Running"},
}


def _node(name, **spec):
    room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
    status = {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec, "status": status}


def packed(head, filler, mebibytes, tail=b""):
    """Return a small gzip file that unpacks to this much filler."""
    block = gzip.compress(filler * (MIB // len(filler) + 1), 1)
    return gzip.compress(head) + block * mebibytes + gzip.compress(tail)


MANIFEST = json.dumps(POD).encode()
# A plan for this evicts the one pod.
SNAPSHOT = json.dumps(
    [_node("tainted", taints=[{"key": "repair", "effect": "NoSchedule"}]), _node("free"), POD]
).encode()
# Its items lie too deep to count as objects, so no limit ends the reading early.
SLOW = packed(b"kind: Pod\nspec: {a: [", b"[a],", 60, b"]}")


@contextmanager
def started_post(server, path, headers):
    """Send the head of a request, and yield its socket."""
    lines = [
        f"POST {path} HTTP/1.1",
        "Host: localhost",
        *(f"{name}: {value}" for name, value in headers.items()),
    ]
    with server.connect() as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        yield connection


def wait_for_continue(connection):
    """After `Expect: 100-continue`, this returns once a worker has taken the request."""
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"


def read_reply(connection):
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return Reply(reply.status, reply.headers, reply.read())
