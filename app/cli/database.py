"""The service that a command asks: a server, or else the same routes in this process, on the database."""

import getpass
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from app.catalogs.versions.cache import Catalogs
from app.errors import NotFoundError
from app.settings import Settings
from app.store.database import Database

if TYPE_CHECKING:
    from flask import Response


class LocalService:
    """Whoever can open the database needs no token. It has the methods of `Remote`."""

    def __init__(self) -> None:
        from app.api.context import services  # a command that asks a server does not wait for Flask
        from app.api.factory import create_app

        self._app = create_app()
        _prepare(services(self._app).catalogs)

    def call(self, method: str, route: str) -> Any:
        return msgspec.json.decode(self._dispatch(method, route).get_data())

    def download(self, route: str) -> Iterator[bytes]:
        return self._dispatch("GET", route).iter_encoded()

    def _dispatch(self, method: str, route: str) -> "Response":
        from app.api.context import CALLER

        with self._app.test_request_context(
            route, method=method, environ_base={CALLER: user_name()}
        ) as context:
            if context.request.routing_exception:
                raise NotFoundError(f"There is nothing at {route}; check the names")
            return self._app.make_response(self._app.dispatch_request())


def open_catalogs() -> Catalogs:
    settings = Settings.from_environment(os.environ)
    return _prepare(Catalogs(Database(settings.database_url, settings.database_timeout_seconds)))


def _prepare(catalogs: Catalogs) -> Catalogs:
    """Bring the database up to date. It is closed when the command ends."""
    click.get_current_context().call_on_close(catalogs.database.close)
    catalogs.prepare()
    return catalogs


def user_name() -> str:
    """Who a change is put down to, where there is no token."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
