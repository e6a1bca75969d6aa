"""The server's certificate, read again when its files are renewed."""

import logging
import ssl
import threading
from pathlib import Path

from app.errors import InvalidInputError

_log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, cert_file: str, key_file: str) -> None:
        if not (cert_file and key_file):
            missing = "PODPLAN_TLS_KEY_FILE" if cert_file else "PODPLAN_TLS_CERT_FILE"
            raise InvalidInputError.at(missing, "missing; TLS needs both the certificate and its key")
        self._files = cert_file, key_file
        self._lock = threading.Lock()
        self._version = self._version_on_disk()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        """The context for a new connection. The last good pair stays in use while a renewal is half done."""
        with self._lock:
            if (version := self._version_on_disk()) != self._version:
                self._version = version
                try:
                    self._context = self._load()
                except InvalidInputError as error:
                    _log.warning("The previous certificate stays in use. %s", error)
            return self._context

    def _version_on_disk(self) -> list[tuple[int, int, int]]:
        try:
            stats = [Path(file).stat() for file in self._files]
        except OSError:
            return []
        return [(each.st_ino, each.st_ctime_ns, each.st_size) for each in stats]

    def _load(self) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(*self._files, password="")  # with none, OpenSSL would prompt for one
        except OSError as error:
            raise InvalidInputError(
                f"{' and '.join(self._files)} cannot be loaded ({error.strerror}); set PODPLAN_TLS_CERT_FILE "
                "to a PEM certificate chain, and PODPLAN_TLS_KEY_FILE to its key, without a passphrase"
            ) from None
        return context
