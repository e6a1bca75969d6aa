"""`podplan quote` as the check of a pull request."""

import csv
from pathlib import Path

import pytest

from tests.support.commands import podplan, write
from tests.support.manifests import container, pod, size, workload
from tests.support.operators import knative, scaled_object, training_job, warehouse

ONE, TWO = workload(), workload(replicas=2)  # 160.60 a month for each pod


@pytest.mark.parametrize(
    ("after", "flags", "exit_code"),
    [
        ([TWO], ["--max-increase", "160.60"], 0),
        ([TWO], ["--max-increase", "160"], 1),
        ([TWO], ["--max-increase", "100%"], 0),
        ([TWO], ["--max-increase", "99.9%"], 1),
        ([TWO], ["--max-increase", "ten"], 2),
        ([], ["--max-increase", "0"], 0),
        (
            [ONE, scaled_object(maxReplicaCount=2)],
            ["--max-monthly", "200", "--max-high-monthly", "321.20"],
            0,
        ),
        ([ONE, scaled_object(maxReplicaCount=3)], ["--max-high-monthly", "321.20"], 1),
        ([knative()], ["--max-high-monthly", "99999"], 1),
        ([ONE, warehouse(replicas=3)], [], 0),
        ([ONE, warehouse(replicas=3)], ["--max-monthly", "99999"], 1),
        ([ONE, warehouse(replicas=3)], ["--max-increase", "99999"], 1),
        ([ONE, warehouse(replicas=3)], ["--strict"], 3),
    ],
)
def test_the_exit_code_follows_the_limits(after, flags, exit_code):
    write("before.yaml", ONE)
    write("after.yaml", *after or [""])
    result = podplan("quote", "after.yaml", "--baseline", "before.yaml", *flags, exit_code=exit_code)
    assert ("Monthly (730 hours)" in result.stdout) == (exit_code < 2)


def test_an_increase_needs_a_baseline():
    write("web.yaml", ONE)
    assert "--baseline" in podplan("quote", "web.yaml", "--max-increase", 1, exit_code=2).stderr


def test_a_comment_opens_with_the_verdict_and_keeps_names_as_text():
    write("before.yaml", ONE)
    write("after.yaml", TWO, workload(name="@team|[x](y)"), warehouse(replicas=3))
    arguments = ["after.yaml", "--baseline", "before.yaml", "--max-increase", "5%", "-o", "markdown"]
    comment = podplan("quote", *arguments, exit_code=1).stdout
    assert comment.strip().startswith("### Cost check failed")
    assert "| Warehouse | `shop/demo` |" in comment
    assert "| `shop/web` | changed | 160.60 | 321.20 | `+160.60` |" in comment
    assert r"`shop/@team\|[x](y`)" in comment


def test_a_csv_names_the_roles():
    write("job.yaml", training_job())
    rows = csv.DictReader(podplan("quote", "job.yaml", "-o", "csv").stdout.splitlines())
    assert [row["role"] for row in rows] == ["Master", "Worker"]


def test_a_folder_with_a_kustomization_has_to_be_rendered_first():
    Path("app/base").mkdir(parents=True)
    write("app/base/web.yaml", ONE)
    write("app/base/kustomization.yaml", "namespace: shop")
    assert "render it first" in podplan("quote", "app", exit_code=3).stderr


@pytest.mark.parametrize(
    ("flag", "content", "label"),
    [
        ("--baseline", pod(container(size("x", "1Gi"))), "baseline other.yaml:"),
        ("--baseline", "a: [\n", "baseline other.yaml:"),
        ("--catalog-file", "name: x\ncurrency: EUR\nfamilies: []\n", "other.yaml"),
    ],
)
def test_a_fault_is_labelled_with_the_file_that_has_it(flag, content, label):
    write("web.yaml", ONE)
    write("other.yaml", content)
    error = podplan("quote", "web.yaml", flag, "other.yaml", exit_code=3).stderr
    assert (label in error, "web.yaml" in error) == (True, False)
