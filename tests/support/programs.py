"""Programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

# This comes before the PATH, so that kubectl is of the same version as the API server.
_KUBERNETES = "/opt/podplan-kubernetes/bin"
# Where Debian and .ci/run put programs that are not on the PATH.
_FOLDERS = [
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    "/usr/sbin",
    "/opt/podplan-focus/bin",
]


def require(*programs):
    """Return the path of the first that is installed. Without one the test skips, or fails if CI is set."""
    search_path = os.pathsep.join(map(str, [_KUBERNETES, *os.get_exec_path(), *_FOLDERS]))
    for program in programs:
        if path := shutil.which(program, path=search_path):
            return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{programs[0]} is not installed; .ci/run shows where to get it")


def require_chromium():
    """The headless shell takes a third less time than the whole browser."""
    return require("chromium-headless-shell", "chromium")
