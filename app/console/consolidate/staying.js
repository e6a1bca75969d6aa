// Why each node stays, and what it would be worth to remove each kind of obstacle.

import { h } from "../common/dom.js";
import { isZero, money } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { badge, sentence } from "../common/messages.js";
import { table } from "../common/table.js";
import { codeFacet, fieldsNamed, nameFacet } from "../report/list.js";

const CAUSE_FIELDS = Object.fromEntries(
  ["code", "reason", "pod", "remedy", "worthUpTo"].map((name) => [name, (node) => node.staysBecause[name]]),
);

const isPinned = ({ staysBecause }) => staysBecause.code !== "no_room";

export function stayingTab({ nodes }) {
  return {
    name: "staying",
    rows: nodes.filter(({ staysBecause }) => staysBecause).sort((a, b) => isPinned(b) - isPinned(a)),
    pageSize: 10,
    fields: { ...fieldsNamed("name", "instanceType", "monthlyCost"), ...CAUSE_FIELDS },
    columns: [
      { title: t("nodes.node"), cell: (node) => [h("b", node.name), h("small", node.instanceType)] },
      { title: t("plan.stays"), cell: ({ staysBecause }) => cause(staysBecause) },
      {
        title: t("staying.cost"),
        cell: ({ monthlyCost }) => (monthlyCost ? money(monthlyCost) : "–"),
        numeric: true,
      },
    ],
    facets: [nameFacet("node", ({ name }) => name), codeFacet("code", CAUSE_FIELDS.code)],
  };
}

export function obstaclesCard(plan) {
  const obstacles = plan.obstacles.filter(({ worthUpTo }) => !worthUpTo || !isZero(worthUpTo));
  const columns = [
    { title: t("staying.obstacle"), cell: obstacle },
    { title: t("staying.nodes"), cell: ({ nodes }) => (nodes ? number(nodes) : "–"), numeric: true },
    {
      title: t("staying.worth"),
      cell: ({ worthUpTo }) => (worthUpTo ? h("b", money(worthUpTo)) : "–"),
      numeric: true,
    },
  ];
  return (
    obstacles.length > 0 &&
    h("section.card", h("h2", t("staying.more")), table(columns, obstacles, "table.stacked"))
  );
}

function cause({ code, reason, pod }) {
  return [h("div.row", badge(label("code", code), "warn"), pod), sentence(reason, "small")];
}

function obstacle({ code, remedy }) {
  const own = label("remedy", code, "");
  return [badge(label("code", code), "warn"), own ? h("small", own) : remedy && sentence(remedy, "small")];
}
