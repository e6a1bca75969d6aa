"""Settings and limits. Each field is read from `PODPLAN_<FIELD NAME IN CAPITALS>`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo

from app.errors import InvalidInputError, TooLargeError, shown

MIB = 1024**2
_PREFIX = "PODPLAN_"
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Limits:
    max_quote_bytes: int = 32 * MIB
    max_batch_bytes: int = 64 * MIB
    max_catalog_bytes: int = 4 * MIB
    max_unpacked_xlsx_bytes: int = 16 * MIB
    max_catalog_rows: int = 20_000
    max_snapshot_bytes: int = 2048 * MIB
    max_yaml_bytes: int = 64 * MIB
    max_depth: int = 100
    max_alias_nodes: int = 1_000_000
    max_manifest_objects: int = 20_000
    max_snapshot_objects: int = 500_000
    max_batch_requests: int = 10_000
    max_quantity_digits: int = 40
    max_quantity_exponent: int = 40
    max_replicas: int = 1_000_000
    max_period_seconds: int = 10 * 366 * 86400
    max_workload_bytes: int = 4 * MIB
    max_pod_containers: int = 256
    max_schedule_steps: int = 10_000_000
    max_plan_seconds: int = 300
    max_plan_memory_bytes: int = 4096 * MIB
    max_object_keys: int = 100_000
    max_option_bytes: int = 4 * MIB
    max_usage_bytes: int = 64 * MIB
    max_usage_sightings: int = 10_000
    max_statement_lines: int = 10_000
    max_added_nodes: int = 5_000
    max_added_pods: int = 100_000
    # Not a setting. Only the comparison with a recorded request turns it off.
    refuses_cut_lists: ClassVar[bool] = True

    def exceeded(self, name: str, what: str, cure: str, path: str = "") -> TooLargeError:
        """Return the refusal for input past the limit `name`."""
        limit = f"{getattr(self, name):,} ({_PREFIX}{name.upper()})"
        return TooLargeError.at(path, f"{what} is past the limit of {limit}; {cure}")


@dataclass(frozen=True, slots=True)
class Settings:
    database_url: str = "sqlite:///podplan.db"
    default_catalog: str = "example"
    cors_origins: tuple[str, ...] = ()
    public_previews: bool = False
    workers: int = 2
    threads: int = 8
    client_timeout_seconds: int = 60
    max_concurrent_plans: int = 2
    limits: Limits = field(default_factory=Limits)
    max_connections: int = 1000
    database_timeout_seconds: int = 10
    tls_cert_file: str = ""
    tls_key_file: str = ""
    public_admission: bool = False
    admission_warns_only: bool = False
    admission_writes_resources: bool = False
    admission_exempt_namespaces: tuple[str, ...] = ("podplan",)
    billing_time_zone: str = "UTC"
    provider_name: str = "podplan"
    kind_rules: str = ""

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.billing_time_zone)
        except (KeyError, ValueError, OSError):
            message = f"{shown(self.billing_time_zone)} is not a time zone; write one such as Asia/Shanghai"
            raise InvalidInputError.at(f"{_PREFIX}BILLING_TIME_ZONE", message) from None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        return cls(limits=Limits(**_read(Limits(), environment)), **_read(cls(), environment))


def _read(defaults: Limits | Settings, environment: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for name in (each.name for each in fields(defaults) if each.name != "limits"):
        variable = _PREFIX + name.upper()
        if text := environment.get(variable, "").strip():
            values[name] = _parse(variable, text, getattr(defaults, name))
    return values


def _parse(variable: str, text: str, default: object) -> object:
    if isinstance(default, bool):
        if text.lower() not in _SWITCHES:
            raise InvalidInputError.at(variable, f"{shown(text)} is not a switch; use true or false")
        return _SWITCHES[text.lower()]
    if isinstance(default, int):
        if not text.isdecimal() or int(text) < 1:
            raise InvalidInputError.at(variable, f"{shown(text)} is not a whole number of at least 1")
        return int(text)
    if isinstance(default, tuple):
        return tuple(part.strip() for part in text.split(",") if part.strip())
    return text


def bundled(path: str) -> Path:
    """Locate `migrations` or a folder of `config`: in an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "bundled" / path
    return installed if installed.exists() else package.parent / path
