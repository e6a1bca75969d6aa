"""A quote as tables, as Markdown and as CSV."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

from app.cli.output.formats import Field, print_csv
from app.cli.output.markdown import MarkdownPage
from app.cli.output.tables import Cell, Page, Styled, numbers, texts
from app.errors import counted
from app.kube.quantity import format_duration
from app.pricing.reply import (
    Comparison,
    Item,
    Quote,
    Side,
    Size,
    Skipped,
    StandardSize,
    Unpriced,
    WorkloadChange,
)

_ROUNDING = Context(prec=100, rounding=ROUND_HALF_UP)
_WORKLOAD = ("kind", "namespace", "name", "replicas")
_PRICING = ("cpu", "memory", "gpu", "gpuType", "hourlyPrice", "amount", "monthlyAmount", "currency")
_DIFFERENCES = ("change", "baselineMonthlyAmount", "monthlyDifference")


def print_quote_tables(quote: Quote, explain: bool, max_rows: int | None) -> None:
    page = Page(max_rows)
    _print_catalog(page, quote)
    _print_items(page, quote)
    if len(quote.namespaces) > 1:
        rows = [[each.namespace, _money(each.monthly_amount, quote)] for each in quote.namespaces]
        page.table("Namespaces", texts("Namespace") + numbers("Monthly"), rows)
    _print_hints(page, quote)
    if quote.baseline:
        _print_comparison(page, quote.baseline, quote)
    if explain:
        _print_steps(page, quote)
    _print_unpriced(page, quote)
    page.line()
    if quote.skipped and not explain:
        page.line(Styled(f"Skipped: {counted(len(quote.skipped), 'object')}; --explain lists why", "dim"))
    _print_totals(page, quote)


def print_quote_markdown(quote: Quote, failures: Sequence[str], explain: bool, max_rows: int | None) -> None:
    """A comment on a pull request opens with the verdict and the totals."""
    page = MarkdownPage(max_rows)
    page.heading("Cost check failed" if failures else "Cost")
    for failure in failures:
        page.line(Styled(failure, "bold"))
    _print_totals(page, quote)
    _print_catalog(page, quote)
    _print_unpriced(page, quote)
    if quote.baseline:
        _print_comparison(page, quote.baseline, quote)
    _print_items(page, quote)
    _print_hints(page, quote)
    warnings = [[each.message] for each in quote.warnings if each.code != "containers_not_priced"]
    page.table("Warnings", texts("Warning"), warnings)
    if explain:
        _print_steps(page, quote)


def print_quote_csv(quote: Quote) -> None:
    """A row for each workload, before tax. A comparison adds the workloads that were removed."""
    changes = quote.baseline.workloads if quote.baseline else ()
    has_roles = any(item.role for item in quote.items) or any(change.role for change in changes)
    header = [
        *_WORKLOAD,
        *_PRICING,
        *(_DIFFERENCES if quote.baseline else ()),
        *(["role"] if has_roles else ()),
    ]
    print_csv(header, (row[: len(header)] for row in _csv_rows(quote)))


def _print_catalog(page: Page, quote: Quote) -> None:
    plan = f", plan {quote.plan}" if quote.plan else ""
    versions = " and ".join(str(part.catalog_version) for part in quote.parts)
    page.line(
        Styled(f"Catalog {quote.catalog.name}", "bold"), f", version {versions}{plan}, in {quote.currency}"
    )
    if quote.catalog_description:
        page.line(Styled(quote.catalog_description.strip(), "dim"))


def _print_hints(page: Page, quote: Quote) -> None:
    hints = [[_name(item), hint.message] for item in quote.items for hint in item.hints]
    page.table("Ways to save", texts("Workload") + texts("Change", under="Workload"), hints)


def _print_objects(page: Page, title: str, objects: Sequence[Unpriced | Skipped]) -> None:
    rows = [(each.kind, "/".join(filter(None, (each.namespace, each.name))), each.reason) for each in objects]
    page.table(title, texts("Kind", "Name") + texts("Reason", under="Name"), rows)


def _print_unpriced(page: Page, quote: Quote) -> None:
    _print_objects(page, "Left out of the total", quote.unpriced)
    _print_objects(page, "Left out of the baseline", quote.baseline.unpriced if quote.baseline else ())


def _print_items(page: Page, quote: Quote) -> None:
    columns = texts("Workload") + texts("Kind", under="Workload") + numbers("Pods")
    columns += texts("Billed as") + texts("Computed", under="Billed as") + numbers("Pod-hour", "Monthly")
    rows: list[list[Cell]] = [
        [
            _name(item),
            item.kind + (f", {counted(item.schedule.runs, 'run')}" if item.schedule else ""),
            item.replicas,
            _size(item.spec) + (f", {item.plan}" if item.plan != quote.plan else ""),
            _size(item.computed),
            item.hourly_price,
            _money(item.monthly_amount, quote),
        ]
        for item in sorted(quote.items, key=lambda item: -Decimal(item.monthly_amount))
    ]
    page.table("Workloads", columns, rows)


def _print_comparison(page: Page, comparison: Comparison, quote: Quote) -> None:
    def monthly(side: Side | None) -> str:
        return _money(side.monthly_amount, quote) if side else "-"

    rows: list[list[Cell]] = [
        [
            _name(each),
            each.change,
            monthly(each.before),
            monthly(each.after),
            _signed(each.monthly_difference, quote),
        ]
        for each in comparison.workloads
        if each.change != "unchanged"
    ]
    columns = texts("Workload", "Change") + numbers("Before", "After", "Difference")
    page.table("Monthly, against the baseline", columns, rows)


def _print_steps(page: Page, quote: Quote) -> None:
    for item in quote.items:
        page.heading(f"{item.kind} {_name(item)}")
        for step in item.explanation:
            page.line(step, indent=2)
    _print_objects(page, "Skipped", quote.skipped)


def _print_totals(page: Page, quote: Quote) -> None:
    period = format_duration(quote.duration_seconds)
    tax = f", with {_money(quote.tax, quote)} tax" if Decimal(quote.tax) else ""
    page.line(f"Total for {period}: ", Styled(f"{quote.total} {quote.currency}", "bold"), tax)
    if quote.low_total and quote.high_total:
        page.line(f"With autoscaling: {quote.low_total} to {quote.high_total} {quote.currency}")
    high = f", or up to {quote.high_monthly_total} with autoscaling" if quote.high_monthly_total else ""
    page.line("Monthly (730 hours): ", Styled(f"{quote.monthly_total} {quote.currency}", "bold"), high)
    if not quote.complete:
        left_out = counted(len(quote.unpriced), "object")
        page.line(Styled("Incomplete", "bold"), f": these totals leave out the pods of {left_out}")
    for added in dict.fromkeys(item.added_containers for item in quote.items if item.added_containers):
        page.line(Styled(f"Not in the totals: {added}", "dim"))
    if comparison := quote.baseline:
        difference = _signed(comparison.difference.monthly_total, quote)
        page.line("Against the baseline: ", difference, f" a month, from {comparison.before.monthly_total}")
    if quote.id:
        page.line(f"Recorded as {quote.id}")


def _name(workload: Item | WorkloadChange) -> str:
    return f"{workload.namespace}/{workload.name}" + (f" ({workload.role})" if workload.role else "")


def _size(size: Size) -> str:
    model = size.gpu_type if isinstance(size, StandardSize) else None
    storage = size.extra_storage if isinstance(size, StandardSize) else None
    cards = f", {size.gpu} {model or 'GPU'}" if size.gpu else ""
    return f"{size.cpu} CPU, {size.memory}{cards}" + (f", {storage} extra storage" if storage else "")


def _money(amount: str, quote: Quote) -> str:
    """Round to the currency's minor unit, as the total is."""
    return f"{_ROUNDING.quantize(Decimal(amount), Decimal(quote.total)):f}"


