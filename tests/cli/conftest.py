import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Commands run in an empty folder, away from any podplan.db."""
    path = tmp_path / "work"
    path.mkdir()
    monkeypatch.chdir(path)
    return path
