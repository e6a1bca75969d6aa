"""The resources that Spark gives its driver and executor containers."""

import re
from fractions import Fraction
from typing import Any

from app.errors import shown
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.object_reader import ObjectReader
from app.pricing.manifest.slips import refuse_wrong_levels
from app.pricing.quantities import GPU

_SIZE = re.compile(r"(\d{1,15})(?:([kmgtp])b?|(b))?", re.ASCII | re.IGNORECASE)
_FACTOR = re.compile(r"\d{0,3}\.?\d{1,9}", re.ASCII)
_SIZES = ("cores", "coreRequest", "coreLimit", "memory", "memoryOverhead", "gpu")
_DEFAULT_MEMORY_MIB = 1024
_LEAST_OVERHEAD_MIB = 384


def spark_resources(reader: ObjectReader, role: str) -> dict[str, Any]:
    """`role` is driver or executor. A field of the resource wins over the same setting in `sparkConf`."""
    _refuse_slips(reader, role)
    settings = _Settings(reader, role)
    memory = settings.memory_mib()
    cores = settings.find("coreRequest", f"kubernetes.{role}.request.cores") or settings.find(
        "cores", f"{role}.cores"
    )
    limits: dict[str, Any] = {"memory": f"{settings.mib(settings.find('memoryLimit'), memory)}Mi"}
    if limit := settings.find("coreLimit", f"kubernetes.{role}.limit.cores"):
        limits["cpu"] = limit.scalar
    if cards := settings.find("gpu.quantity", f"{role}.resource.gpu.amount"):
        limits[settings.gpu_name()] = cards.scalar
    return {"requests": {"cpu": cores.scalar if cores else 1, "memory": f"{memory}Mi"}, "limits": limits}


def _refuse_slips(reader: ObjectReader, role: str) -> None:
    home = f"spec.{role}"
    missing = [(key, reader.at(home)) for key in _SIZES if not reader.object.get(f"{home}.{key}")]
    refuse_wrong_levels(reader.object, missing, float | str | dict, reader.findings)
    if field := reader.object.get(f"{home}.resources"):
        message = f"Spark does not read resources; set cores, memory and gpu directly under {reader.at(home)}"
        reader.findings.refuse(field.path, message)


class _Settings:
    def __init__(self, reader: ObjectReader, role: str) -> None:
        self._reader, self._role = reader, role
        self._language = reader.object.value("spec.type")

    def find(self, field: str, setting: str = "") -> Field | None:
        return self._reader.object.get(f"spec.{self._role}.{field}") or self._conf(setting)

    def _conf(self, setting: str) -> Field | None:
        return self._reader.object.get(f"spec.sparkConf[spark.{setting}]")

    def gpu_name(self) -> str:
        if name := self.find("gpu.name"):
            return str(name.scalar)
        vendor = self._conf(f"{self._role}.resource.gpu.vendor")
        return f"{vendor.scalar}/gpu" if vendor else GPU

    def memory_mib(self) -> int:
        heap = self.mib(self.find("memory", f"{self._role}.memory"), _DEFAULT_MEMORY_MIB)
        usual = max(int(heap * self._overhead_factor()), _LEAST_OVERHEAD_MIB)
        total = heap + self.mib(self.find("memoryOverhead", f"{self._role}.memoryOverhead"), usual)
        if self._role == "executor":
            if self._language == "Python":
                total += self.mib(self._conf("executor.pyspark.memory"), 0)
            if (enabled := self._conf("memory.offHeap.enabled")) and enabled.scalar in ("true", True):
                total += self.mib(self._conf("memory.offHeap.size"), 0, unit="b")
        return total

    def _overhead_factor(self) -> Fraction:
        field = (
            self._conf(f"{self._role}.memoryOverheadFactor")
            or self._reader.object.get("spec.memoryOverheadFactor")
            or self._conf("kubernetes.memoryOverheadFactor")
        )
        if field and _FACTOR.fullmatch(str(field.scalar)):
            return Fraction(str(field.scalar))
        if field:
            self._reader.findings.refuse(
                field.path, f"{shown(field.scalar)} is not a factor; write one such as 0.1"
            )
        return Fraction("0.4" if self._language in ("Python", "R") else "0.1")

    def mib(self, field: Field | None, default: int, unit: str = "m") -> int:
        """Read a size as the JVM writes it. `unit` is that of a bare number."""
        if not field:
            return default
        if not (size := _SIZE.fullmatch(str(field.scalar).strip())):
            message = f"{shown(field.scalar)} is not a size that Spark reads; write one such as 512m or 4g"
            self._reader.findings.refuse(field.path, message)
            return default
        return (int(size[1]) << 10 * "bkmgtp".index((size[2] or size[3] or unit).lower())) >> 20
