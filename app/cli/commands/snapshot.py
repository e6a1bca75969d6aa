"""`podplan snapshot`."""

import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
import msgspec

from app.cli.flags import READABLE
from app.cli.inputs.combined import in_file, read_input, require_objects
from app.cli.inputs.kubectl import Kubectl
from app.cli.output.formats import as_yaml
from app.cli.output.tables import counted
from app.cli.output.terminal import Progress
from app.cli.request import Request
from app.errors import ForbiddenError, InvalidInputError, Notice, ProblemError
from app.intake.documents import Document
from app.intake.envelope import read_body
from app.intake.objects import RawObject, flatten
from app.planning.snapshot.decoding import fields_read, kind_of
from app.planning.snapshot.kinds import KINDS
from app.planning.snapshot.reader import CONFIG_KINDS
from app.settings import Limits, Settings

_REQUIRED_KINDS = ("Node", "Pod")
_IF_MISSING = {"PodDisruptionBudget": "a plan cannot honour the budgets"}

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
    _write(as_yaml(msgspec.json.decode(text)) if output == "yaml" else text, file or "-")
    nodes, pods = (sum(kind == wanted for kind, _ in objects) for wanted in _REQUIRED_KINDS)
    others = counted(len(objects) - nodes - pods, "other object")
    click.echo(f"The snapshot has {counted(nodes, 'node')}, {counted(pods, 'pod')} and {others}.", err=True)


def _from_cluster(kubectl: Kubectl, limits: Limits, progress: Progress) -> list[_Slim]:
    objects: list[_Slim] = []
    for kind in dict.fromkeys([*_REQUIRED_KINDS, *KINDS]):
        resource = _resource(kind)
        progress.step(f"Listing {resource}")
        try:
            listing = kubectl.get(resource)
        except ForbiddenError:
            if kind in _REQUIRED_KINDS:
                raise
            progress.warn(
                f"You may not list {resource}, so {_IF_MISSING.get(kind, 'forecasts may be less exact')}"
            )
            continue
        try:
            items = _flatten(read_body(listing, limits, "max_snapshot_bytes"), limits, progress)
            objects += _slimmed(item for item in items if item.kind == kind)
        except ProblemError as problem:
            raise in_file(problem, f"kubectl get {resource}") from None
    return objects


def _from_files(files: Sequence[str], limits: Limits, progress: Progress) -> list[_Slim]:
    given = require_objects(read_input(files, limits, "max_snapshot_bytes", progress, "snapshot"), "--from")
    with Request("snapshot", given, {}, {}).explaining_faults(limits):
        items = _flatten(given.documents, limits, progress)
        if any(item.kind in CONFIG_KINDS and b"Descheduler" in bytes(item.json) for item in items):
            progress.warn("The descheduler's configuration is left out; give it to podplan plan as --config")
        return list(dict.fromkeys(_slimmed(items)))


def _resource(kind: str) -> str:
    """Return the kind's resource with its API group, so that it cannot match a custom resource."""
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    return f"{plural}.{group}" if (group := KINDS[kind][0]) else plural


def _flatten(documents: Sequence[Document], limits: Limits, progress: Progress) -> list[RawObject]:
    notices: list[Notice] = []
    items = flatten(documents, limits, "max_snapshot_objects", notices)
    for notice in notices:
        progress.warn(notice.message)
    return items


def _slimmed(items: Iterable[RawObject]) -> Iterator[_Slim]:
    """Decoding keeps just what planning reads, so encoding that again drops all else."""
    for item in items:
        if (kind := kind_of(item)) in KINDS:
            version = f"{KINDS[kind][0]}/v1".lstrip("/")
            head = f'{{"apiVersion":"{version}","kind":"{kind}",'.encode()
            yield kind, head + msgspec.json.encode(fields_read(kind, item))[1:]


def _write(text: bytes, file: str) -> None:
    if file == "-":
        click.echo(text, nl=False)
        return
    try:
        Path(file).write_bytes(gzip.compress(text, 6, mtime=0) if file.endswith(".gz") else text)
    except OSError as error:
        raise InvalidInputError.at(file, f"cannot be written: {error.strerror}") from None
