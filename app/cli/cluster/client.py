"""Requests to a cluster's API server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
import urllib3
from kubernetes.client import ApiClient
from kubernetes.client.exceptions import ApiException
from msgspec import Raw

from app.cli.cluster.kubeconfig import ADVICE, log_in
from app.cli.remote import UnavailableError
from app.errors import ForbiddenError, NotFoundError, ProblemError, UnauthorizedError

_PAGE = 500  # as kubectl asks for
_CONNECT_SECONDS = 10
_READ_SECONDS = 70  # the API server gives up on a request after 60
# Only reads are repeated. A redirect could carry the credentials elsewhere.
_RETRIES = urllib3.Retry(
    2, redirect=0, allowed_methods=["GET"], raise_on_redirect=False, raise_on_status=False
)

Json = dict[str, Any]


class ApiServerError(UnavailableError):
    """The API server answered with an error other than 401, 403 and 404."""

    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(f"The cluster answered {http_status}: {message}")
        self.http_status = http_status


class ListPage(NamedTuple):
    items: list[Raw]
    resource_version: str


class WatchEvent(msgspec.Struct):
    type: str
    object: Raw


class _ListMetadata(msgspec.Struct, rename={"resource_version": "resourceVersion", "token": "continue"}):
    resource_version: str = ""
    token: str = ""


class _List(msgspec.Struct):
    metadata: _ListMetadata
    items: list[Raw] | None = None


class ClusterClient:
    """`kubectl` names a program that prints the kubeconfig, for those that keep one of their own."""

    def __init__(self, context: str | None, kubeconfig: str | None, kubectl: str | None = None) -> None:
        self._choice = context, kubeconfig, kubectl
        self._api: ApiClient | None = None
        self._impersonation: list[tuple[str, str]] = []
        self.server: str = self._connected().configuration.host

    def get(self, path: str, **query: object) -> Json:
        return self.send("GET", path, None, **query)

    def find(self, path: str) -> Json | None:
        with suppress(NotFoundError):
            return self.get(path)
        return None

    def send(self, method: str, path: str, body: Json | None, **query: object) -> Json:
        """PATCH takes a merge patch."""
        with self._response(method, path, body, query) as response:
            return msgspec.json.decode(response.data, type=Json)

    def pages(self, path: str, **query: object) -> Iterator[ListPage]:
        """Together, the pages are the list as it was at one moment."""
        token = ""
        while True:
            with self._response("GET", path, None, query | {"limit": _PAGE, "continue": token}) as response:
                page = msgspec.json.decode(response.data, type=_List)
            yield ListPage(page.items or [], page.metadata.resource_version)
            if not (token := page.metadata.token):
                return

    def items(self, path: str, **query: object) -> list[Json]:
        return [msgspec.json.decode(item) for page in self.pages(path, **query) for item in page.items]

    def watch(self, path: str, after: str, seconds: int, **query: object) -> Iterator[WatchEvent]:
        """Yield what happens after this resource version, until the server ends the watch in `seconds`."""
        query |= {
            "watch": True,
            "resourceVersion": after,
            "timeoutSeconds": seconds,
            "allowWatchBookmarks": True,
        }
        with self._response("GET", path, None, query, seconds + _CONNECT_SECONDS) as response:
            for line in response:
                event = msgspec.json.decode(line, type=WatchEvent)
                if event.type == "ERROR":
                    raise _refusal(msgspec.json.decode(event.object).get("code", 500), bytes(event.object))
                yield event

    @cached_property
    def group_versions(self) -> dict[str, list[str]]:
        """The versions of each API group, such as `apps/v1`. The server puts the preferred one first."""
        groups = self.get("/apis").get("groups", ())
        return {"": ["v1"]} | {
            each["name"]: [one["groupVersion"] for one in each["versions"]] for each in groups
        }

    def identity(self) -> str | None:
        """Kubernetes has no ID for a cluster, so that of the namespace kube-system stands in."""
        with suppress(ForbiddenError, NotFoundError):
            found = self.items("/api/v1/namespaces", fieldSelector="metadata.name=kube-system")
            return found[0]["metadata"]["uid"] if found else None
        return None

    @contextmanager
    def _response(
        self,
        method: str,
        path: str,
        body: Json | None,
        query: Mapping[str, object],
        seconds: int = _READ_SECONDS,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        try:
            response = self._request(method, path, body, query, seconds)
            if response.status == 401:  # a token may have been renewed since it was read
                response.close()
                self._api = None
                response = self._request(method, path, body, query, seconds)
            with response:
                if response.status >= 300:
                    raise _refusal(response.status, response.data)
                yield response
        except (urllib3.exceptions.HTTPError, ApiException) as error:
            self._api = None  # so may a certificate
            reason = getattr(error, "reason", error)
            raise UnavailableError(f"{self.server} gave no answer ({reason}); {ADVICE}") from None
        except msgspec.DecodeError:
            raise UnavailableError(f"{self.server} does not answer as Kubernetes does; {ADVICE}") from None

    def _request(
        self, method: str, path: str, body: Json | None, query: Mapping[str, object], seconds: int
    ) -> urllib3.BaseHTTPResponse:
        api = self._connected()
        if api.configuration.host != self.server:
            raise UnavailableError(f"The kubeconfig no longer leads to {self.server}; give --context")
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "Content-Type": media_type}
        given = [(name, value) for name, value in query.items() if value]
        _, url, headers, _, _ = api.param_serialize(
            method, path, None, given, headers, auth_settings=["BearerToken"]
        )
        repeatable = urllib3.HTTPHeaderDict([*headers.items(), *self._impersonation])  # one for each group
        answer = api.call_api(method, url, repeatable, body, _request_timeout=(_CONNECT_SECONDS, seconds))
        response: urllib3.BaseHTTPResponse = answer.response
        return response

    def _connected(self) -> ApiClient:
        if self._api is None:
            configuration, self._impersonation = log_in(*self._choice)
            configuration.retries = _RETRIES
            try:
                self._api = ApiClient(configuration)
            except ImportError:
                raise UnavailableError("A SOCKS proxy needs PySocks; run: pip install PySocks") from None
            except ValueError:
                raise UnavailableError(f"The proxy's URL is not http, https or socks5; {ADVICE}") from None
            self._api.user_agent = "podplan"
        return self._api


def api_path(plural: str, namespace: str = "", name: str = "", version: str = "v1") -> str:
    parts = [*(("namespaces", namespace) if namespace else ()), plural, *filter(None, [name])]
    return f"/{'api' if version == 'v1' else 'apis'}/{version}/" + "/".join(
        quote(each, safe="") for each in parts
    )


def _refusal(status: int, body: bytes) -> ProblemError:
    try:
        message = str(msgspec.json.decode(body, type=Json).get("message") or "no reason")
    except msgspec.DecodeError:
        message = body[:200].decode(errors="replace").strip() or "no reason"
    if status == 401:
        return UnauthorizedError("The cluster does not accept your credentials; log in again")
    if status == 403:
        return ForbiddenError(f"The cluster refuses: {message}")
    return (
        NotFoundError(f"The cluster answered 404: {message}")
        if status == 404
        else ApiServerError(status, message)
    )
