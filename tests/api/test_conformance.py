"""Generated requests, valid and not, get no 500 and no reply that departs from the OpenAPI document."""

import os
import subprocess
import sys
from pathlib import Path

from app.store.tokens import SCOPES
from tests.support.server import serve
from tests.support.tokens import bearer
from tests.support.usage import live_pod, usage
from tests.support.wire import MANIFEST

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")
SEED = os.environ.get("SCHEMATHESIS_SEED", "1")


def test_schemathesis_finds_nothing(tmp_path):
    with serve(workers=1) as server:
        secret = server.podplan("token", "create", "tester", "--scope", ",".join(SCOPES))
        headers = bearer(secret) | {"Idempotency-Key": "first"}
        existing = {"name": "example", "id": server.post("/quote", MANIFEST, headers).json["id"]}
        server.post("/usage", usage(live_pod()), headers)
        existing |= {"account": "acme", "month": "2025-10", "uid": "a"}
        lines = [f'"path.{name}" = "{value}"' for name, value in existing.items()]
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        options = {
            "url": server.url,
            "header": f"Authorization: Bearer {secret}",
            "checks": ",".join(CHECKS),
            "phases": "examples,coverage,fuzzing",
            "max-examples": EXAMPLES,
            "seed": SEED,
            "suppress-health-check": "all",
        }
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        for path in ("/quote/batch", "/deschedule-plan", "/catalogs/example", f"/quotes/{existing['id']}"):
            assert f'"path":"{path}","status":200' in server.log()
