import json

import pytest
from click.testing import CliRunner

from app.catalogs.options import MEDIA_TYPES
from app.cli.main import main


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=None, code=0):
        runner = CliRunner(env={"PODPLAN_DATABASE_URL": f"sqlite:///{tmp_path}/podplan.db"})
        result = runner.invoke(main, ["catalog", *map(str, arguments)], stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return " ".join(result.output.split())

    return run


def test_a_sample_is_imported_by_name_and_listed_with_its_publisher(run):
    assert "Published aws-fargate version 1" in run("import", "aws-fargate", "--by", "[bold]Finance")
    listed = run("list")
    assert "aws-fargate 1 current USD" in listed
    assert "[bold]Finance example 1 current CNY" in listed


@pytest.mark.parametrize("suffix", MEDIA_TYPES)
def test_importing_an_export_changes_nothing(run, tmp_path, suffix):
    run("export", "example", tmp_path / f"prices.{suffix}")
    assert run("import", tmp_path / f"prices.{suffix}").startswith("Nothing to publish")


def test_a_dry_run_and_a_diff_show_the_prices_that_change(run, tmp_path):
    run("export", "example", tmp_path / "prices.csv")
    dearer = (tmp_path / "prices.csv").read_text().replace(",5.2,", ",6,")
    assert "t4 1 8 32Gi 7.76 8.56" in run("import", "-", "--dry-run", stdin=dearer)
    assert len(json.loads(run("list", "example", "-o", "json"))["versions"]) == 1
    run("import", "-", stdin=dearer)
    assert "rates.t4.card 5.2 6" in run("diff", "example")
    assert "1 8 32Gi 7.76" in run("show", "example", "--version", "1")
    assert "1 8 32Gi 8.56" in run("show", "example")


def test_a_refusal_has_a_message_and_an_exit_code(run, tmp_path):
    assert "did you mean example?" in run("show", "exmaple", code=5)
    assert "RFC 3339" in run("import", "example", "--effective-at", "tomorrow", code=3)
    assert "No such file" in run("import", tmp_path / "absent.csv", code=1)
