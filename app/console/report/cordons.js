// The nodes that a plan frees, cordons or adds.

import { badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { figureColumn } from "../common/table.js";
import { fieldsNamed, nameFacet } from "./list.js";

/** Columns of a CSV that say what the plan does to the node that `nodeOf` reads from a row. */
export function cordonFields({ nodesFreed, cordon }, nodeOf) {
  const freed = new Set(nodesFreed);
  const cordons = new Map(cordon.map((each) => [each.node, each]));
  return {
    nodeFreed: (row) => freed.has(nodeOf(row)),
    cordonBeforeWave: (row) => cordons.get(nodeOf(row))?.beforeWave,
    uncordonAfterWave: (row) => cordons.get(nodeOf(row))?.uncordonAfterWave,
  };
}

export const namespacesOf = (pods = []) => [...new Set(pods.map(({ namespace }) => namespace))];

export function cordonTab({ summary, evictions }) {
  const names = new Set([...summary.cordon.map(({ node }) => node), ...summary.nodesFreed]);
  const leaving = Map.groupBy(evictions, ({ node }) => node);
  const fields = {
    node: (node) => node,
    evictions: (node) => leaving.get(node)?.length ?? 0,
    ...cordonFields(summary, (node) => node),
  };
  const when = (key, wave) => wave && h("div", t(key, { wave: String(wave) }));
  return {
    name: "cordons",
    rows: [...names],
    fields,
    unsearched: Object.keys(fields).slice(1),
    columns: [
      {
        title: t("nodes.node"),
        cell: (node) => h("div.row", h("b", node), fields.nodeFreed(node) && badge(t("nodes.freed"), "good")),
      },
      {
        title: t("cordons.cordon"),
        cell: (node) => [
          when("cordons.before", fields.cordonBeforeWave(node)) ?? t("cordons.none"),
          when("cordons.until", fields.uncordonAfterWave(node)),
        ],
      },
      figureColumn(t("tab.evictions"), (node) => String(fields.evictions(node))),
    ],
    facets: [
      nameFacet("namespace", (node) => namespacesOf(leaving.get(node))),
      nameFacet("node", fields.node),
    ],
  };
}

/** The nodes to buy. The real ones will have other names than the forecasts use. */
export function addedTab({ summary }) {
  return {
    name: "added",
    rows: summary.addNodes ?? [],
    fields: fieldsNamed("name like type zone beforeWave"),
    columns: [
      {
        title: t("nodes.node"),
        cell: ({ name, like }) => [h("b", name), h("small", t("added.like", { like }))],
      },
      { title: t("added.type"), cell: ({ type, zone }) => [type, h("small", zone)] },
      { title: t("added.when"), cell: ({ beforeWave }) => t("cordons.before", { wave: String(beforeWave) }) },
    ],
    facets: [nameFacet("node", ({ name, like }) => [name, like])],
  };
}
