// Rotation: the order in which to replace a pool's nodes, and all that keeps one.

import { nodeTypes } from "../cluster/prices.js";
import { questionOptions } from "../cluster/settings.js";
import { emptyCard } from "../common/cards.js";
import { byId, fillSelect, h } from "../common/dom.js";
import { number, t } from "../common/language.js";
import { warningsCard } from "../common/messages.js";
import { figureColumn, pagedTable } from "../common/table.js";
import { blockerCell } from "../report/blockers.js";
import { addedTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { codeFacet, fieldsNamed, nameFacet } from "../report/list.js";
import { evictionTab, pendingTab } from "../report/pods.js";
import { assuranceNote, figure, figuresOf, nameList, pricesNotice, summaryCard } from "../report/summary.js";

export const name = "rotate";
export const route = "rotation-plan";
export const traits = () => ({ buys: true });

const selector = byId("rotate-options").elements.nodeSelector;
const pool = byId("rotate-pool");
const type = byId("rotate-type");

/** The pools that a label selects, those with the most nodes that take pods first. */
function poolsOf({ nodes }) {
  const open = ([, members]) => members.filter(({ takesPods }) => takesPods).length;
  const pools = [...Map.groupBy(nodes, ({ poolSelector }) => poolSelector)];
  return pools.filter(([labels]) => labels).sort((a, b) => open(b) - open(a));
}

export function reset(inventory) {
  selector.value = inventory.options.nodeSelector ?? poolsOf(inventory)[0]?.[0] ?? "";
  return [];
}

export function draw(inventory) {
  const choices = poolsOf(inventory).map(([labels, nodes]) => [
    labels,
    t("whatIf.zoneSize", { name: nodes[0].pool, count: nodes.length }),
  ]);
  fillSelect(pool, [["", t("rotate.byLabels")], ...choices]);
  onChange();
}

export function onChange() {
  pool.value = selector.value;
  if (pool.selectedIndex < 0) pool.value = "";
  fillSelect(type, [["", t("rotate.sameType")], ...nodeTypes().map((each) => [each.name, each.name])]);
}

export function ask() {
  const query = { ...questionOptions(name), script: true };
  const nodeType = nodeTypes().find((each) => each.name === type.value);
  return query.nodeSelector ? { query, beside: nodeType ? { nodeType } : {} } : null;
}

export const idle = () => emptyCard(t("rotate.choose"));

export function status({ summary }) {
  return t("rotate.status", { count: summary.nodesFreed.length, skipped: summary.nodesSkipped.length });
}

export function cards(plan, context) {
  const { summary } = plan;
  // New nodes of the same types cost the same, so there is then no amount to show or to warn about.
  const monthlySaving = context.request.beside.nodeType && summary.monthlySaving;
  const { evictions, waves, saving } = figuresOf({ summary: { ...summary, monthlySaving } });
  const [replaced, skipped] = [summary.nodesFreed.length, summary.nodesSkipped.length];
  const figures = [
    figure("replaced", number(replaced), t("summary.ofNodes", { count: replaced + skipped })),
    figure("skipped", number(skipped), null, skipped > 0 && "warn"),
    evictions,
    waves,
    saving,
  ];
  const surge = { surge: summary.leastSurge, count: summary.replacedWithLeastSurge };
  const notes = [
    surge.count > replaced && h("p.notice", t("rotate.leastSurge", surge)),
    summary.movedTwice > 0 && h("small", t("rotate.movedTwice", { count: summary.movedTwice })),
    replaced > 0 && assuranceNote(summary),
  ];
  const shownHere = ["cordon_needed", "needs_surge", "nodes_skipped"];
  return [
    summaryCard(name, plan, figures, pricesNotice(monthlySaving), notes),
    warningsCard(plan.warnings.filter(({ code }) => !shownHere.includes(code))),
    summary.waves > 0 && h("section.card.waves", h("h2", t("rotate.order")), wavesTable(plan)),
    detailsCard([skippedTab(plan), evictionTab(plan), addedTab(plan), pendingTab(plan)], context),
  ];
}

function wavesTable({ summary, evictions }) {
  const { waves, addNodes = [], removeNodes = [], cordon, nodesFreed } = summary;
  const removedAfter = new Map(removeNodes.map(({ node, afterWave }) => [node, afterWave]));
  const names = (title, byWave, nameOf) => ({
    title: t(title),
    cell: (wave) =>
      byWave.has(wave) && [h("span.phone-only", `${t(title)} `), nameList(byWave.get(wave).map(nameOf))],
  });
  const starting = (rows) => Map.groupBy(rows, ({ beforeWave }) => beforeWave);
  const evicted = Map.groupBy(evictions, ({ wave }) => wave);
  const columns = [
    { title: t("summary.waves"), cell: (wave) => h("b", t("plan.wave", { wave: String(wave) })) },
    names("rotate.add", starting(addNodes), (node) => node.name),
    names("cordons.cordon", starting(cordon), ({ node }) => node),
    figureColumn(t("summary.evictions"), (wave) => number(evicted.get(wave)?.length ?? 0)),
    names(
      "rotate.remove",
      Map.groupBy(nodesFreed, (node) => removedAfter.get(node) ?? waves),
      (node) => node,
    ),
  ];
  return pagedTable(
    columns,
    Array.from({ length: waves }, (_, index) => index + 1),
  );
}

function skippedTab({ skipped }) {
  return {
    name: "skipped",
    rows: skipped,
    fields: fieldsNamed("node pod code reason remedy"),
    columns: [
      { title: t("nodes.node"), cell: ({ node }) => h("b", node) },
      { title: t("plan.stays"), cell: blockerCell },
    ],
    facets: [nameFacet("namespace", ({ pod }) => pod?.split("/")[0]), nameFacet("node"), codeFacet("code")],
  };
}

pool.addEventListener("input", () => (selector.value = pool.value));
