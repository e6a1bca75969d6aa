"""Make each plan in a process of its own.

So a plan never holds a web worker's interpreter lock, yields the processor to quotes, can be stopped at
a limit, and gives all its memory back. A threaded worker cannot fork safely, and a new interpreter takes
a quarter of a second, so each worker starts one single-threaded launcher, which forks. (The fork server
of `multiprocessing` would run the parent's main script again in every child.)
"""

import gc
import mmap
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from app.errors import ProblemError
from app.intake.documents import Document
from app.intake.envelope import read_body
from app.planning.report.reply import Plan
from app.planning.requests import PlanContext
from app.settings import Limits

Planner = Callable[[Sequence[Document], PlanContext], Plan]

_NICENESS = 15
_ROOT = str(Path(__file__).parents[2])


class PlanCrashError(Exception):
    """An exception in the plan's process, with its frames but not its message, which may quote input."""


class Launcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None

    def start(self) -> socket.socket:
        """Start the launcher unless it runs. It ends by itself when this process does."""
        with self._lock:
            if self._control is None or self._process is None or self._process.poll() is not None:
                self._control, theirs = socket.socketpair()
                code = f"import sys; sys.path.append({_ROOT!r}); from {__name__} import serve; serve()"
                with theirs:
                    self._process = subprocess.Popen(
                        [sys.executable, "-P", "-c", code],
                        stdin=theirs.fileno(),
                        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                        process_group=0,  # a signal that asks the server to finish must not end its plans
                    )
            return self._control

    def run(self, planner: Planner, body: BinaryIO, context: PlanContext) -> bytes:
        """Return the plan as JSON."""
        started = time.monotonic()
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rb") as replies:
            with theirs:
                socket.send_fds(self.start(), [b"."], [theirs.fileno(), body.fileno()])
            try:
                ours.sendall(pickle.dumps((planner, context)))
                result: bytes | Exception = pickle.load(replies)
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                raise _why_it_died(context.limits, time.monotonic() - started) from None
        if isinstance(result, Exception):
            raise result
        return result


def _why_it_died(limits: Limits, seconds: float) -> ProblemError:
    if seconds >= limits.max_plan_seconds:
        cure = "choose fewer profiles or namespaces, or set forecast=false"
        return limits.exceeded("max_plan_seconds", "The time for the plan in seconds", cure)
    return _out_of_memory(limits)


def _out_of_memory(limits: Limits) -> ProblemError:
    cure = "send fewer objects, or give the server more memory"
    return limits.exceeded("max_plan_memory_bytes", "The memory for the plan in bytes", cure)


def serve() -> None:
    """The launcher's loop: fork for each pair of descriptors that arrives."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the children
    gc.disable()  # a plan frees its memory by ending
    control = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        if os.fork() == 0:
            with suppress(BaseException):  # the worker has gone, and nobody is left to tell
                control.close()
                _answer(*descriptors)
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _answer(channel: int, body: int) -> None:
    with socket.socket(fileno=channel).makefile("rwb") as stream:
        planner, context = pickle.load(stream)
        result: bytes | Exception
        try:
            _apply_limits(context.limits)
            text = mmap.mmap(body, 0, access=mmap.ACCESS_READ) if os.fstat(body).st_size else b""
            documents = read_body(memoryview(text), context.limits, "max_snapshot_bytes")
            result = msgspec.json.encode(planner(documents, context))
        except MemoryError:
            result = _out_of_memory(context.limits)
        except (ProblemError, OSError) as error:
            result = error
        except Exception as error:
            result = PlanCrashError(
                f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
            )
        signal.alarm(0)
        pickle.dump(result, stream)


def _apply_limits(limits: Limits) -> None:
    os.nice(_NICENESS)
    signal.alarm(limits.max_plan_seconds)
    with suppress(ValueError):  # a lower cap is already in force
        resource.setrlimit(resource.RLIMIT_DATA, (limits.max_plan_memory_bytes,) * 2)