def _signed(amount: str, quote: Quote) -> Styled:
    text = _money(amount, quote)
    return Styled(f"+{text}", "red") if Decimal(amount) > 0 else Styled(text, "green")


def _item_row(item: Item, quote: Quote) -> list[Field]:
    spec, amounts = item.spec, map(Decimal, (item.hourly_price, item.amount, item.monthly_amount))
    size: list[Field] = [spec.cpu, spec.memory, spec.gpu, spec.gpu_type]
    return [item.kind, item.namespace, item.name, item.replicas, *size, *amounts, quote.currency]


def _csv_rows(quote: Quote) -> Iterator[list[Field]]:
    if not quote.baseline:
        yield from ([*_item_row(item, quote), item.role] for item in quote.items)
        return
    changes = {(each.kind, each.namespace, each.name, each.role): each for each in quote.baseline.workloads}
    for item in quote.items:  # a change is told once, even if unnamed workloads share it
        change = changes.pop((item.kind, item.namespace, item.name, item.role), None)
        yield [*_item_row(item, quote), *_change(change), item.role]
    for (*identity, role), removed in changes.items():
        yield [*identity, 0, *[None] * 5, 0, 0, quote.currency, *_change(removed), role]


def _change(change: WorkloadChange | None) -> list[Field]:
    if change is None:
        return [None] * 3
    before = Decimal(change.before.monthly_amount if change.before else 0)
    return [change.change, before, Decimal(change.monthly_difference)]
