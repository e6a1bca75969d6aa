"""`podplan usage report|watch|void`."""

import io
import math
import os
import stat
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Raw
from msgspec.structs import replace

from app.billing.focus import timestamp
from app.billing.months import moment
from app.billing.usage import reporting
from app.billing.usage.options import UsageOptionsSchema
from app.cli.allow_list.objects import for_usage, priced_annotations
from app.cli.commands.billing import show_pod, void
from app.cli.database import open_catalogs
from app.cli.flags import ApiCommand, api_flag, cluster_flags, given_options, server_flags, together
from app.cli.inputs.watch import StreamReader, read_events
from app.cli.output.formats import print_warnings
from app.cli.output.terminal import Progress, interrupted_by_sigterm
from app.cli.remote import Remote
from app.cli.reporter import Reporter, Send
from app.cli.spool import PodEvent, Spool
from app.errors import InvalidInputError, Notice, counted, printable
from app.intake.options import load
from app.settings import MIB, Settings


@click.group()
def usage() -> None:
    """Report the pods that ran, to --server or else to PODPLAN_DATABASE_URL."""


_SCHEMA = "app.billing.usage.options:UsageOptionsSchema"
_reporting_flags = together(
    api_flag("account", "--account", metavar="NAME"),
    api_flag("accountFrom", "--account-from", metavar="namespace|label:KEY"),
    api_flag("catalog", "--catalog", metavar="NAME"),
    api_flag("plan", "--plan", metavar="NAME"),
    click.option(
        "--interval",
        metavar="SECONDS",
        type=click.FloatRange(0.1, 3600),
        default=5,
        show_default=True,
        help="How long events are gathered before they are sent.",
    ),
    click.option(
        "--resend-interval",
        metavar="SECONDS",
        type=click.FloatRange(1),
        default=900,
        show_default=True,
        help="How often running pods are reported again while the watch lasts.",
    ),
    server_flags,
)


@usage.command(cls=ApiCommand, schema=_SCHEMA)
@click.argument("file", type=click.File("rb"), default="-")
@api_flag("observedAt", "--observed-at", metavar="TIME", help="When a saved FILE was taken. Default: now.")
@_reporting_flags
def report(file: Any, interval: float, resend_interval: float, **given: Any) -> None:
    """Report the pods or watch events in FILE, or on standard input, until it ends.

    \b
    kubectl get pods -A -o json | podplan usage report --account-from namespace
    """
    options, settings = given_options(), Settings.from_environment(os.environ)
    load(UsageOptionsSchema(), options)
    observed_at = options.pop("observedAt", None)
    send = _sender(options, given["server"], given["token"], settings)
    if not observed_at:
        _refuse_if_saved_long_ago(file)
    notices: list[Notice] = []
    # Python cannot exit while another thread waits on the buffer of sys.stdin, so that thread gets its own.
    events = read_events(io.BufferedReader(getattr(file, "raw", file)), settings.limits, notices)
    with closing(Spool()) as spool, interrupted_by_sigterm():
        reader, reporter = StreamReader(spool, _for_spool(), resend_interval), Reporter(spool, send, interval)
        try:
            reporter.run(lambda: reader.read(events, observed_at), reader.resend_if_due)
        finally:
            print_warnings(msgspec.to_builtins(notices))
            click.echo(f"Reported {counted(reporter.sent, 'sighting')}.", err=True)
    if reporter.refused:
        raise InvalidInputError(f"{counted(reporter.refused, 'sighting')} could not be reported; see above")


@usage.command(cls=ApiCommand, schema=_SCHEMA)
@click.option(
    "--spool",
    "folder",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    default="podplan-spool",
    show_default=True,
    help="Where events wait until the service has them. It has to outlast this process.",
)
@click.option(
    "--max-spool-mib",
    metavar="N",
    type=click.FloatRange(0, min_open=True),
    default=512,
    show_default=True,
    help="Reading pauses while so much waits.",
)
@click.option("-n", "--namespace", metavar="NAME", default="", help="Watch only this one. Default: all.")
@click.option("--metrics-port", metavar="PORT", type=click.IntRange(1, 65535), help="Serve /metrics here.")
@click.option("--metrics-host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="And here.")
@cluster_flags
@_reporting_flags
def watch(folder: Path, interval: float, resend_interval: float, **given: Any) -> None:
    """Watch a cluster's pods and report them, until it is stopped.

    Each event is on disk before the next is read, so neither a kill nor an outage of the service loses one.
    """
    from app.cli.cluster.client import ClusterClient
    from app.cli.cluster.collector import Collector

    options, settings = given_options(), Settings.from_environment(os.environ)
    load(UsageOptionsSchema(), options)
    client = ClusterClient(given["context"], given["kubeconfig"], given["kubectl"])
    with closing(Spool(folder)) as spool, interrupted_by_sigterm():
        most_bytes = math.ceil(given["max_spool_mib"] * MIB)
        collector = Collector(client, spool, _for_spool(), given["namespace"], most_bytes, resend_interval)
        send = _sender(options | {"source": collector.source}, given["server"], given["token"], settings)
        reporter = Reporter(spool, send, interval, is_durable=True)
        if given["metrics_port"]:
            collector.serve_metrics(reporter, given["metrics_host"], given["metrics_port"])
        click.echo(printable(f"Watching the pods of {client.server}."), err=True)
        reporter.run(collector.run)
        click.echo(
            f"Reported {counted(reporter.sent, 'sighting')}; {spool.count:,} wait in the spool.", err=True
        )


def _for_spool() -> Callable[[Raw], Raw]:
    """Only the service knows which annotations it prices by, so the others go when a batch is sent."""
    return for_usage(lambda key: not key.endswith("/last-applied-configuration"))


def _refuse_if_saved_long_ago(file: Any) -> None:
    """Its running pods would be billed until now, whether or not they still run."""
    with suppress(OSError):
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_mtime < time.time() - 3600:
            saved = timestamp(moment(int(status.st_mtime)))
            raise click.UsageError(
                f"The file is over an hour old; say when it was taken, as in --observed-at {saved}"
            )


def _sender(options: dict[str, Any], server: str | None, token: str | None, settings: Settings) -> Send:
    def body(events: list[PodEvent], more: dict[str, Any]) -> bytes:
        return msgspec.json.encode(options | more | {"pods": events})

    if not server:
        catalogs = open_catalogs()
        return lambda *batch: msgspec.to_builtins(
            reporting.report(catalogs, settings, body(*batch), (), shows_terms=True)
        )
    remote = Remote(server, token, Progress())

    def send(events: list[PodEvent], more: dict[str, Any]) -> Any:
        keep = for_usage(priced_annotations(remote.names_read("usage")))
        return remote.post(
            "/usage", [body([replace(each, object=keep(each.object)) for each in events], more)]
        )

    return send


usage.add_command(show_pod)
usage.add_command(void)
