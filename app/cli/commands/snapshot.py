"""`podplan snapshot`."""

import gzip
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import msgspec

from app.cli.flags import READABLE
from app.cli.inputs.combined import in_file
from app.cli.inputs.kubectl import Kubectl, NotServedError
from app.cli.inputs.resources import RESOURCES, Resource
from app.cli.inputs.snapshots import read_snapshot_files
from app.cli.output.formats import as_yaml
from app.cli.output.terminal import Progress
from app.cli.remote import UnavailableError
from app.cli.request import Request
from app.errors import ForbiddenError, InvalidInputError, Notice, ProblemError, counted
from app.intake.documents import Document
from app.intake.envelope import read_body
from app.intake.objects import RawObject, flatten
from app.planning.policy.configs import find_configs
from app.planning.snapshot.decoding import fields_read, kind_of
from app.planning.snapshot.kinds import KINDS
from app.settings import Limits, Settings

_REQUIRED_KINDS = ("Node", "Pod")
_METRICS_GROUP = "metrics.k8s.io"
_IF_MISSING = {
    "PodDisruptionBudget": "a plan cannot honour the budgets",
    "KubeDescheduler": "a plan cannot follow the cluster's descheduler",
    "NodeMetrics": "a plan cannot see what nodes use",
    "PodMetrics": "a plan cannot see what pods use",
}

_Slim = tuple[str, bytes]  # an object's kind, and its JSON


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--context", metavar="NAME", help="The kubeconfig context to use.")
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig to use.")
@click.option("--kubectl", "program", metavar="PROGRAM", help="Default: kubectl, or else oc.")
@click.option(
    "--from",
    "files",
    metavar="FILE",
    multiple=True,
    type=READABLE,
    help="Instead of a cluster, slim down whatever podplan plan can read.",
)
@click.option("-o", "--output", type=click.Choice(["json", "yaml"]), default="json", show_default=True)
def snapshot(
    file: str | None,
    context: str | None,
    kubeconfig: str | None,
    program: str | None,
    files: Sequence[str],
    output: str,
) -> None:
    """Take a snapshot with only the fields that planning reads.

    It holds no environment values, commands, addresses or secrets. It goes to standard output, or to FILE,
    which is compressed if its name ends in .gz.
    """
    if files and (context or kubeconfig or program):
        raise click.UsageError("--from reads no cluster; drop --context, --kubeconfig and --kubectl")
    limits = Settings.from_environment(os.environ).limits
    with Progress() as progress:
        if files:
            objects = _from_files(files, limits, progress)
        else:
            objects = _from_cluster(Kubectl(program, context, kubeconfig), limits, progress)
    items = b",\n".join(json for _, json in objects)
    text = b'{"apiVersion":"v1","kind":"List","items":[\n%s\n]}\n' % items
    if output == "yaml":  # with kind after items, as kubectl has it, a file that was cut short is recognised
        text = as_yaml(msgspec.json.decode(text), sort_keys=True)
    _write(text, file or "-")
    nodes, pods = (sum(kind == wanted for kind, _ in objects) for wanted in _REQUIRED_KINDS)
    others = counted(len(objects) - nodes - pods, "other object")
    click.echo(f"The snapshot has {counted(nodes, 'node')}, {counted(pods, 'pod')} and {others}.", err=True)


def _from_cluster(kubectl: Kubectl, limits: Limits, progress: Progress) -> list[_Slim]:
    objects: list[_Slim] = []
    for resource in RESOURCES:
        progress.step(f"Listing {resource.name}")
        if (listing := _listing(kubectl, resource, progress)) is None:
            continue
        try:
            items = _flatten(read_body(listing, limits, "max_snapshot_bytes"), limits, progress)
            objects += _slimmed([item for item in items if item.kind == resource.kind], limits)
        except ProblemError as problem:
            raise in_file(problem, f"kubectl get {resource.name}") from None
    return objects


def _listing(kubectl: Kubectl, resource: Resource, progress: Progress) -> memoryview | None:
    """Return None for a kind that the snapshot can do without."""
    try:
        return kubectl.get(resource.name)
    except (ForbiddenError, UnavailableError) as problem:
        if resource.kind in _REQUIRED_KINDS:
            raise
        effect = _IF_MISSING.get(resource.kind, "forecasts may be less exact")
        if isinstance(problem, ForbiddenError):
            progress.warn(f"You may not list {resource.name}, so {effect}")
        elif isinstance(problem, NotServedError):
            pass  # the cluster has no such objects, so none is missing
        elif resource.group == _METRICS_GROUP:  # it has a server of its own, which may be down
            progress.warn(f"{resource.name} cannot be listed just now, so {effect}")
        else:
            raise
        return None


def _from_files(files: Sequence[str], limits: Limits, progress: Progress) -> list[_Slim]:
    given = read_snapshot_files(files, "--from", limits, progress)
    with Request("snapshot", given, {}, {}).explaining_faults(limits):
        return list(dict.fromkeys(_slimmed(_flatten(given.documents, limits, progress), limits)))


def _flatten(documents: Sequence[Document], limits: Limits, progress: Progress) -> list[RawObject]:
    notices: list[Notice] = []
    items = flatten(documents, limits, "max_snapshot_objects", notices)
    for notice in notices:
        progress.warn(notice.message)
    return items


def _slimmed(items: list[RawObject], limits: Limits) -> Iterator[_Slim]:
    """Decoding keeps just what planning reads, so encoding that again drops all else."""
    for item in items:
        if (kind := kind_of(item)) in KINDS:
            group = KINDS[kind][0]
            version = f"{group}/{'v1beta1' if group == _METRICS_GROUP else 'v1'}".lstrip("/")
            yield kind, msgspec.json.encode({"apiVersion": version, "kind": kind, **fields_read(kind, item)})
    for config in find_configs(items, limits):
        yield config.kind, msgspec.json.encode(config.fields_read())


def _write(text: bytes, file: str) -> None:
    if file == "-":
        click.echo(text, nl=False)
        return
    try:
        Path(file).write_bytes(gzip.compress(text, 6, mtime=0) if file.endswith(".gz") else text)
    except OSError as error:
        raise InvalidInputError.at(file, f"cannot be written: {error.strerror}") from None
