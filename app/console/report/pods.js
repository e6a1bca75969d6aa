// The lists of evictions, by wave, of blocked pods, and of Pending pods.

import { h } from "../common/dom.js";
import { qualifiedName } from "../common/format.js";
import { label, t } from "../common/language.js";
import { badge, sentence } from "../common/messages.js";
import { cordonFields } from "./cordons.js";
import { codeFacet, fieldsNamed, nameFacet } from "./list.js";
import { nameList, outcomeBadge } from "./summary.js";

const EVICTION_FIELDS = {
  ...fieldsNamed("wave", "namespace", "name", "node", "profile", "strategy", "reason"),
  outcome: ({ forecast }) => forecast?.outcome,
  forecastNode: ({ forecast }) => forecast?.node,
  forecastReason: ({ forecast }) => forecast?.reason,
  preempts: ({ forecast }) => forecast?.preempts?.join(" "),
  ...fieldsNamed("downtime", "uid"),
};

/** Without `explain`, a pod's name is plain text. */
export function evictionTab({ evictions, summary }, explain) {
  const ofNode = cordonFields(summary, ({ node }) => node);
  return {
    name: "evictions",
    rows: evictions,
    whenEmpty: t("plan.noEvictions"),
    fields: { ...EVICTION_FIELDS, ...ofNode },
    unsearched: ["downtime", "uid", ...Object.keys(ofNode)],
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

export function blockedTab({ blocked }, explain) {
  return {
    name: "blocked",
    rows: blocked,
    fields: fieldsNamed(
      "namespace",
      "name",
      "node",
      "profile",
      "strategy",
      "wantedBecause",
      "code",
      "reason",
    ),
    columns: [
      podColumn(explain),
      {
        title: t("plan.wanted"),
        cell: (row) => [label("strategy", row.strategy), sentence(row.wantedBecause, "small")],
      },
      {
        title: t("plan.stays"),
        cell: (row) => [badge(label("code", row.code), "warn"), sentence(row.reason, "small")],
      },
    ],
    facets: [nameFacet("namespace"), nameFacet("node"), codeFacet("code"), codeFacet("strategy")],
  };
}

export function pendingTab({ placements = [] }) {
  return {
    name: "pending",
    rows: placements.filter(({ added }) => !added),
    fields: fieldsNamed("namespace", "name", "node", "reason"),
    columns: placementColumns(),
    facets: [nameFacet("namespace")],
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
        h("span", t("plan.waveSize", { count: waves.get(wave).length })),
        nodes && h("span", { "data-tone": "warn" }, t("plan.cordon"), nameList(nodes)),
      ]
    );
  };
}

function preemptionNote(victims) {
  return victims?.length && h("small", { "data-tone": "bad" }, t("plan.preempts"), nameList(victims));
}

function forecastCell({ forecast, downtime }) {
  return [
    h(
      "div.row",
      forecast && outcomeBadge(forecast.outcome),
      forecast?.node && `→ ${forecast.node}`,
      downtime && badge(t("plan.downtime"), "warn"),
    ),
    forecast?.tiedNodes && h("small", t("plan.tied", { count: forecast.tiedNodes })),
    preemptionNote(forecast?.preempts),
    forecast?.reason && sentence(forecast.reason, "small"),
  ];
}
