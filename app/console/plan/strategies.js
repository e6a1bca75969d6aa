// What each strategy did, and why one did nothing.

import { h } from "../common/dom.js";
import { label, number, t } from "../common/language.js";
import { sentence } from "../common/messages.js";
import { table } from "../common/table.js";

export const strategyColumn = () => ({
  title: t("plan.strategy"),
  cell: ({ strategy, profile }) => [
    h("span", { title: strategy }, label("strategy", strategy)),
    h("small", label("profile", profile)),
  ],
});

export function strategyTab({ strategies }) {
  const columns = [
    strategyColumn(),
    { title: t("tab.evictions"), cell: ({ evicted }) => number(evicted), numeric: true },
    { title: t("tab.blocked"), cell: ({ blocked }) => number(blocked), numeric: true },
    { title: t("reason"), cell: ({ reason }) => sentence(reason) },
  ];
  return { name: "strategies", rows: strategies, content: table(columns, strategies, "table.stacked") };
}
