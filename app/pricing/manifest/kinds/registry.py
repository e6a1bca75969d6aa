"""The reader for each API group and kind."""

from collections.abc import Callable

from app.pricing.manifest.kinds import built_in
from app.pricing.manifest.pod_sets import ObjectReader, PodSet

KindReader = Callable[[ObjectReader], list[PodSet]]

BUILT_IN = ""
BUILT_IN_KINDS: dict[str, KindReader] = {
    "Pod": built_in.read_pod,
    "Deployment": built_in.read_replicated,
    "StatefulSet": built_in.read_replicated,
    "ReplicaSet": built_in.read_replicated,
    "ReplicationController": built_in.read_replicated,
    "DeploymentConfig": built_in.read_replicated,
    "DaemonSet": built_in.read_daemon_set,
    "Job": built_in.read_job,
    "CronJob": built_in.read_cron_job,
}
READERS = {(BUILT_IN, kind): read for kind, read in BUILT_IN_KINDS.items()}


def group_of(api_version: str | None) -> str:
    """The groups of Kubernetes itself count as one, since kinds have moved between them."""
    group = (api_version or "").partition("/")[0]
    return group if "." in group and group != "apps.openshift.io" else BUILT_IN
