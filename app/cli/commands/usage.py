"""`podplan usage report|void`."""

import io
import os
import signal
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import msgspec

from app.billing.focus import timestamp
from app.billing.months import moment
from app.billing.usage import reporting, voiding
from app.billing.usage.options import UsageOptionsSchema, VoidOptionsSchema
from app.cli.database import open_catalogs, user_name
from app.cli.flags import ApiCommand, api_flag, given_options, server_flags
from app.cli.inputs.watch import read_events
from app.cli.output.formats import print_warnings
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, route
from app.cli.reporter import Reporter
from app.errors import InvalidInputError, Notice, counted, printable
from app.intake.options import load
from app.settings import Settings


@click.group()
def usage() -> None:
    """Report the pods that ran, to --server or else to PODPLAN_DATABASE_URL."""


@usage.command(cls=ApiCommand, schema="app.billing.usage.options:UsageOptionsSchema")
@click.argument("file", type=click.File("rb"), default="-")
@api_flag("account", "--account", metavar="NAME")
@api_flag("accountFrom", "--account-from", metavar="namespace|label:KEY")
@api_flag("observedAt", "--observed-at", metavar="TIME", help="When a saved FILE was taken. Default: now.")
@api_flag("catalog", "--catalog", metavar="NAME")
@api_flag("plan", "--plan", metavar="NAME")
@click.option(
    "--interval",
    metavar="SECONDS",
    type=click.FloatRange(0.1, 3600),
    default=5,
    show_default=True,
    help="How long events are gathered before they are sent.",
)
@click.option(
    "--resend-interval",
    metavar="SECONDS",
    type=click.FloatRange(1),
    default=900,
    show_default=True,
    help="How often running pods are reported again while the watch lasts.",
)
@server_flags
def report(
    file: Any,
    interval: float,
    resend_interval: float,
    server: str | None,
    token: str | None,
    **_: object,
) -> None:
    """Report the pods or watch events in FILE, or on standard input, until it ends.

    \b
    kubectl get pods -A -w --output-watch-events -o json | podplan usage report --account-from namespace
    """
    options, settings = given_options({}), Settings.from_environment(os.environ)
    load(UsageOptionsSchema(), options)
    observed_at, post = options.pop("observedAt", None), _poster(server, token, settings)
    if not observed_at:
        _refuse_if_saved_long_ago(file)
    reporter = Reporter(
        lambda pods: post(msgspec.json.encode(options | {"pods": pods})), interval, resend_interval
    )
    notices: list[Notice] = []
    # Python cannot exit while another thread waits on the buffer of sys.stdin, so that thread gets its own.
    lines = io.BufferedReader(getattr(file, "raw", file))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        reporter.run(read_events(lines, settings.limits, notices), observed_at)
    finally:
        signal.signal(signal.SIGTERM, previous)
        print_warnings(msgspec.to_builtins(notices))
        click.echo(f"Reported {counted(reporter.sent, 'sighting')}.", err=True)
    if reporter.refused:
        raise InvalidInputError(f"{counted(reporter.refused, 'sighting')} could not be reported; see above")


def _refuse_if_saved_long_ago(file: Any) -> None:
    """Its running pods would be billed until now, whether or not they still run."""
    with suppress(OSError):
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_mtime < time.time() - 3600:
            saved = timestamp(moment(int(status.st_mtime)))
            raise click.UsageError(
                f"The file is over an hour old; say when it was taken, as in --observed-at {saved}"
            )


def _poster(server: str | None, token: str | None, settings: Settings) -> Callable[[bytes], Any]:
    if server:
        remote = Remote(server, token, Progress())
        return lambda body: remote.post("/usage", [body])
    catalogs = open_catalogs()
    return lambda body: msgspec.to_builtins(reporting.report(catalogs, settings, body, ()))


@usage.command(cls=ApiCommand, schema="app.billing.usage.options:VoidOptionsSchema")
@click.argument("uid")
@api_flag("reason", "--reason", metavar="TEXT")
@server_flags
def void(uid: str, server: str | None, token: str | None, **_: object) -> None:
    """Take back every charge for the pod with this UID. This cannot be undone."""
    options = load(VoidOptionsSchema(), given_options({}))
    if server:
        pod = Remote(server, token, Progress()).call("DELETE", route("usage", uid, **options))
    else:
        pod = msgspec.to_builtins(voiding.void(open_catalogs().database, uid, options["reason"], user_name()))
    click.echo(
        printable(f"Pod {pod['namespace']}/{pod['name']} of {pod['account']} is void: {pod['reason']}")
    )
