import csv
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

from app.intake.yaml_builder import read_yaml
from app.settings import Limits
from tests.support.commands import deployment, podplan, reply, tainted_cluster, write
from tests.support.objects import MAINTENANCE, node, pod
from tests.support.server import PODPLAN, environment_with

ODD_NAME = "=[red]a[/]:fire:\x1b[2J\x9b\u202e\nb"
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


def odd_cluster():
    return [node("a", taints=[MAINTENANCE]), node("b"), pod(ODD_NAME, "a")]


@pytest.mark.parametrize(("command", "objects"), [("quote", deployment(ODD_NAME)), ("plan", odd_cluster())])
def test_names_stay_text(command, objects):
    write("objects.json", objects)
    shown = r"=[red]a[/]:fire:\x1b[2J\x9b\u202e\nb"
    assert f"shop/{shown}" in podplan(command, "objects.json").stdout
    [row] = csv.DictReader(podplan(command, "objects.json", "-o", "csv").stdout.splitlines())
    assert row["name"] == f"'{shown}"
    for output in ("json", "yaml"):
        assert not re.search("[\x1b\x9b]", podplan(command, "objects.json", "-o", output).stdout)
    assert json.dumps(ODD_NAME) in json.dumps(reply(command, "objects.json"))


def test_an_error_passes_no_control_character():
    write("odd\x07.json", deployment(**{"x\x07": "1"}, memory="lots"))
    message = podplan("quote", "odd\x07.json", exit_code=3).stderr
    assert r"odd\x07.json" in message
    assert "\x07" not in message


@pytest.mark.parametrize("name", ["web", "y", "1e3", "0o7", "null", "名字"])
def test_yaml_reads_back_as_the_json_does(name):
    write("web.json", deployment(name))
    text = podplan("quote", "web.json", "-o", "yaml").stdout_bytes
    assert read_yaml(text, Limits()) == [reply("quote", "web.json")]


def test_a_quote_table_has_each_workload_and_the_totals():
    lines = podplan("quote", write("web.json", deployment(cpu="1500m")), "--explain").stdout.splitlines()
    words = [" ".join(line.split()) for line in lines]
    assert "shop/web Deployment 3 2 CPU, 4Gi 1500m CPU, 4Gi 0.44 963.60" in words
    assert any(line.startswith("CPU: max(") for line in words)
    assert words[-2:] == ["Total for 1h: 1.32 CNY", "Monthly (730 hours): 963.60 CNY"]
    assert max(map(len, lines)) < 200


def test_a_plan_table_has_a_line_for_each_pod_and_warnings_go_apart():
    result = podplan("plan", write("cluster.json", tainted_cluster()))
    words = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "1 shop/web-1 a → b Does not tolerate the taint maintenance=soon:NoSchedule" in words
    assert any(line.startswith("shop/bare a no_controller") for line in words)
    assert words[-3:] == [
        "2 evictions in 1 wave (moves: 2)",
        "1 pod blocked (no_controller: 1)",
        "Downtime for 1 workload",
    ]
    assert "Warning: The snapshot has no PodDisruptionBudgets" in result.stderr


def test_a_table_says_how_many_rows_it_leaves_out():
    text = podplan("plan", write("c.json", tainted_cluster()), "--show", "evictions", "--max-rows", 1).stdout
    assert "and 1 more" in text
    assert "shop/web-2" not in text
    assert "shop/bare" not in text


def test_explain_gives_every_verdict():
    text = podplan("plan", write("cluster.json", tainted_cluster()), "--explain", "shop/bare").stdout
    assert "shop/bare on a: blocked" in text
    assert re.search(r"no_controller +yes", text)
    assert re.search(r"RemovePodsViolatingNodeAffinity +not_wanted", text)


@pytest.mark.parametrize(
    ("show", "column", "values"),
    [
        ([], "forecastNode", ["b", "b"]),
        (["--show", "blocked"], "code", ["no_controller"]),
        (["--show", "nodes"], "cpuAfter", ["1.0", "2.0"]),
        (["--show", "strategies"], "evicted", ["0", "2", "0"]),
    ],
)
def test_csv_holds_one_table_of_a_plan(show, column, values):
    text = podplan("plan", write("cluster.json", tainted_cluster()), "-o", "csv", *show).stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert [row[column] for row in rows] == values
    assert all(None not in (*row, *row.values()) for row in rows)


def on_a_terminal(arguments, stdin, when_seen=""):
    """Return what an 80-column terminal gets. Input is held back until `when_seen` is on it."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    environment = environment_with() | {"TERM": "xterm", "COLUMNS": "80", "PYTHONUTF8": "1"}
    command = ["timeout", "30", PODPLAN, *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, env=environment
    ) as run:
        os.close(theirs)
        screen = b""
        while when_seen.encode() not in screen:
            screen += os.read(ours, 4096)
        run.stdin.write(stdin.encode())
        run.stdin.close()
        with suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert run.returncode == 0
    return ESCAPES.sub("", screen.decode())


def test_a_terminal_shows_progress_and_tables_that_fit_it():
    screen = on_a_terminal(["plan", "-"], json.dumps(tainted_cluster()), when_seen="Reading standard input")
    table = screen[screen.index("Evictions") : screen.index("Warning")].splitlines()
    assert max(map(len, table)) <= 80
    assert any("Does not tolerate the taint maintenance=soon:NoSchedule" in line for line in table)
