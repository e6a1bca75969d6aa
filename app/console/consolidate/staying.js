// Why each node stays, what would save more, and what fewer evictions would still save.

import { describeOption } from "../cluster/settings.js";
import { actionButton, badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { isZero } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { countColumn, figureColumn, moneyColumn, table } from "../common/table.js";
import { blockerCell, remedyOf } from "../report/blockers.js";
import { codeFacet, fieldsNamed, nameFacet } from "../report/list.js";
import { downtimeBadge, shareBar } from "../report/summary.js";

const CAUSE_FIELDS = fieldsNamed("code reason pod remedy worthUpTo", (node) => node.staysBecause);

const isPinned = ({ staysBecause }) => staysBecause.code !== "no_room";

export function stayingTab({ nodes }) {
  return {
    name: "staying",
    rows: nodes.filter(({ staysBecause }) => staysBecause).sort((a, b) => isPinned(b) - isPinned(a)),
    pageSize: 10,
    fields: { ...fieldsNamed("name instanceType monthlyCost"), ...CAUSE_FIELDS },
    columns: [
      { title: t("nodes.node"), cell: (node) => [h("b", node.name), h("small", node.instanceType)] },
      { title: t("plan.stays"), cell: ({ staysBecause }) => blockerCell(staysBecause) },
      moneyColumn(t("staying.cost"), "monthlyCost"),
    ],
    facets: [
      nameFacet("namespace", ({ staysBecause }) => staysBecause.pod?.split("/")[0]),
      nameFacet("node", ({ name }) => name),
      codeFacet("code", CAUSE_FIELDS.code),
    ],
  };
}

/** Each step is a plan with its own options and those of the steps above it, on top of the `start`. */
export function stepsTable(steps, { follow }, start = {}) {
  const upTo = (step) =>
    Object.assign({ ...start }, ...steps.slice(0, steps.indexOf(step) + 1).map((each) => each.options));
  const describe = ({ options, downtime }) => [
    Object.entries(options).map((pair) => h("div", describeOption(...pair))),
    !Object.keys(options).length && t("steps.asItIs"),
    downtimeBadge(downtime),
  ];
  const columns = [
    { title: t("steps.change"), cell: describe },
    moneyColumn(t("summary.saving"), "monthlySaving"),
    countColumn(t("summary.freed"), "nodesFreed"),
    countColumn(t("summary.evictions"), "evictions"),
    planColumn(upTo, follow),
  ];
  return [
    steps.length > 1 && h("small", t("steps.cumulative")),
    table(columns, steps, "table.stacked.steps"),
  ];
}

function planColumn(optionsFor, follow) {
  const open = (row) => follow({ route: "/consolidation-plan", options: optionsFor(row) });
  return figureColumn("", (row) => actionButton(t("steps.open"), () => open(row)));
}

export function obstaclesCard({ obstacles, remedies = [] }, context) {
  const lifted = new Set(remedies.flatMap(({ codes }) => codes));
  const others = obstacles.filter(
    ({ code, worthUpTo }) => !lifted.has(code) && !(worthUpTo && isZero(worthUpTo)),
  );
  const columns = [
    {
      title: t("staying.obstacle"),
      cell: (row) => [badge(label("code", row.code), "warn"), h("small", remedyOf(row))],
    },
    figureColumn(t("staying.nodes"), ({ nodes }) => (nodes ? number(nodes) : "–")),
    moneyColumn(t("staying.worth"), "worthUpTo"),
  ];
  return (
    others.length + remedies.length > 0 &&
    h(
      "section.card.obstacles",
      h("h2", t("staying.more")),
      remedies.length > 0 && stepsTable(remedies, context),
      others.length > 0 && table(columns, others),
    )
  );
}

export function tradeOffsCard({ tradeOffs = [] }, { follow }) {
  const share = ({ shareOfSaving }) => [shareBar(shareOfSaving), h("small", `${number(shareOfSaving)}%`)];
  const columns = [
    countColumn(t("summary.evictions"), "evictions"),
    { title: t("trade.share"), cell: share },
    moneyColumn(t("summary.saving"), "monthlySaving"),
    countColumn(t("summary.freed"), "nodesFreed"),
    tradeOffs.some(({ nodesAdded }) => nodesAdded) && countColumn(t("summary.added"), "nodesAdded"),
    planColumn(({ maxEvictions }) => ({ maxEvictions }), follow),
  ];
  return (
    tradeOffs.length > 0 && h("section.card.trade-offs", h("h2", t("trade.title")), table(columns, tradeOffs))
  );
}
