// A quote as cards: totals, warnings, the comparison, each workload, and what is not billed.

import { describeCatalog } from "../catalog/catalogs.js";
import { fill, h } from "../common/dom.js";
import { isZero, money, qualifiedName } from "../common/format.js";
import { label, t } from "../common/language.js";
import { warningsCard } from "../common/messages.js";
import { pager } from "../common/pager.js";
import { pagedTable } from "../common/table.js";
import { comparisonCard } from "./comparison.js";
import { itemCard } from "./item.js";

const ITEMS_ON_A_PAGE = 10;
const place = { page: 0 }; // kept while the manifest is edited

export function quoteCards(quote) {
  const items = h("div.results");
  const cards = (shown) => shown.map((item) => itemCard(item, quote.currency, item === quote.items[0]));
  const pages = pager(ITEMS_ON_A_PAGE, (shown) => fill(items, cards(shown)), place);
  pages.show(quote.items);
  return [
    totalsCard(quote),
    warningsCard([...quote.warnings, ...(quote.baseline?.warnings ?? [])]),
    quote.baseline && comparisonCard(quote.baseline, quote.currency),
    pages.element,
    items,
    quote.namespaces.length > 1 && namespacesCard(quote),
    quote.skipped.length > 0 && skippedCard(quote.skipped),
  ];
}

function totalsCard(quote) {
  const { catalog, currency, exactTotal, total, tax, lowTotal, highTotal } = quote;
  const figure = (id, title, amount, ...notes) =>
    h(
      "div",
      h("dt", title),
      h(
        "dd",
        h("span.figure", { id }, money(amount)),
        " ",
        currency,
        notes.map((note) => note && h("small", note)),
      ),
    );
  return h(
    "section.card.totals",
    h(
      "dl",
      figure("monthly-total", t("cost.monthly"), quote.monthlyTotal, t("cost.monthHours")),
      figure(
        "hourly-total",
        t("cost.hourly"),
        total,
        exactTotal !== total && t("cost.exactly", { amount: money(exactTotal) }),
        !isZero(tax) && t("cost.tax", { amount: money(tax) }),
        lowTotal && t("cost.range", { low: money(lowTotal), high: money(highTotal) }),
      ),
    ),
    h(
      "p",
      h("a", { href: "#catalog" }, `${catalog.name} v${catalog.version}`),
      describeCatalog(quote.catalogDescription),
    ),
  );
}

function namespacesCard({ namespaces, currency }) {
  const columns = [
    { title: t("namespace"), cell: ({ namespace }) => namespace },
    { title: `${t("cost.hourly")} (${currency})`, cell: ({ amount }) => money(amount), numeric: true },
    { title: `${t("cost.monthly")} (${currency})`, cell: (row) => money(row.monthlyAmount), numeric: true },
  ];
  return h("details.card", h("summary", t("cost.byNamespace")), pagedTable(columns, namespaces));
}

function skippedCard(skipped) {
  const columns = [
    { title: t("cost.object"), cell: (object) => `${object.kind} ${qualifiedName(object)}` },
    {
      title: t("reason"),
      cell: ({ code, reason }) => h("span", { title: reason }, label("skipped", code, reason)),
    },
  ];
  return h(
    "details.card",
    h("summary", t("cost.skipped", { count: skipped.length })),
    pagedTable(columns, skipped),
  );
}
