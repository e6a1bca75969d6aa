"""Where kubectl would connect, and as whom. The Kubernetes client logs in, but passes over some fields."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import msgspec
import yaml
from kubernetes import config
from kubernetes.client import Configuration

from app.cli.remote import LOOPBACK, UnavailableError

ADVICE = "check --context and --kubeconfig"
_DEFAULT_PLACE = "~/.kube/config"
_STATIC_CREDENTIALS = {"token", "username", "client-certificate", "client-certificate-data"}
_library: Any = config  # it has no type annotations


class _Impersonation(msgspec.Struct, rename="kebab"):
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}

    def headers(self) -> list[tuple[str, str]]:
        found = [("Impersonate-Uid", self.as_uid)] if self.as_uid else []
        found += [("Impersonate-Group", group) for group in self.as_groups]
        for key, values in self.as_user_extra.items():
            found += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        if self.as_user:
            found.append(("Impersonate-User", self.as_user))
        elif found:
            raise _library.ConfigException("as-uid, as-groups and as-user-extra need a user in as")
        # The server reads UTF-8, and Python sends a header's characters as Latin-1.
        return [(name, value.encode().decode("latin-1")) for name, value in found]


class Login(NamedTuple):
    configuration: Configuration
    headers: list[tuple[str, str]]  # for every request


def log_in(context: str | None, kubeconfig: str | None, kubectl: str | None) -> Login:
    """Look where kubectl looks, but never fall back to localhost as it does."""
    places = kubeconfig or os.environ.get("KUBECONFIG") or _DEFAULT_PLACE
    try:
        if kubectl:
            printed = _printed_by(kubectl, context, kubeconfig)
            return _use_context(_library.kube_config.ConfigNode("kubeconfig", printed), None, None)
        merged = _library.kube_config.KubeConfigMerger(places)
        if merged.paths:
            # The library would follow the last file that names a context. kubectl follows the first.
            current = (each.get("current-context") for each in merged.config_files.values())
            context = context or next(filter(None, current), None)
            return _use_context(merged.config, context, merged.save_changes)
        if "KUBERNETES_SERVICE_HOST" in os.environ and not context and places == _DEFAULT_PLACE:
            _library.load_incluster_config(found := Configuration())
            return Login(found, [])
    except (_library.ConfigException, OSError) as error:
        raise UnavailableError(f"The kubeconfig cannot be used: {error}; {ADVICE}") from None
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):  # these may quote a credential
        raise UnavailableError(f"{kubectl or places} does not give a valid kubeconfig; {ADVICE}") from None
    raise UnavailableError(f"There is no kubeconfig at {places}; give --kubeconfig, or set KUBECONFIG")


def _use_context(kubeconfig: Any, name: str | None, save: Callable[[], None] | None) -> Login:
    """`save` writes a renewed token back to its file, so the file's own entries must not be changed."""
    context = kubeconfig["contexts"].get_with_name(name or kubeconfig["current-context"])["context"]
    cluster = kubeconfig["clusters"].get_with_name(context["cluster"])["cluster"].value
    if not (server := cluster.get("server")):
        raise UnavailableError(f"The context's cluster has no server; {ADVICE}")
    entry = kubeconfig.safe_get("users") and kubeconfig["users"].get_with_name(context.safe_get("user"), True)
    user = {key: value for key, value in ((entry and entry.safe_get("user")) or {}).items() if value}
    headers = msgspec.convert(user, _Impersonation).headers()
    # kubectl sends no credentials in the clear.
    user = _credentials(user, Path(entry.path or "").parent) if user and server.startswith("https") else {}
    if entry:
        entry.value = entry.value | {"user": user}
        kubeconfig.value["users"] = [entry]
    found = Configuration()
    loader = _library.kube_config.KubeConfigLoader(kubeconfig, name, None, None, config_persister=save)
    loader.load_and_set(found)
    for source in ("exec", "auth-provider"):  # where these fail, the library goes on as nobody
        if source in user and not (found.api_key or found.cert_file):
            raise _library.ConfigException(f"its user's {source} gives no credentials")
    if cluster.get("proxy-url"):
        found.no_proxy = None  # NO_PROXY only limits the environment's proxy
    elif LOOPBACK.fullmatch(urlsplit(server).hostname or ""):
        found.proxy = None
    return Login(found, headers)


def _credentials(user: dict[str, Any], folder: Path) -> dict[str, Any]:
    """For kubectl, a token's file outranks the token, and any fixed credential outranks a plugin."""
    if "tokenFile" in user and ((file := folder / user["tokenFile"]).exists() or "token" not in user):
        user = user | {"token": file.read_text().strip()}
    if _STATIC_CREDENTIALS & user.keys():
        return {key: value for key, value in user.items() if key != "exec"}
    return user


def _printed_by(kubectl: str, context: str | None, kubeconfig: str | None) -> Any:
    chosen = {"context": context, "kubeconfig": kubeconfig}
    flags = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    command = [kubectl, "config", "view", "--minify", "--flatten", "--raw", "-o", "json", *flags]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UnavailableError(f"{kubectl} cannot print its kubeconfig: {done.stderr.strip()}; {ADVICE}")
    return yaml.safe_load(done.stdout)
