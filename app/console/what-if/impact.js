// What a scenario comes to: a verdict, the workloads that suffer, and where waiting pods land.

import { badge, titled } from "../common/cards.js";
import { h } from "../common/dom.js";
import { qualifiedName } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { countColumn, pagedTable } from "../common/table.js";
import { placementColumns } from "../report/pods.js";
import { amountFigure, figure, pricesNotice, summaryCard } from "../report/summary.js";

const TONES = { down: "bad", pending: "bad", gone: "bad", below_budget: "warn", degraded: "cool" };
const MOST_SERIOUS_FIRST = ["bad", "warn"];

/** The findings as `{tone, text}`, the worst first. That a workload is degraded for a while is no finding. */
export function findings({ summary, evictions, workloads = [], placements = [] }, scenario) {
  const found = (summary.findings ?? []).filter((code) => code !== "degraded");
  if (!found.length) {
    const { length: count } = placements.filter((row) => isAskedFor(row, scenario));
    const verdict = count ? "placed" : evictions.length ? "moved" : "nothing";
    return [{ tone: "good", text: t(`whatIf.${verdict}`, { count }) }];
  }
  const describe = (code) => ({
    tone: TONES[code] ?? "warn",
    text: t(`finding.${code}`, { count: workloads.filter(({ impact }) => impact === code).length }),
  });
  return found
    .map(describe)
    .sort((a, b) => MOST_SERIOUS_FIRST.indexOf(a.tone) - MOST_SERIOUS_FIRST.indexOf(b.tone));
}

export function impactCards(plan, scenario) {
  const asked = (plan.placements ?? []).filter((row) => isAskedFor(row, scenario));
  const hit = (plan.workloads ?? []).filter(({ impact }) => impact !== "unaffected");
  const verdict = findings(plan, scenario).map(({ tone, text }) => h("li", { "data-tone": tone }, text));
  const card = summaryCard(
    "what-if",
    plan,
    figures(plan, scenario, asked),
    pricesNotice(plan.summary.addedMonthlyCost),
  );
  card.prepend(h("ul.plain.findings", verdict));
  return [card, hit.length > 0 && workloadsCard(hit), asked.length > 0 && placementsCard(asked)];
}

function isAskedFor(placement, { makeRoom = [] }) {
  return (
    placement.added || makeRoom.some((entry) => entry.split(/\s*,\s*/).includes(qualifiedName(placement)))
  );
}

function figures({ summary, nodes, evictions }, scenario, asked) {
  const share = (name, part, of, count) => figure(name, number(part.length), t(of, { count }));
  const byFailure = Object.groupBy(evictions, ({ strategy }) => (strategy === "Fail" ? "lost" : "evicted"));
  const { lost = [], evicted = [] } = byFailure;
  const failed = nodes.filter(({ change }) => change === "failed");
  return [
    asked.length > 0 &&
      share(
        "placed",
        asked.filter(({ node }) => node),
        "summary.ofPods",
        asked.length,
      ),
    scenario.fail && [
      share("failed", failed, "summary.ofNodes", summary.nodes),
      share("lost", lost, "summary.ofPods", summary.pods),
    ],
    (scenario.drain || scenario.evict || scenario.makeRoom) && [
      share("evictions", evicted, "summary.ofPods", summary.pods),
      figure("waves", number(summary.waves)),
    ],
    summary.addedMonthlyCost && amountFigure("addedCost", summary.addedMonthlyCost),
  ];
}

function workloadsCard(workloads) {
  const columns = [
    {
      title: t("baseline.workload"),
      cell: (row) => [
        h("div.row", h("b", qualifiedName(row)), badge(label("impact", row.impact), TONES[row.impact])),
        row.staysDown && h("small", { "data-tone": "bad" }, t("whatIf.staysDown")),
        h("small", row.kind),
      ],
    },
    countColumn(t("before"), "readyBefore"),
    countColumn(t("whatIf.atWorst"), "readyAtWorst"),
    countColumn(t("after"), "readyAfter"),
  ];
  return h(
    "section.card.workloads",
    titled(t("whatIf.workloads"), t("whatIf.workloadsHelp")),
    pagedTable(columns, workloads),
  );
}

function placementsCard(placements) {
  const unplacedFirst = placements.toSorted((a, b) => Boolean(a.node) - Boolean(b.node));
  return h(
    "section.card.placements",
    h("h2", t("whatIf.placements")),
    pagedTable(placementColumns(), unplacedFirst),
  );
}
