// The manifest against its baseline.

import { badge, titled } from "../common/cards.js";
import { h } from "../common/dom.js";
import { describeSize, isNegative, isZero, money, qualifiedName, signedMoney } from "../common/format.js";
import { label, t } from "../common/language.js";
import { figureColumn, pagedTable } from "../common/table.js";
import { pricedHeading } from "./item.js";

export function comparisonCard({ baseline, complete }, { currency, isTaxed }) {
  const { before, after, difference, workloads } = baseline;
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
    figureColumn(t("before"), (row) => side(row.before)),
    figureColumn(t("after"), (row) => side(row.after)),
    figureColumn(t("baseline.difference"), (row) => signed(row.monthlyDifference)),
  ];
  const about = titled(t("baseline.result"), `${money(before.monthlyTotal)} → ${money(after.monthlyTotal)}`);
  return h(
    "section.card.comparison",
    pricedHeading(about, signed(difference.monthlyTotal), currency, isTaxed && t("cost.withTax")),
    !(complete && baseline.complete) && h("p.notice", t("baseline.incomplete")),
    changed.length ? pagedTable(columns, changed) : h("small", t("baseline.same")),
  );
}

function side(priced) {
  if (!priced) return "–";
  const pods = t("baseline.pods", { count: priced.replicas, spec: describeSize(priced.spec) });
  return [money(priced.monthlyAmount), h("small", pods)];
}

function signed(amount) {
  const tone = !isZero(amount) && (isNegative(amount) ? "good" : "bad");
  return h("b", { "data-tone": tone }, signedMoney(amount));
}
