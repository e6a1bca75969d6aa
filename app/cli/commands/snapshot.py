"""`podplan snapshot`."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from app.cli.flags import READABLE, cluster_flags, output_flag
from app.cli.inputs.snapshots import Slim, as_list, read_snapshot_files, slim_cluster, slimmed
from app.cli.output.terminal import Progress
from app.cli.request import Request
from app.errors import InvalidInputError, Notice, counted
from app.intake.objects import flatten
from app.intake.rewriting import as_yaml
from app.settings import Limits, Settings


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
@cluster_flags
@click.option(
    "--from",
    "files",
    metavar="FILE",
    multiple=True,
    type=READABLE,
    help="Instead of a cluster, slim down whatever podplan plan can read.",
)
@output_flag("json", "yaml")
def snapshot(
    file: str | None,
    context: str | None,
    kubeconfig: str | None,
    kubectl: str | None,
    files: Sequence[str],
    output: str,
) -> None:
    """Take a snapshot with only the fields that planning reads.

    It holds no environment values, commands, addresses or secrets. It goes to standard output, or to FILE,
    which is compressed if its name ends in .gz.
    """
    if files and (context or kubeconfig or kubectl):
        raise click.UsageError("--from reads no cluster; drop --context, --kubeconfig and --kubectl")
    limits = Settings.from_environment(os.environ).limits
    with Progress() as progress:
        if files:
            objects = _from_files(files, limits, progress)
        else:
            objects = slim_cluster(limits, progress, context, kubeconfig, kubectl)
    text = as_list(objects)
    if output == "yaml":  # with kind after items, as kubectl has it, a file that was cut short is recognised
        text = as_yaml(msgspec.json.decode(text), sort_keys=True)
    _write(text, file or "-")
    kinds = [kind for kind, _ in objects if not kind.endswith("List")]
    nodes, pods = kinds.count("Node"), kinds.count("Pod")
    others = counted(len(kinds) - nodes - pods, "other object")
    click.echo(f"The snapshot has {counted(nodes, 'node')}, {counted(pods, 'pod')} and {others}.", err=True)


def _from_files(files: Sequence[str], limits: Limits, progress: Progress) -> list[Slim]:
    given = read_snapshot_files(files, "--from", limits, progress)
    notices: list[Notice] = []
    with Request("snapshot", given, {}, {}).explaining_faults(limits):
        found = flatten(given.documents, limits, "max_snapshot_objects", notices, keeps_empty_lists=True)
        objects = list(dict.fromkeys(slimmed(found, limits)))
    for notice in notices:
        progress.warn(notice.message)
    return objects


def _write(text: bytes, file: str) -> None:
    if file == "-":
        click.echo(text, nl=False)
        return
    try:
        Path(file).write_bytes(gzip.compress(text, 6, mtime=0) if file.endswith(".gz") else text)
    except OSError as error:
        raise InvalidInputError.at(file, f"cannot be written: {error.strerror}") from None
