// The lists of evictions, by wave, of blocked pods, and of Pending pods.

import { badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { qualifiedName } from "../common/format.js";
import { label, t } from "../common/language.js";
import { sentence } from "../common/messages.js";
import { blockerCell } from "./blockers.js";
import { cordonFields } from "./cordons.js";
import { codeFacet, fieldsNamed, nameFacet } from "./list.js";
import { nameList, outcomeBadge } from "./summary.js";

const EVICTION_FIELDS = {
  ...fieldsNamed("wave namespace name node profile strategy reason"),
  outcome: ({ forecast }) => forecast?.outcome,
  forecastNode: ({ forecast }) => forecast?.node,
  forecastReason: ({ forecast }) => forecast?.reason,
  preempts: ({ forecast }) => forecast?.preempts?.join(" "),
  ...fieldsNamed("downtime surge uid"),
};

/** Without `explain`, a pod's name is plain text. */
export function evictionTab({ evictions, summary }, explain) {
  const ofNode = cordonFields(summary, ({ node }) => node);
  return {
    name: "evictions",
    rows: evictions,
    whenEmpty: t("plan.noEvictions"),
    fields: { ...EVICTION_FIELDS, ...ofNode },
    unsearched: ["downtime", "surge", "uid", ...Object.keys(ofNode)],
    columns: [
      podColumn(explain),
      { title: t("reason"), cell: (row) => [label("strategy", row.strategy), sentence(row.reason, "small")] },
      { title: t("plan.forecast"), cell: forecastCell },
    ],
    facets: [
      nameFacet("namespace"),
      nameFacet("node"),
      { ...codeFacet("wave", ({ wave }) => String(wave)), text: (wave) => t("plan.wave", { wave }) },
      codeFacet("outcome", ({ forecast }) => forecast?.outcome ?? "unknown"),
      codeFacet("strategy"),
    ],
    headings: (matches) => waveHeadings(matches, summary.cordon),
  };
}

/** These pods come and go with their node, so that they stay holds nothing up. */
export const isHarmless = ({ code }) => ["daemonset", "static", "terminating"].includes(code);

export function blockedTabs({ blocked }, explain) {
  const tab = (name, rows) => ({
    name,
    rows,
    fields: fieldsNamed("namespace name node profile strategy wantedBecause code reason"),
    columns: [
      podColumn(explain),
      {
        title: t("plan.wanted"),
        cell: (row) => [label("strategy", row.strategy), sentence(row.wantedBecause, "small")],
      },
      { title: t("plan.stays"), cell: blockerCell },
    ],
    facets: [nameFacet("namespace"), nameFacet("node"), codeFacet("code"), codeFacet("strategy")],
  });
  const { blocked: real = [], harmless = [] } = Object.groupBy(blocked, (row) =>
    isHarmless(row) ? "harmless" : "blocked",
  );
  return [tab("blocked", real), tab("harmless", harmless)];
}

/** First the pods that the plan strands, then those that waited before it. */
export function pendingTab({ evictions, placements = [] }) {
  const stranded = evictions
    .filter(({ forecast }) => forecast?.outcome === "pending")
    .map(({ namespace, name, node, forecast }) => ({ namespace, name, from: node, reason: forecast.reason }));
  const since = { ...codeFacet("since"), value: ({ from }) => (from ? "plan" : "before") };
  return {
    name: "pending",
    rows: [...stranded, ...placements.filter(({ added }) => !added)],
    fields: { ...fieldsNamed("namespace name from node reason"), since: since.value },
    columns: [
      ...placementColumns(),
      { title: t("pending.since"), cell: (row) => since.text(since.value(row)) },
    ],
    facets: [nameFacet("namespace"), nameFacet("node", ({ from, node }) => from ?? node), since],
  };
}

export const placementColumns = () => [
  { title: "Pod", cell: (pod) => h("b", qualifiedName(pod)) },
  {
    title: t("plan.forecast"),
    cell: ({ node, reason, preempts }) => [
      node ? `→ ${node}` : outcomeBadge("pending"),
      !node && sentence(reason, "small"),
      preemptionNote(preempts),
    ],
  },
];

function podColumn(explain) {
  const cell = (pod) => {
    const name = qualifiedName(pod);
    const title = explain
      ? h("button.link", { title: t("explain.run"), onclick: () => explain(name) }, name)
      : h("b", name);
    return [title, h("small", pod.node)];
  };
  return { title: "Pod", cell };
}

function waveHeadings(evictions, cordons) {
  const waves = Map.groupBy(evictions, ({ wave }) => wave);
  const cordonsBefore = Map.groupBy(cordons, ({ beforeWave }) => beforeWave);
  return ({ wave }, previous) => {
    const nodes = cordonsBefore.get(wave)?.map(({ node }) => node);
    return (
      wave !== previous?.wave && [
        t("plan.wave", { wave: String(wave) }),
        " ",
        h("span", t("plan.waveSize", { count: waves.get(wave).length })),
        " ",
        nodes && h("span", { "data-tone": "warn" }, t("plan.cordon"), nameList(nodes)),
      ]
    );
  };
}

function preemptionNote(victims) {
  return victims?.length && h("small", { "data-tone": "bad" }, t("plan.preempts"), nameList(victims));
}

function forecastCell({ forecast, downtime, surge }) {
  return [
    h(
      "div.row",
      forecast && outcomeBadge(forecast.outcome),
      forecast?.node && `→ ${forecast.node}`,
      surge && badge(t("plan.surge"), "cool"),
      downtime && badge(t("plan.downtime"), "warn"),
    ),
    forecast?.tiedNodes && h("small", t("plan.tied", { count: forecast.tiedNodes })),
    preemptionNote(forecast?.preempts),
    forecast?.reason && sentence(forecast.reason, "small"),
  ];
}
