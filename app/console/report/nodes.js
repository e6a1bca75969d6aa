// Node utilization before and after, against the thresholds: a row for each node, and curves for many.

import { badge, titled } from "../common/cards.js";
import { h } from "../common/dom.js";
import { label, language, number, t } from "../common/language.js";
import { sentence } from "../common/messages.js";
import { cordonFields } from "./cordons.js";
import { curve } from "./curve.js";
import { codeFacet, fieldsNamed, filteredList, nameFacet } from "./list.js";

const RESOURCES = ["cpu", "memory", "pods"];
const NODES_ON_A_PAGE = 10;
const TONES = {
  underused: "cool",
  balanced: "good",
  overused: "warn",
  failed: "bad",
  drained: "warn",
  added: "cool",
};

const FIELDS = {
  ...fieldsNamed("name class reason"),
  ...Object.fromEntries(
    RESOURCES.flatMap((resource) => [
      [`${resource}Before`, (node) => node.before[resource]],
      [`${resource}After`, (node) => node.after[resource]],
    ]),
  ),
};

export function nodesCard({ nodes, summary }, { filters }) {
  const state = filters.group("nodes");
  const actions = cordonFields(summary, ({ name }) => name);
  const isMany = nodes.length > NODES_ON_A_PAGE;
  const limitsOf = (resource) => ({
    low: summary.thresholds.underused?.[resource],
    high: summary.thresholds.overused?.[resource],
  });
  const list = filteredList(
    {
      name: "nodes",
      rows: isMany ? nodes.toSorted((a, b) => change(b) - change(a)) : nodes,
      pageSize: NODES_ON_A_PAGE,
      fields: { ...FIELDS, ...actions },
      unsearched: Object.keys(actions),
      columns: [
        { title: t("nodes.node"), cell: (node) => nameCell(node, actions) },
        ...RESOURCES.map((resource) => ({
          title: columnTitle(resource, limitsOf(resource)),
          cell: (node) => [
            meter(node.before[resource], node.after[resource], limitsOf(resource)),
            measured(node, resource),
          ],
        })),
      ],
      facets: [nameFacet("node", ({ name }) => name), codeFacet("class")],
    },
    { state, names: nodes.map(({ name }) => name), onChange: () => list.refresh() },
  );
  list.refresh();
  const zones = ["underused", "overused"].filter(
    (zone) => Object.keys(summary.thresholds[zone] ?? {}).length,
  );
  const legend = h(
    "p.legend",
    ["before", "after"].map((side) => h(`span.key.${side}`, t(side))),
    zones.map((zone) => h(`span.key.${zone}`, label("class", zone))),
  );
  const heading = h("header.heading", titled(t("nodes.title"), t("nodes.lead")), legend);
  if (!isMany) return h("section.card.nodes.few", heading, list.elements);
  const curves = RESOURCES.map((resource) => curve(nodes, resource, limitsOf(resource)));
  const fold = { open: state.isOpen, ontoggle: ({ target }) => (state.isOpen = target.open) };
  const each = h("details", fold, h("summary", t("nodes.each")), h("div.stack", list.elements));
  return h("section.card.nodes", heading, h("div.curves", curves), each);
}

function change({ before, after }) {
  return Math.max(...RESOURCES.map((resource) => Math.abs(after[resource] - before[resource])));
}

function columnTitle(resource, { low, high }) {
  const figures = [low, high].filter((each) => each !== undefined).map((each) => `${number(each)}%`);
  return [t(`resource.${resource}`), figures.join(" / ")].filter(Boolean).join(" · ");
}

function nameCell(node, { nodeFreed, cordonBeforeWave }) {
  const heading = h(
    "div.row",
    h("b", node.name),
    node.change
      ? badge(label("nodeChange", node.change), TONES[node.change])
      : node.class && badge(label("class", node.class), TONES[node.class]),
    nodeFreed(node)
      ? badge(t("nodes.freed"), "good")
      : !node.change && cordonBeforeWave(node) && badge(t("nodes.cordoned"), "warn"),
  );
  const load = node.used?.load;
  return [
    heading,
    // The meters beside it show the same as the API's English reason.
    node.class ? language().tag === "en" && sentence(node.reason, "small") : h("small", node.reason),
    load !== undefined && h("small", t("nodes.load", { load })),
  ];
}

function measured({ used, usedAfter }, resource) {
  if (used?.[resource] === undefined) return null;
  const figures = new Set([used[resource], usedAfter?.[resource] ?? used[resource]].map(number));
  return h("small.numeric", t("nodes.used", { percent: [...figures].join(" → ") }));
}

function meter(before, after, { low = 0, high = 100 }) {
  const text = before === after ? `${number(after)}%` : [`${number(before)} → `, h("b", `${number(after)}%`)];
  const bars = [h("i.before", { "--percent": before }), h("i.after", { "--percent": after })];
  return [h("div.meter", { "--low": low, "--high": high }, bars), h("small.numeric", text)];
}
