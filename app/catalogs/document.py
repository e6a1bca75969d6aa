"""Turn a catalog's document into a Catalog, and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain, groupby, pairwise
from typing import Any

from app.catalogs.fields import trimmed
from app.catalogs.model import NVIDIA_GPU, Catalog, Family, RatePlan, SizeRule, Spec
from app.catalogs.schema import CatalogFile, CatalogSettings, FamilyTerms
from app.errors import Fault, InvalidInputError, shown, suggestion
from app.intake.options import load
from app.kube.quantity import MILLI, format_cpu, format_memory, whole
from app.settings import Limits

TOTALS = frozenset({"total", "totals", "subtotal", "grand total", "sum", "合计", "总计", "小计"})
_SHORTEST_RANGE = 5


def from_document(document: Mapping[str, Any], limits: Limits, defaults: Mapping[str, str]) -> Catalog:
    """`defaults` names, by kind, a family to move to the front."""
    values = load(CatalogFile(), document)
    entries = values.pop("families")
    count = sum(sizes.count for entry in entries for line in entry["specs"] for sizes in line["memory"])
    count += sum(sizes.count for entry in entries if entry.get("rule") for sizes in entry["rule"].cpu)
    if count > limits.max_catalog_rows:
        raise limits.exceeded("max_catalog_rows", "The number of specs", "list fewer, or use larger steps")
    faults: list[Fault] = []
    families = [_family(entry, f"families[{index}]", faults) for index, entry in enumerate(entries)]
    for kind, name in defaults.items():
        _move_to_front(families, kind, name)
    plans = tuple(RatePlan(*plan) for plan in values.pop("plans", {}).items())
    values["selectors"] = tuple(values.get("selectors", ()))
    catalog = Catalog(families=tuple(families), plans=plans, **values.pop("default_spec", {}), **values)
    faults += chain(_repeated_names(catalog), _uncovered_default(catalog), _faulty_selectors(catalog))
    if faults:
        raise InvalidInputError.of(faults)
    return catalog


def to_document(catalog: Catalog) -> dict[str, Any]:
    families = [
        terms_of(family) | ({} if family.rule else {"specs": list(_spec_lines(family))})
        for family in catalog.families
    ]
    return settings_of(catalog) | {"families": families}


def settings_of(catalog: Catalog) -> dict[str, Any]:
    return dict(CatalogSettings().dump(setting_values(catalog)))


def setting_values(catalog: Catalog) -> dict[str, Any]:
    """The catalog in the shape that CatalogSettings dumps."""
    values = {each.name: getattr(catalog, each.name) for each in fields(catalog)}
    return values | {"default_spec": catalog, "plans": {plan.name: plan.multiplier for plan in catalog.plans}}


def default_families(catalog: Catalog) -> dict[str, str]:
    return {family.kind: family.name for family in reversed(catalog.families)}


def family_values(family: Family) -> dict[str, Any]:
    """The family in the shape that FamilyTerms dumps."""
    values = {each.name: getattr(family, each.name) for each in fields(family)}
    return values | {"rates": family, "accelerator": family.accelerator if family.kind == "gpu" else None}


def terms_of(family: Family) -> dict[str, Any]:
    """Only what is set."""
    terms = _without_nulls(FamilyTerms().dump(family_values(family)))
    if family.rule:
        cpu = terms["rule"]["cpu"]
        cpu[:] = [each["from"] if each["from"] == each["to"] else each for each in cpu]
    return terms


def _without_nulls(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in values.items()
        if value is not None
    }


def describe(spec: Spec) -> str:
    size = f"{format_cpu(spec.millicores)} CPU, {format_memory(spec.memory_bytes)}"
    return f"{spec.cards} GPU, {size}" if spec.cards else size


def _family(entry: Mapping[str, Any], path: str, faults: list[Fault]) -> Family:
    is_gpu = any(line["cards"] for line in entry["specs"][:1])
    rule, accelerator = entry.get("rule"), entry.get("accelerator")
    specs: dict[tuple[int, int, int], Spec] = {}
    for index, line in enumerate(entry["specs"]):
        place = f"{path}.specs[{index}]"
        if bool(line["cards"]) != is_gpu:
            message = f"{shown(entry['name'])} has specs with and without GPUs; make them two families"
            faults.append(Fault(f"{place}.gpu", message))
        for size in chain.from_iterable(line["memory"]):
            spec = Spec(line["millicores"], whole(size), line["cards"], line["fixed_price"])
            if specs.setdefault((spec.cards, spec.millicores, spec.memory_bytes), spec) != spec:
                faults.append(Fault(place, f"{describe(spec)} is listed with two prices; keep one"))
    if entry["name"].casefold() in TOTALS:
        faults.append(Fault(f"{path}.name", "in a sheet, its rows would be taken for totals; rename it"))
    faults += _missing_rates(entry, path, is_gpu)
    if accelerator and not is_gpu:
        faults.append(Fault(f"{path}.accelerator", "no spec here has GPUs; give their count, or remove it"))
    if rule and (cpu := _cpu_without_memory(rule)):
        message = f"no memory size goes with {format_cpu(cpu)} CPU; widen memory or memoryPerCore"
        faults.append(Fault(f"{path}.rule", message))
    return Family(
        entry["name"],
        "gpu" if is_gpu else "cpu",
        tuple(specs[size] for size in sorted(specs)),
        **entry["rates"],
        rule=rule,
        accelerator=accelerator or NVIDIA_GPU,
        minimum_seconds=entry.get("minimum_seconds"),
    )


def _cpu_without_memory(rule: SizeRule) -> int | None:
    return next((cpu for cpu in chain(*rule.cpu) if rule.memory_for(cpu).count < 1), None)


def _move_to_front(families: list[Family], kind: str, name: str) -> None:
    of_kind = [index for index, family in enumerate(families) if family.kind == kind]
    for index in of_kind:
        if families[index].name.casefold() == name.casefold():
            families.insert(of_kind[0], families.pop(index))


def _missing_rates(entry: Mapping[str, Any], path: str, is_gpu: bool) -> Iterator[Fault]:
    given = {name.removesuffix("_rate") for name, rate in entry["rates"].items() if rate is not None}
    if not is_gpu and entry["rates"].get("card_rate"):
        yield Fault(f"{path}.rates.card", "these specs have no GPUs; give their count, or remove the rate")
    unpriced = [index for index, line in enumerate(entry["specs"]) if line["fixed_price"] is None]
    missing = [name for name in ("core", "gib", "card")[: 3 if is_gpu else 2] if name not in given]
    if entry.get("rule") and missing:
        yield Fault(f"{path}.rates", f"a rule needs a rate for {' and '.join(missing)}; give one (0 if free)")
    if unpriced and missing:
        cure = f"give it one, or give {shown(entry['name'])} a rate for {' and '.join(missing)} (0 if free)"
        yield Fault(f"{path}.specs[{unpriced[0]}]", f"this spec has no price; {cure}")


def _repeated_names(catalog: Catalog) -> Iterator[Fault]:
    named = [("family", f"families[{i}].name", family.name) for i, family in enumerate(catalog.families)]
    named += [("plan", f"plans.{plan.name}", plan.name) for plan in catalog.plans]
    seen = set()
    for kind, path, name in named:
        if (kind, name.casefold()) in seen:
            yield Fault(path, f"there is already a {kind} {shown(name)}, letter case aside; keep one")
        seen.add((kind, name.casefold()))


def _uncovered_default(catalog: Catalog) -> Iterator[Fault]:
    default = Spec(catalog.default_millicores, catalog.default_memory_bytes)
    family = next((family for family in catalog.families if family.kind == "cpu"), None)
    if family and not _covers(family, default.millicores, default.memory_bytes):
        yield Fault("defaultSpec", f"no spec of {shown(family.name)} covers {describe(default)}; lower it")


def _covers(family: Family, millicores: int, memory_bytes: int) -> bool:
    if family.rule:
        return bool(family.rule.smallest(millicores, memory_bytes * MILLI))
    return any(spec.millicores >= millicores and spec.memory_bytes >= memory_bytes for spec in family.specs)


def _faulty_selectors(catalog: Catalog) -> Iterator[Fault]:
    names = {
        "family": [each.name for each in catalog.families],
        "plan": [each.name for each in catalog.plans],
    }
    seen = set()
    for index, selector in enumerate(catalog.selectors):
        for field, name in (("family", selector.family), ("plan", selector.plan)):
            if name and name.casefold() not in map(str.casefold, names[field]):
                message = f"there is no {field} {shown(name)}; {suggestion(name, names[field])}"
                yield Fault(f"selectors[{index}].{field}", message)
        if (key := (selector.node_selector, selector.annotation, selector.value.casefold())) in seen:
            yield Fault(f"selectors[{index}]", "an earlier selector has this key and value; keep one")
        seen.add(key)


def _spec_lines(family: Family) -> Iterator[dict[str, Any]]:
    runs = groupby(family.specs, lambda spec: (spec.cards, spec.millicores, spec.fixed_price))
    for (cards, millicores, price), specs in runs:
        line: dict[str, Any] = {"gpu": cards} if cards else {}
        line |= {"cpu": format_cpu(millicores), "memory": _sizes([spec.memory_bytes for spec in specs])}
        yield line if price is None else line | {"price": trimmed(price)}


def _sizes(sizes: Sequence[int]) -> object:
    steps = {larger - smaller for smaller, larger in pairwise(sizes)}
    if len(sizes) >= _SHORTEST_RANGE and len(steps) == 1 and (step := steps.pop()) >= 2**20:
        return {"from": format_memory(sizes[0]), "to": format_memory(sizes[-1]), "step": format_memory(step)}
    return [format_memory(size) for size in sizes] if len(sizes) > 1 else format_memory(sizes[0])
