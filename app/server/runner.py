"""Gunicorn, configured from the settings."""

import logging
import os
import resource
import shutil
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from app.api.monitoring.logs import JsonHandler
from app.api.shared_directory import directory_of
from app.server.startup import start_app
from app.server.tls import Certificate
from app.settings import Settings

_TIME_TO_REPLY_SECONDS = 30


class JsonLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        logging.getLogger("gunicorn.error").handlers = [JsonHandler()]


def gunicorn_options(settings: Settings) -> dict[str, Any]:
    return {
        "proc_name": "podplan",
        "workers": settings.workers,
        "threads": settings.threads,
        "worker_connections": settings.max_connections,
        "worker_class": "app.server.worker.Worker",
        "worker_tmp_dir": str(directory_of(os.getpid()).parent),
        "logger_class": JsonLogger,
        "control_socket_disable": True,
        "limit_request_line": 8190,  # gunicorn's largest
        "keepalive": 75,  # longer than load balancers keep an idle connection, so that they close it first
        "timeout": 120,
        "graceful_timeout": settings.limits.max_plan_seconds + _TIME_TO_REPLY_SECONDS,
        "sendfile": False,  # it would bypass the time limit on slow readers
        "post_fork": partial(_prepare_worker, settings),
        "on_exit": _remove_shared_directory,
        **_tls_options(settings),
    }


def _tls_options(settings: Settings) -> dict[str, Any]:
    if not (settings.tls_cert_file or settings.tls_key_file):
        return {}
    certificate = Certificate(settings.tls_cert_file, settings.tls_key_file)
    return {
        "certfile": settings.tls_cert_file,
        "keyfile": settings.tls_key_file,
        "ssl_context": lambda _config, _default: certificate.context(),
    }


def _prepare_worker(settings: Settings, _master: Any, worker: Any) -> None:
    worker.client_timeout_seconds = settings.client_timeout_seconds
    # An upload takes a socket and a file, and the usual soft limit is 1,024 of them.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(4 * settings.max_connections, hard)), hard))


def _remove_shared_directory(master: Any) -> None:
    shutil.rmtree(directory_of(master.pid), ignore_errors=True)


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, host: str, port: int) -> None:
        self._settings = settings
        self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._options = gunicorn_options(settings)  # here, since gunicorn would swallow a refusal
        super().__init__()

    def load_config(self) -> None:
        for name, value in {**self._options, "bind": self._address}.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return start_app(self._settings)
