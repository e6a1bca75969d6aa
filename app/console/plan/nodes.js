// Node utilization before and after, against the thresholds: a row for each node, and curves for many.

import { h } from "../common/dom.js";
import { label, number, t } from "../common/language.js";
import { badge, sentence } from "../common/messages.js";
import { curve } from "./curve.js";
import { filteredList } from "./list.js";

const RESOURCES = ["cpu", "memory", "pods"];
const NODES_ON_A_PAGE = 10;
const TONES = { underused: "cool", balanced: "good", overused: "warn" };

const FIELDS = Object.fromEntries([
  ...["name", "class", "reason"].map((name) => [name, (node) => node[name]]),
  ...RESOURCES.flatMap((resource) => [
    [`${resource}Before`, (node) => node.before[resource]],
    [`${resource}After`, (node) => node.after[resource]],
  ]),
]);

export function nodesCard({ nodes, summary }) {
  const isMany = nodes.length > NODES_ON_A_PAGE;
  const limitsOf = (resource) => ({
    low: summary.thresholds.underused?.[resource],
    high: summary.thresholds.overused?.[resource],
  });
  const list = filteredList({
    name: "nodes",
    rows: isMany ? nodes.toSorted((a, b) => change(b) - change(a)) : nodes,
    pageSize: NODES_ON_A_PAGE,
    fields: FIELDS,
    columns: [
      { title: t("nodes.node"), cell: nameCell },
      ...RESOURCES.map((resource) => ({
        title: columnTitle(resource, limitsOf(resource)),
        cell: (node) => meter(node.before[resource], node.after[resource], limitsOf(resource)),
      })),
    ],
    facets: [
      { all: t("list.allClasses"), value: (node) => node.class, text: (name) => label("class", name) },
    ],
  });
  const zones = ["underused", "overused"].filter(
    (zone) => Object.keys(summary.thresholds[zone] ?? {}).length,
  );
  const legend = h(
    "p.legend",
    ["before", "after"].map((side) => h(`span.key.${side}`, t(side))),
    zones.map((zone) => h(`span.key.${zone}`, label("class", zone))),
  );
  return h(
    isMany ? "section.card.nodes" : "section.card.nodes.few",
    h("header.heading", h("div", h("h2", t("nodes.title")), h("small", t("nodes.lead"))), legend),
    isMany &&
      h(
        "div.curves",
        RESOURCES.map((resource) => curve(nodes, resource, limitsOf(resource))),
      ),
    isMany ? h("details", h("summary", t("nodes.each")), h("div.stack", list)) : list,
  );
}

function change({ before, after }) {
  return Math.max(...RESOURCES.map((resource) => Math.abs(after[resource] - before[resource])));
}

function columnTitle(resource, { low, high }) {
  const figures = [low, high].filter((each) => each !== undefined).map((each) => `${number(each)}%`);
  return [t(`resource.${resource}`), figures.join(" / ")].filter(Boolean).join(" · ");
}

function nameCell(node) {
  const heading = h("div.row", h("b", node.name), badge(label("class", node.class), TONES[node.class]));
  return [heading, sentence(node.reason, "small")];
}

function meter(before, after, { low = 0, high = 100 }) {
  const text = before === after ? `${number(after)}%` : [`${number(before)} → `, h("b", `${number(after)}%`)];
  const bars = [h("i.before", { "--percent": before }), h("i.after", { "--percent": after })];
  return [h("div.meter", { "--low": low, "--high": high }, bars), h("small.numeric", text)];
}
