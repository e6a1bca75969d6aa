"""Warn whoever imports a catalog that it drops a spec that running pods have."""

from collections import Counter

from app.billing.usage import rows
from app.catalogs.versions.cache import Catalogs
from app.catalogs.versions.publishing import Publication
from app.errors import Notice
from app.pricing.tariff import PricedSpec, Tariff, tariff_of


def dropped_specs(catalogs: Catalogs, publication: Publication) -> list[Notice]:
    if publication.compared_with is None:
        return []
    name = publication.version.catalog.name
    before = tariff_of(catalogs.find(name, publication.compared_with), None)
    after = tariff_of(publication.version, None)
    with catalogs.database.session() as session:
        running = rows.count_running(session, name)
    moves: Counter[tuple[str, str]] = Counter()
    for sizes, pods in running:
        size = sizes[-1][1]
        old, new = before.fit(size), after.fit(size)
        if old and not _offers(after, old):
            fate = f"move to {new.label} ({new.table.name})" if new else "keep that spec and its price"
            moves[f"{old.label} ({old.table.name})", fate] += pods
    return [
        Notice("spec_in_use", f"This version drops {spec}, which {pods:,} running pod(s) have; they {fate}")
        for (spec, fate), pods in sorted(moves.items())
    ]


def _offers(tariff: Tariff, spec: PricedSpec) -> bool:
    table = tariff.tables["gpu" if spec.reply.gpu else "cpu"].get(spec.table.name.casefold())
    match = table and table.match(spec.size)
    return bool(match and match.size == spec.size)
