"""Statements from a server or from the database. Both take a route's options, and give its reply."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec

from app.billing.statements import closing, options, reading
from app.billing.statements.export import statements_csv
from app.billing.statements.period import BillingPeriod
from app.cli.database import open_catalogs, user_name
from app.cli.output.terminal import Progress
from app.cli.remote import Remote, route
from app.intake.options import load
from app.settings import Settings

Given = dict[str, Any]


class ServerStatements:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def list_statements(self, given: Given) -> Any:
        return self._remote.call("GET", route("statements", **given))

    def read(self, account: str, month: str, given: Given) -> Any:
        return self._remote.call("GET", route("statements", account, month, **given))

    def list_pods(self, account: str, month: str, given: Given) -> Any:
        return self._remote.call("GET", route("statements", account, month, "pods", **given))

    def close(self, account: str, month: str) -> Any:
        return self._remote.call("POST", route("statements", account, month, "close"))

    def export(self, given: Given) -> Iterator[bytes]:
        return self._remote.download(route("statements", "export", **given))


class DatabaseStatements:
    def __init__(self, settings: Settings) -> None:
        self._catalogs, self._settings, self._limits = open_catalogs(), settings, settings.limits

    def list_statements(self, given: Given) -> Any:
        chosen = load(options.ListOptionsSchema(), given)
        return msgspec.to_builtins(reading.list_statements(self._catalogs, self._limits, **chosen))

    def read(self, account: str, month: str, given: Given) -> Any:
        period, label = self._period(account, month), load(options.StatementOptionsSchema(), given)["label"]
        return msgspec.json.decode(reading.read_statement(self._catalogs, period, self._limits, label))

    def list_pods(self, account: str, month: str, given: Given) -> Any:
        selection = load(options.PodOptionsSchema(), given)
        return msgspec.to_builtins(reading.list_pods(self._catalogs, self._period(account, month), selection))

    def close(self, account: str, month: str) -> Any:
        period = self._period(account, month)
        return msgspec.json.decode(closing.close(self._catalogs, period, self._limits, user_name()))

    def export(self, given: Given) -> Iterator[bytes]:
        chosen = load(options.ExportOptionsSchema(), given)
        return map(str.encode, statements_csv(self._catalogs, self._settings.provider_name, **chosen))

    def _period(self, account: str, month: str) -> BillingPeriod:
        return reading.find_period(self._catalogs.database, account, month)


def open_statements(server: str | None, token: str | None) -> ServerStatements | DatabaseStatements:
    if server:
        return ServerStatements(Remote(server, token, Progress()))
    return DatabaseStatements(Settings.from_environment(os.environ))
