"""List a cluster's objects with the user's own kubectl, which holds their credentials."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from app.cli.inputs.sources import contents
from app.cli.remote import UnavailableError
from app.errors import ForbiddenError, UnauthorizedError, printable

_NOT_SERVED = "the server doesn't have a resource type"


class NotServedError(UnavailableError):
    """The cluster has no such resource."""


class Kubectl:
    def __init__(self, program: str | None, context: str | None, kubeconfig: str | None) -> None:
        choices = [program] if program else ["kubectl", "oc"]
        found = next(filter(None, map(shutil.which, choices)), None)
        if found is None:
            raise UnavailableError(f"{' or '.join(choices)} is not found; install it, or set --kubectl")
        self._program = found
        chosen = {"context": context, "kubeconfig": kubeconfig}
        self._options = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
        self._shown: set[str] = set()

    def get(self, resource: str) -> memoryview:
        """Return the resource's objects in all namespaces, as JSON."""
        command = [self._program, "get", resource, "--all-namespaces", "-o", "json", *self._options]
        with tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE)
            except OSError as error:
                raise UnavailableError(f"{self._program} cannot be run: {error.strerror}") from None
            with process:
                errors = [self._echo_error(line) for line in process.stderr or ()]
            if process.returncode:
                raise _failure(resource, errors)
            return contents(output)

    def _echo_error(self, line: bytes) -> str:
        """Show a line of kubectl's standard error at once, as it may ask the user to log in."""
        text = line.decode(errors="replace").rstrip()
        if text not in self._shown and _NOT_SERVED not in text:
            self._shown.add(text)
            print(printable(text), file=sys.stderr)
        return text


def _failure(resource: str, errors: Sequence[str]) -> Exception:
    text = "\n".join(errors).lower()
    if _NOT_SERVED in text:
        return NotServedError(f"The cluster does not serve {resource}; check --context and --kubeconfig")
    if "forbidden" in text:
        return ForbiddenError(f"You may not list {resource} in the whole cluster; ask for a role that may")
    if "unauthorized" in text or "must be logged in" in text:
        return UnauthorizedError("The cluster does not accept your credentials; log in again")
    return UnavailableError(f"kubectl could not list {resource}; check --context and --kubeconfig")
