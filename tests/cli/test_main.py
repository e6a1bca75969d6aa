import subprocess
import sys

import pytest
from click.testing import CliRunner

from app.cli.main import CommandError, main
from app.errors import Fault, InvalidInputError


def test_every_command_loads_and_is_listed():
    result = CliRunner().invoke(main, ["--help"])
    assert result.exit_code == 0
    assert {"migrate", "serve", "token"} <= set(result.stdout.split())


def test_the_entry_point_imports_no_command():
    probe = "import sys, app.cli.main; print({'flask', 'sqlalchemy', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_an_unknown_command_suggests_the_nearest():
    result = CliRunner().invoke(main, ["sever"])
    assert result.exit_code == 2
    assert "did you mean serve?" in result.stderr


@pytest.mark.parametrize(
    ("environment", "exit_code", "message"),
    [
        ({"PODPLAN_WORKERS": "two"}, 3, "PODPLAN_WORKERS: 'two' is not a whole number"),
        ({"PODPLAN_DATABASE_URL": "mysql://me:hunter2@localhost/db"}, 3, "PODPLAN_DATABASE_URL"),
        ({"PODPLAN_DATABASE_URL": "sqlite:////no/such/folder/podplan.db"}, 7, "cannot be reached"),
    ],
)
def test_a_problem_is_a_message_and_an_exit_code(environment, exit_code, message):
    result = CliRunner().invoke(main, ["migrate"], env=environment)
    assert result.exit_code == exit_code
    assert message in result.stderr
    assert "hunter2" not in result.output


def test_several_faults_are_all_shown_one_a_line():
    problem = InvalidInputError.of([Fault(name, "wrong") for name in "abcd"])
    assert CommandError(problem).message.splitlines()[1:] == [f"  {name}: wrong" for name in "abcd"]
