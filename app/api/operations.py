"""One decorator under each route: it checks access, and holds what the OpenAPI document says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from flask import request
from marshmallow import Schema
from msgspec import Struct

from app.api.access import admit, refuse_other_origins
from app.api.context import ACCOUNT, CALLER, OPTIONS, query_options, services
from app.api.tenancy import confine
from app.errors import ProblemError
from app.intake.options import Options
from app.settings import Settings
from app.store.tokens import Scope

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Declares a route. The view's docstring is its description."""

    summary: str
    scope: Scope | None  # None opens the route to everyone
    public_if: Callable[[Settings], bool] | None = None  # so does this, where the settings say so
    serves_accounts: bool = False  # a token for one account may call it; see `tenancy`
    options: type[Options] | None = None  # in the query, or beside the objects in an envelope
    ignores_query: bool = False  # otherwise one with a scope, but no options or body, refuses it
    envelope: str | None = None  # the key that holds the Kubernetes objects
    body: type[Struct | Schema] | None = None  # a JSON body that is not an envelope
    accepts: Sequence[str] = ()  # media types of a body that is a file
    headers: Mapping[str, str] = field(default_factory=dict)  # request headers, and what each does
    reply: type[Struct | Schema] | None = None
    produces: Sequence[str] = ()  # media types of a reply that is not JSON
    statuses: Sequence[int] = (200,)
    problems: Sequence[type[ProblemError]] = ()  # beyond those of access, options and bodies
    example: Any = None  # a request body
    reply_example: Any = None

    def __call__(self, view: Callable[P, R]) -> Callable[P, R]:
        @wraps(view)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            environ, service = request.environ, services()
            refuse_other_origins(environ, service)
            is_public = self.public_if and self.public_if(service.settings)
            # A command that works on the database has named its caller, which no request can.
            if self.scope and not is_public and CALLER not in environ:
                environ[CALLER] = admit(environ, self.scope, service)
            environ[OPTIONS] = options = self.options or Options
            if account := environ.get(ACCOUNT):
                confine(account, self.serves_accounts, kwargs, "account" in options().fields)
            if self.scope and not (self.options or self.body or self.ignores_query):
                query_options()
            return view(*args, **kwargs)

        vars(guarded)["operation"] = self
        return guarded


operation = Operation


def operation_of(view: object) -> Operation | None:
    return getattr(view, "operation", None)
