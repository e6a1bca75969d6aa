"""The HTTP client for a podplan server."""

import http.client
import os
import re
import urllib.error
import urllib.request
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import click
import msgspec

from app.cli.inputs.combined import Chunk
from app.cli.output.terminal import Progress, warn
from app.errors import MethodNotAllowedError, NotFoundError, Problem, ProblemError, UnauthorizedError, shown
from app.settings import MIB

if TYPE_CHECKING:
    from app.pricing.names_read import NamesRead

T = TypeVar("T")

_GZIP_MIN_BYTES = MIB
_TIMEOUT_SECONDS = 900  # well above the time that a server gives a plan by default
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_HEADER_VALUE = re.compile(r"[ -~]*")


class UnavailableError(ProblemError):
    status, code, title = 503, "unavailable", "There is no usable answer"


class NotPodplanError(UnavailableError):
    """Something answers, but not as this release does."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following a redirect would send the token and the objects to a URL that the user did not give."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Remote:
    def __init__(self, url: str, token: str | None, progress: Progress) -> None:
        self._url, self._progress = url.rstrip("/"), progress
        token = (token or "").strip()
        self._headers = {"Authorization": f"Bearer {header_value(token, '--token')}"} if token else {}
        proxies = urllib.request.ProxyHandler({} if LOOPBACK.fullmatch(_host(url)) else None)
        self._opener = urllib.request.build_opener(proxies, _NoRedirects())

    def names_read(self, purpose: str) -> "NamesRead":
        """Ask what it reads for a quote, a plan or usage. This also checks the token before an upload."""
        from app.pricing.names_read import NamesRead, bundled_names

        try:
            return typed(self.call("GET", f"/allow-list/{purpose}"), NamesRead)
        except (NotFoundError, MethodNotAllowedError, NotPodplanError):
            warn(f"{self._url} does not say what it reads, so the bundled catalogs and rules decide")
            return bundled_names()

    def post(self, route: str, body: Iterable[Chunk], headers: Mapping[str, str] = {}) -> Any:
        """The caller has filtered the body by the allow-list."""
        chunks = list(body)
        headers = {"Content-Type": "application/json", **headers}
        if sum(map(len, chunks)) < _GZIP_MIN_BYTES:
            self._progress.step(f"Waiting for {self._url}")
            return self._send(route, b"".join(chunks), headers)
        return self._send(route, self._gzipped(chunks), headers | {"Content-Encoding": "gzip"})

    def _gzipped(self, chunks: Sequence[Chunk]) -> Iterator[bytes]:
        compressor = zlib.compressobj(level=1, wbits=31)
        sent, total = 0, sum(map(len, chunks))
        for chunk in chunks:
            for start in range(0, len(chunk), MIB):
                yield compressor.compress(block := memoryview(chunk)[start : start + MIB])
                sent += len(block)
                self._progress.step(f"Uploading: {sent / total:.0%} of {total // MIB:,} MiB")
        yield compressor.flush()
        self._progress.step(f"Waiting for {self._url}")

    def call(self, method: str, route: str) -> Any:
        return self._send(route, None, {}, method)

    def download(self, route: str) -> Iterator[bytes]:
        with self._open(urllib.request.Request(self._url + route, None, self._headers)) as reply:
            while block := reply.read(MIB):
                yield block

    def _send(
        self,
        route: str,
        body: bytes | Iterator[bytes] | None,
        headers: Mapping[str, str],
        method: str | None = None,
    ) -> Any:
        request = urllib.request.Request(self._url + route, body, {**self._headers, **headers}, method=method)
        with self._open(request) as reply:
            return msgspec.json.decode(reply.read(), type=dict)

    @contextmanager
    def _open(self, request: urllib.request.Request) -> Iterator[http.client.HTTPResponse]:
        try:
            try:
                with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as reply:
                    yield reply
            except urllib.error.HTTPError as response:
                with response:
                    raise self._problem(response) from None
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error)
            raise UnavailableError(f"{self._url} gave no answer ({reason}); check --server") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise NotPodplanError(f"{self._url} does not answer as podplan does; check --server") from None

    def _problem(self, response: urllib.error.HTTPError) -> ProblemError:
        if location := response.headers.get("Location"):
            message = f"{self._url} redirects to {shown(location, 200)}, which is not followed"
            return UnavailableError(f"{message}; if you trust that server, give it as --server")
        try:
            problem = msgspec.json.decode(response.read(), type=Problem)
        except (msgspec.DecodeError, UnicodeDecodeError):  # from a proxy, or from some other service
            detail = f"{self._url} answered {response.code} {response.reason}; check --server"
            problem = Problem("", response.reason, response.code, "", detail, [])
        if response.code == HTTPStatus.NOT_IMPLEMENTED:
            return NotPodplanError(problem.detail)
        known = [each for each in ProblemError.__subclasses__() if each.status == response.code < 500]
        kind = max(known, key=lambda each: each.code == problem.code, default=UnavailableError)
        if kind is UnauthorizedError:
            return kind(f"{problem.detail}. Give the token in PODPLAN_TOKEN, or as --token")
        return kind(problem.detail, problem.errors)


def route(*segments: str, **query: object) -> str:
    path = "".join(f"/{quote(os.fsencode(each), safe='')}" for each in segments)
    return f"{path}?{urlencode(query, errors='surrogateescape')}" if query else path


def typed(reply: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(reply, kind)
    except msgspec.ValidationError as error:
        raise NotPodplanError(
            f"The reply is not one that this release knows ({error}); check --server"
        ) from None


def header_value(text: str, flag: str) -> str:
    if not _HEADER_VALUE.fullmatch(text):
        raise click.BadParameter("write one line of ASCII", param_hint=flag)
    return text


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = not (parts.query or parts.fragment or parts.username or re.search(r"[^!-~]", url))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return parts.hostname.encode("idna").decode()
    except ValueError:
        pass
    raise click.BadParameter("write a URL such as https://podplan.example.com", param_hint="--server")
