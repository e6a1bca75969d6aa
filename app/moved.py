"""Keep modules importable under the names that they had in earlier releases."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Old name to new, both under `app.`. A module that was split lists its parts, with spaces between.
MOVED = {
    "api.catalogs": "api.routes.catalogs",
    "api.console": "api.routes.console",
    "api.docs": "api.routes.docs",
    "api.health": "api.routes.health",
    "api.logs": "api.monitoring.logs",
    "api.metrics": "api.monitoring.metrics",
    "api.observer": "api.monitoring.observer",
    "api.plans": "api.routes.plans",
    "api.quotes": "api.routes.quotes",
    "api.recorded_quotes": "api.routes.recorded_quotes",
    "catalogs.cells": "catalogs.formats.cells",
    "catalogs.csv_file": "catalogs.formats.csv_file",
    "catalogs.draft": "catalogs.formats.draft",
    "catalogs.headers": "catalogs.formats.headers",
    "catalogs.numbers": "catalogs.formats.numbers",
    "catalogs.sheet_settings": "catalogs.formats.sheet_settings",
    "catalogs.sheet_table": "catalogs.formats.sheet_table",
    "catalogs.sheets": "catalogs.formats.sheets",
    "catalogs.xlsx_file": "catalogs.formats.xlsx_file",
    "cli.bundles": "cli.inputs.bundles",
    "cli.catalog": "cli.commands.catalog",
    "cli.catalog_tables": "cli.output.catalogs",
    "cli.formats": "cli.output.formats",
    "cli.inputs": "cli.inputs.combined",
    "cli.kubectl": "cli.inputs.kubectl",
    "cli.members": "cli.inputs.members",
    "cli.plan": "cli.commands.plan",
    "cli.plan_output": "cli.output.plans cli.output.plan_csv",
    "cli.prices": "cli.inputs.prices",
    "cli.quote": "cli.commands.quote",
    "cli.quote_output": "cli.output.quotes",
    "cli.script": "planning.script.writer",
    "cli.serve": "cli.commands.serve",
    "cli.snapshot": "cli.commands.snapshot",
    "cli.sources": "cli.inputs.sources",
    "cli.tables": "cli.output.tables",
    "cli.terminal": "cli.output.terminal",
    "cli.token": "cli.commands.token",
    "planning.budgets": "planning.eviction.budgets",
    "planning.cluster": "planning.cluster.state",
    "planning.evictor": "planning.eviction.evictor",
    "planning.explanation": "planning.report.explanation",
    "planning.gaps": "planning.report.gaps",
    "planning.labels": "planning.cluster.labels",
    "planning.model": "planning.snapshot.model",
    "planning.native_policy": "planning.policy.native",
    "planning.nodes": "planning.cluster.nodes",
    "planning.outcome": "planning.report.builder",
    "planning.policy": "planning.policy.model",
    "planning.profiles": "planning.policy.profiles",
    "planning.protections": "planning.eviction.protections",
    "planning.report": "planning.report.reply",
    "planning.safe": "planning.eviction.safe",
    "planning.saving": "planning.report.saving",
    "planning.scheduler.forecast": "planning.eviction.forecast",
    "planning.strategies.anti_affinity": "planning.strategies.deschedule.anti_affinity",
    "planning.strategies.compaction": "planning.strategies.safe.compaction",
    "planning.strategies.duplicates": "planning.strategies.balance.duplicates",
    "planning.strategies.failed_pods": "planning.strategies.deschedule.failed_pods",
    "planning.strategies.high_utilization": "planning.strategies.balance.high_utilization",
    "planning.strategies.low_utilization": "planning.strategies.balance.low_utilization",
    "planning.strategies.node_affinity": "planning.strategies.deschedule.node_affinity",
    "planning.strategies.node_taints": "planning.strategies.deschedule.node_taints",
    "planning.strategies.pod_lifetime": "planning.strategies.deschedule.pod_lifetime",
    "planning.strategies.restarts": "planning.strategies.deschedule.restarts",
    "planning.strategies.skew": "planning.strategies.balance.skew",
    "planning.strategies.states": "planning.strategies.deschedule.states",
    "planning.strategies.topology_spread": "planning.strategies.balance.topology_spread",
    "planning.strategies.utilization": "planning.strategies.balance.utilization",
    "planning.turn": "planning.strategies.handle",
    "planning.waves": "planning.eviction.waves",
    "planning.what_if": "planning.what_if.scenario",
    "planning.workloads": "planning.cluster.workloads",
    "pricing.annotations": "pricing.sizing.annotations",
    "pricing.bill": "pricing.quote.totals",
    "pricing.catalog": "catalogs.model",
    "pricing.charges": "pricing.quote.costs",
    "pricing.comparison": "pricing.quote.comparison",
    "pricing.cron": "pricing.schedules.cron",
    "pricing.demand": "pricing.sizing.requirements",
    "pricing.explanation": "pricing.sizing.explanation",
    "pricing.fitting": "pricing.sizing.families",
    "pricing.hints": "pricing.sizing.hints",
    "pricing.items": "pricing.quote.items",
    "pricing.limit_ranges": "pricing.manifest.limit_ranges",
    "pricing.manifest": "pricing.manifest.reader",
    "pricing.modifiers": "pricing.manifest.modifiers",
    "pricing.money": "catalogs.money",
    "pricing.objects": "pricing.manifest.objects",
    "pricing.options": "pricing.quote.options",
    "pricing.ownership": "pricing.manifest.ownership",
    "pricing.period": "pricing.quote.period",
    "pricing.priced_fields": "pricing.manifest.priced_fields",
    "pricing.runs": "pricing.schedules.runs",
    "pricing.sizing": "pricing.sizing.stages",
    "pricing.spelling": "pricing.manifest.slips",
    "pricing.usage": "pricing.quote.run_time",
    "pricing.workloads": "pricing.manifest.pod_sets",
    "schemas.base": "intake.options",
    "schemas.catalog_fields": "catalogs.fields",
    "schemas.catalog_file": "catalogs.schema",
    "schemas.catalogs": "catalogs.options",
    "schemas.common": "intake.option_fields",
    "schemas.plan_examples": "api.routes.plan_examples",
    "schemas.plan_options": "planning.options planning.what_if.options planning.policy.operator_spec",
    "schemas.plan_replies": "planning.report.reply planning.policy.descriptions",
    "schemas.quote_options": "pricing.quote.options",
    "schemas.quote_replies": "pricing.reply",
    "schemas.recorded_quotes": "billing.recorded.options",
    "service.catalog_publishing": "catalogs.versions.publishing",
    "service.catalog_reports": "catalogs.versions.reports",
    "service.catalogs": "catalogs.versions.cache",
    "service.ledger": "billing.recorded.ledger",
    "service.ledger_export": "billing.recorded.export",
    "service.plan_config": "planning.policy.choice",
    "service.plan_process": "api.plan_process",
    "service.plan_profiles": "planning.policy.descriptions",
    "service.plan_rates": "planning.report.rates",
    "service.planning": "planning.requests",
    "service.quote_batches": "pricing.quote.batches",
    "service.quote_lines": "pricing.quote.fault_lines",
    "service.quote_requests": "pricing.quote.request",
    "service.quoting": "pricing.quote.quoting",
    "service.recording": "billing.recorded.recording",
    "store.catalogs": "catalogs.versions.rows",
    "schemas": "",
    "service": "",
}


class _Importer(Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("app.") or (new := MOVED.get(name.removeprefix("app."))) is None:
            return None
        if (package := PathFinder.find_spec(name, path)) and package.origin:
            package.loader = _PackageLoader(name, package.origin)
            return package
        return ModuleSpec(name, self, is_package=not new)

    def exec_module(self, module: ModuleType) -> None:
        parts = MOVED[module.__name__.removeprefix("app.")].split()
        if len(parts) == 1:
            sys.modules[module.__name__] = import_module(f"app.{parts[0]}")
        else:
            vars(module)["__getattr__"] = partial(_find, module)


class _PackageLoader(SourceFileLoader):
    """Loads a package that has taken a module's name, and gives it that module's contents too."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_find, module)


def _find(old: ModuleType, name: str) -> Any:
    # `from package import submodule` asks for an attribute first, and must not import the parts.
    if not name.startswith("__") and not PathFinder.find_spec(name, vars(old).get("__path__", [])):
        for part in MOVED[old.__name__.removeprefix("app.")].split():
            if name in (found := vars(import_module(f"app.{part}"))):
                return found[name]
    raise AttributeError(f"module {old.__name__!r} has no attribute {name!r}")


sys.meta_path.insert(0, _Importer())
