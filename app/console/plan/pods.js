// The lists of evictions, by wave, and of blocked pods.

import { h } from "../common/dom.js";
import { qualifiedName } from "../common/format.js";
import { label, t } from "../common/language.js";
import { badge, sentence } from "../common/messages.js";
import { filteredList } from "./list.js";
import { outcomeBadge, someNames } from "./summary.js";

const fieldsNamed = (...names) => Object.fromEntries(names.map((name) => [name, (row) => row[name]]));

const EVICTION_FIELDS = {
  ...fieldsNamed("wave", "namespace", "name", "node", "profile", "strategy", "reason"),
  outcome: ({ forecast }) => forecast?.outcome,
  forecastNode: ({ forecast }) => forecast?.node,
  forecastReason: ({ forecast }) => forecast?.reason,
  ...fieldsNamed("downtime", "uid"),
};
const BLOCKED_FIELDS = fieldsNamed(
  "namespace",
  "name",
  "node",
  "profile",
  "strategy",
  "wantedBecause",
  "code",
  "reason",
);

export function evictionList({ evictions, summary }, explain) {
  if (!evictions.length) return h("p.nothing", t("plan.noEvictions"));
  const waves = Map.groupBy(evictions, ({ wave }) => wave);
  const cordons = Map.groupBy(summary.cordon, ({ beforeWave }) => beforeWave);
  return filteredList({
    name: "evictions",
    rows: evictions,
    fields: EVICTION_FIELDS,
    unsearched: ["downtime", "uid"],
    columns: [
      podColumn(explain),
      { title: t("reason"), cell: (row) => [label("strategy", row.strategy), sentence(row.reason, "small")] },
      { title: t("plan.forecast"), cell: forecastCell },
    ],
    facets: [
      {
        all: t("list.allWaves"),
        value: ({ wave }) => String(wave),
        text: (wave) => t("plan.wave", { wave }),
      },
      codeFacet("list.allOutcomes", "outcome", ({ forecast }) => forecast?.outcome ?? "unknown"),
      codeFacet("list.allStrategies", "strategy", ({ strategy }) => strategy),
    ],
    heading: ({ wave }, previous) =>
      wave !== previous?.wave && waveHeading(wave, waves.get(wave), cordons.get(wave)),
  });
}

export function blockedList({ blocked }, explain) {
  if (!blocked.length) return h("p.nothing", t("plan.noBlocked"));
  return filteredList({
    name: "blocked",
    rows: blocked,
    fields: BLOCKED_FIELDS,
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
    facets: [
      codeFacet("list.allCodes", "code", ({ code }) => code),
      codeFacet("list.allStrategies", "strategy", ({ strategy }) => strategy),
    ],
  });
}

function codeFacet(allKey, group, value) {
  return { all: t(allKey), value, text: (code) => label(group, code) };
}

function podColumn(explain) {
  const cell = (pod) => [
    h(
      "button.link",
      { title: t("explain.run"), onclick: () => explain(qualifiedName(pod)) },
      qualifiedName(pod),
    ),
    h("small", pod.node),
  ];
  return { title: "Pod", cell };
}

function waveHeading(wave, evictions, cordons) {
  return [
    t("plan.wave", { wave: String(wave) }),
    h("span", t("plan.waveSize", { count: evictions.length })),
    cordons && badge(t("plan.cordon", { nodes: someNames(cordons.map(({ node }) => node)) }), "warn"),
  ];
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
    forecast?.reason && sentence(forecast.reason, "small"),
  ];
}
