import subprocess
import sys

from tests.support.server import ROOT, serve
from tests.support.wire import MANIFEST, SNAPSHOT


def test_an_installed_wheel_serves_outside_the_checkout(tmp_path, monkeypatch):
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT], check=True)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"app", "bin"}

    monkeypatch.setenv("PYTHONPATH", str(site))  # ahead of the checkout's editable install
    command = [site / "bin/podplan", "serve", "--port", "{port}"]
    with serve(command=command, cwd=tmp_path, workers=1, database_url="") as server:
        assert server.post("/quote", MANIFEST).json["catalog"] == {"name": "example", "version": 1}
        assert len(server.post("/deschedule-plan", SNAPSHOT).json["evictions"]) == 1
        for path in ("/docs", "/docs/start.js", "/openapi.json"):
            assert server.get(path).status_code == 200
    assert (tmp_path / "podplan.db").exists()
    assert (site / "app/bundled/migrations").is_dir()
