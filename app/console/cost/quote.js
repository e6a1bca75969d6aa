// A quote as cards: totals, warnings, the comparison, each workload, and what is not billed.

import { describeCatalog } from "../catalog/catalogs.js";
import { titled } from "../common/cards.js";
import { fill, h, openDetail } from "../common/dom.js";
import { downloadFile } from "../common/files.js";
import { isZero, money, qualifiedName } from "../common/format.js";
import { label, t } from "../common/language.js";
import { problemCard, sentence, shortList, warningsCard } from "../common/messages.js";
import { moneyColumn, pagedTable, pager } from "../common/table.js";
import { comparisonCard } from "./comparison.js";
import { itemCard } from "./item.js";

const ITEMS_ON_A_PAGE = 10;
const MOST_SHOWN_CHARACTERS = 200_000;
const place = { page: 0 }; // kept while the manifest is edited

export function quoteCards(quote) {
  const { currency, parts, baseline, unpriced } = quote;
  const terms = { currency, isTaxed: parts.some(({ taxRate }) => taxRate && !isZero(taxRate)) };
  const baselineWarnings = baseline?.warnings.map((each) => ({ ...each, about: t("baseline.name") })) ?? [];
  // The totals already name the objects that are left out.
  const warnings = quote.warnings.filter(({ code }) => code !== "containers_not_priced" || !unpriced.length);
  const skipped = quote.skipped.filter(({ code }) => code !== "unpriced");
  const items = h("div.results");
  const cards = (shown) => shown.map((item) => itemCard(item, terms, item === quote.items[0]));
  const pages = pager(ITEMS_ON_A_PAGE, (shown) => fill(items, cards(shown)), place);
  pages.show(quote.items);
  return [
    totalsCard(quote, terms),
    warningsCard([...warnings, ...baselineWarnings]),
    baseline && comparisonCard(quote, terms),
    pages.element,
    items,
    quote.namespaces.length > 1 && namespacesCard(quote),
    skipped.length > 0 && skippedCard(skipped),
  ];
}

export function normalizedCard(normalize) {
  async function onclick() {
    const holder = h("div.stack", h("progress"));
    openDetail(t("normalized.title"), holder);
    const { value, problem } = await normalize();
    fill(holder, problem ? problemCard(problem) : normalized(value));
  }
  return h(
    "section.card",
    h(
      "div.heading",
      titled(t("normalized.title"), t("normalized.help")),
      h("button", { onclick }, t("normalized.show")),
    ),
  );
}

function normalized({ manifest, warnings }) {
  const save = () => downloadFile("normalized.yaml", manifest);
  return [
    warningsCard(warnings),
    h("div", h("button.primary", { onclick: save }, t("normalized.download"))),
    h("pre.manifest", { tabindex: 0 }, manifest.slice(0, MOST_SHOWN_CHARACTERS)),
    manifest.length > MOST_SHOWN_CHARACTERS && h("small", t("normalized.cut")),
  ];
}

function totalsCard(quote, { isTaxed }) {
  const { catalog, currency, exactTotal, total, tax, lowTotal, highTotal, unpriced } = quote;
  const figure = (id, title, amount, ...notes) =>
    h(
      "div",
      h("dt", title),
      h(
        "dd",
        unpriced.length > 0 && h("b.at-least", t("cost.atLeast")),
        h("span.figure", { id }, money(amount)),
        " ",
        currency,
        notes.map((note) => note && h("small", note)),
      ),
    );
  return h(
    unpriced.length ? "section.card.totals.incomplete" : "section.card.totals",
    h(
      "dl",
      figure(
        "monthly-total",
        t("cost.monthly"),
        quote.monthlyTotal,
        t(isTaxed ? "cost.monthHoursWithTax" : "cost.monthHours"),
      ),
      figure(
        "hourly-total",
        t("cost.hourly"),
        total,
        exactTotal !== total && t("cost.exactly", { amount: money(exactTotal) }),
        !isZero(tax) && t("cost.tax", { amount: money(tax) }),
        lowTotal && t("cost.range", { low: money(lowTotal), high: money(highTotal) }),
      ),
    ),
    unpriced.length > 0 && leftOut(unpriced),
    h(
      "p",
      h("a", { href: "#catalog" }, `${catalog.name} v${catalog.version}`),
      describeCatalog(quote.catalogDescription),
    ),
  );
}

function leftOut(unpriced) {
  return h(
    "div.notice.stack",
    h("b", t("cost.incomplete", { count: unpriced.length })),
    shortList(unpriced, (object) =>
      h(
        "li",
        h("strong", `${object.kind} ${qualifiedName(object)}`),
        " · ",
        label("unpriced", object.code),
        sentence(object.reason, "small"),
      ),
    ),
  );
}

function namespacesCard({ namespaces, currency }) {
  const columns = [
    { title: t("namespace"), cell: ({ namespace }) => namespace },
    moneyColumn(`${t("cost.hourly")} (${currency})`, "amount"),
    moneyColumn(`${t("cost.monthly")} (${currency})`, "monthlyAmount"),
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
