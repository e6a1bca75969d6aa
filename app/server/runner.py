"""Gunicorn, configured from the settings."""

import logging
import os
import shutil
import socket
import struct
from functools import partial
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from app.api.logs import JsonHandler
from app.api.shared_directory import directory_of
from app.server.startup import start_app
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
        "worker_class": "app.server.worker.Worker",
        "worker_tmp_dir": str(directory_of(os.getpid()).parent),
        "logger_class": JsonLogger,
        "control_socket_disable": True,
        "limit_request_line": 8190,  # gunicorn's largest
        "keepalive": 75,  # longer than load balancers keep an idle connection, so that they close it first
        "timeout": 120,
        "graceful_timeout": settings.limits.max_plan_seconds + _TIME_TO_REPLY_SECONDS,
        "when_ready": partial(_time_out_silent_clients, settings.client_timeout_seconds),
        "on_exit": _remove_shared_directory,
    }


def _time_out_silent_clients(seconds: int, master: Any) -> None:
    """Keep a stalled client from holding a thread for ever. Accepted sockets inherit these options."""
    for listener in master.LISTENERS:
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", seconds, 0))


def _remove_shared_directory(master: Any) -> None:
    shutil.rmtree(directory_of(master.pid), ignore_errors=True)


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, host: str, port: int) -> None:
        self._settings = settings
        self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        super().__init__()

    def load_config(self) -> None:
        for name, value in {**gunicorn_options(self._settings), "bind": self._address}.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return start_app(self._settings)
