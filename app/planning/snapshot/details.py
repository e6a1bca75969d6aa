"""The fields of a pod or a pod template that admission reads. They are decoded only for evicted pods."""
# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from msgspec import field

from app.kube.taints import Toleration
from app.planning.snapshot import wire
from app.planning.snapshot.wire import Count, Wire


class Profile(Wire):
    type: str = ""


class SELinuxOptions(Profile):
    user: str = ""
    role: str = ""


class WindowsOptions(Wire):
    host_process: bool = False


class Capabilities(Wire):
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


class Named(Wire):
    name: str = ""


class SecurityContext(Wire):
    """The fields of both a pod's and a container's."""

    privileged: bool = False
    allow_privilege_escalation: bool | None = None
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    proc_mount: str = "Default"
    capabilities: Capabilities = field(default_factory=Capabilities)
    seccomp_profile: Profile | None = None
    app_armor_profile: Profile | None = None
    se_linux_options: SELinuxOptions = field(default_factory=SELinuxOptions)
    windows_options: WindowsOptions = field(default_factory=WindowsOptions)
    sysctls: tuple[Named, ...] = ()


class Port(wire.Port):
    container_port: Count = 0


class Container(wire.Container):
    ports: tuple[Port, ...] = ()
    image_pull_policy: str = ""
    security_context: SecurityContext | None = None


class Volume(wire.Volume):
    name: str = ""
    config_map: Wire | None = None
    csi: Wire | None = None
    downward_api: Wire | None = field(default=None, name="downwardAPI")
    image: Wire | None = None
    projected: Wire | None = None
    secret: Wire | None = None


class TimedToleration(Toleration, frozen=True):
    seconds: int | None = field(default=None, name="tolerationSeconds")


class PodSpec(wire.PodSpec):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    tolerations: tuple[TimedToleration, ...] = ()
    service_account_name: str = ""
    runtime_class_name: str = ""
    active_deadline_seconds: int | None = None
    host_network: bool = False
    host_pid: bool = field(default=False, name="hostPID")
    host_ipc: bool = field(default=False, name="hostIPC")
    security_context: SecurityContext | None = None
    os: Named | None = None


class TemplateMetadata(Wire):
    labels: dict[str, str] = {}
    generation: int = 0
    finalizers: tuple[str, ...] = ()


class PodTemplate(Wire):
    """A pod, or the template of one."""

    metadata: TemplateMetadata = field(default_factory=TemplateMetadata)
    spec: PodSpec = field(default_factory=PodSpec)


class WorkloadSpec(Wire):
    template: PodTemplate = field(default_factory=PodTemplate)


class Workload(Wire):
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
