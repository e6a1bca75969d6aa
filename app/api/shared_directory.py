"""A folder that the workers of one server share, for metrics and locks."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

# In memory where possible: a write to a mapped file on a full disk kills the process.
_MEMORY = Path("/dev/shm")


def under_gunicorn() -> bool:
    return os.environ.get("SERVER_SOFTWARE", "").startswith("gunicorn")


@cache
def shared_directory() -> Path:
    """Call this during a request: only then is the parent process sure to be gunicorn's master."""
    remove_abandoned()
    directory = directory_of(os.getppid() if under_gunicorn() else os.getpid())
    directory.mkdir(mode=0o700, exist_ok=True)
    if directory.lstat().st_uid != os.getuid():
        raise PermissionError(f"{directory} belongs to another user; remove it")
    return directory


def directory_of(master_pid: int) -> Path:
    return _parent() / f"{_prefix()}{master_pid}"


def remove_abandoned() -> None:
    """Remove the folders of servers that were killed, or that ran without our exit hook."""
    for directory in _parent().glob(f"{_prefix()}[0-9]*"):
        try:
            os.kill(int(directory.name.removeprefix(_prefix())), 0)
        except (OSError, ValueError):
            shutil.rmtree(directory, ignore_errors=True)


def _parent() -> Path:
    return _MEMORY if os.access(_MEMORY, os.W_OK) else Path(tempfile.gettempdir())


def _prefix() -> str:
    return f"podplan-workers-{os.getuid()}-"
