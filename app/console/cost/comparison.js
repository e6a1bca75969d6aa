// The manifest against its baseline.

import { h } from "../common/dom.js";
import { isNegative, isZero, money, qualifiedName, signedMoney } from "../common/format.js";
import { label, t } from "../common/language.js";
import { badge } from "../common/messages.js";
import { describeSize } from "../common/quantities.js";
import { pagedTable } from "../common/table.js";

export function comparisonCard(
  { before, after, difference, workloads, complete },
  { currency, isTaxed },
  isComplete,
) {
  const changed = workloads.filter(({ change }) => change !== "unchanged");
  const columns = [
    {
      title: t(isTaxed ? "baseline.workloadBeforeTax" : "baseline.workload"),
      cell: (row) =>
        h(
          "div.row",
          qualifiedName(row),
          row.role && badge(row.role, "cool"),
          badge(label("change", row.change)),
        ),
    },
    { title: t("before"), cell: (row) => side(row.before), numeric: true },
    { title: t("after"), cell: (row) => side(row.after), numeric: true },
    { title: t("baseline.difference"), cell: (row) => signed(row.monthlyDifference), numeric: true },
  ];
  return h(
    "section.card.comparison",
    h(
      "header.heading",
      h(
        "div",
        h("h2", t("baseline.result")),
        h("small", `${money(before.monthlyTotal)} → ${money(after.monthlyTotal)}`),
      ),
      h(
        "p.price",
        signed(difference.monthlyTotal),
        h("small", t("item.aMonth", { currency })),
        isTaxed && h("small", t("cost.withTax")),
      ),
    ),
    !(complete && isComplete) && h("p.notice", t("baseline.incomplete")),
    changed.length ? pagedTable(columns, changed) : h("small", t("baseline.same")),
  );
}

function side(priced) {
  return priced
    ? [
        money(priced.monthlyAmount),
        h("small", t("baseline.pods", { count: priced.replicas, spec: describeSize(priced.spec) })),
      ]
    : "–";
}

function signed(amount) {
  return h(
    "b",
    { "data-tone": !isZero(amount) && (isNegative(amount) ? "good" : "bad") },
    signedMoney(amount),
  );
}
