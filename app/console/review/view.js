// The review: what is wrong with the cluster and what it costs. Each row leads to the plan behind it.

import { actionButton, badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { qualifiedName } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { technical, warningsCard } from "../common/messages.js";
import { countColumn, figureColumn, moneyColumn, table } from "../common/table.js";
import { stepsTable } from "../consolidate/staying.js";
import { blockerReason, remedyOf, worded } from "../report/blockers.js";
import { detailsCard } from "../report/details.js";
import { codeFacet, fieldsNamed, nameFacet } from "../report/list.js";
import { actionBar, amountFigure, figure, nameList, pricesNotice } from "../report/summary.js";

const TONES = { high: "bad", medium: "warn", low: "cool" };
// These findings are about where replicas run, which a descheduler's profile can mend.
const CROWDED = ["one_node", "one_zone"];
const SPREADING_PLAN = { route: "/deschedule-plan", options: { profiles: ["TopologyAndDuplicates"] } };
// Those that a review's savings assume, whatever was last typed under Consolidate.
const DEFAULT_LIMITS = { maxFill: null, survive: null, maxEvictions: null, nodeSelector: null };

export const name = "review";
export const route = "review";
export const ask = () => ({});
export const status = ({ summary }) => t("review.status", summary.findings);

export function cards(review, context) {
  const { summary, findings, accepted, savings } = review;
  const figures = [
    Object.entries(summary.findings).map(([severity, count]) =>
      figure(severity, number(count), null, count > 0 && TONES[severity]),
    ),
    summary.monthlyCost && amountFigure("cost", summary.monthlyCost),
    summary.monthlySaving && amountFigure("saving", summary.monthlySaving, "good"),
  ];
  const own = findings.filter(({ impliedBy }) => !impliedBy);
  const tabs = [
    { ...findingsTab("findings", own, context), whenEmpty: t("review.nothing") },
    outagesTab(review, context),
    poolsTab(review, context),
    findingsTab("accepted", accepted, context),
  ];
  const steps = savings.filter(({ nodesFreed }) => nodesFreed > 0);
  return [
    h(
      "section.card.summary",
      h("dl", figures),
      pricesNotice(summary.monthlyCost),
      h("small", t("review.size", summary)),
      actionBar(name, review),
    ),
    warningsCard(review.warnings),
    detailsCard(tabs, context, leftOut(review)),
    steps.length > 0 &&
      h("section.card", h("h2", t("review.savings")), stepsTable(savings, context, DEFAULT_LIMITS)),
  ];
}

const link = (key, request, { follow }) => actionButton(t(key), () => follow(request));

function findingsTab(tab, rows, context) {
  const workload = (row) => [
    h("div.row", badge(label("severity", row.severity), TONES[row.severity]), h("b", qualifiedName(row))),
    h("small", row.kind),
  ];
  const problem = ({ code, cause, parameters, message, evidence, request }) => [
    h("b", label("found", code)),
    h("div", worded("harm", cause, parameters) || technical(message)),
    evidence && (code === "pending" ? technical(evidence.reason) : blockerReason(evidence)),
    request.route !== `/${route}` && link("review.show", request, context),
    CROWDED.includes(code) && link("review.spread", SPREADING_PLAN, context),
  ];
  return {
    name: tab,
    rows,
    pageSize: 10,
    fields: {
      ...fieldsNamed("severity code kind namespace name message"),
      fix: ({ fix }) => fix.advice,
      command: ({ fix }) => fix.patch?.command,
    },
    columns: [
      { title: t("baseline.workload"), cell: workload },
      { title: t("review.finding"), cell: problem },
      { title: t("review.fix"), cell: fixCell },
    ],
    facets: [nameFacet("namespace"), codeFacet("severity"), codeFacet("found", ({ code }) => code)],
  };
}

function fixCell({ fix: { action, advice, parameters, verified, patch }, evidence }) {
  const words =
    action === "follow_remedy" ? evidence && remedyOf(evidence) : worded("fix", action, parameters);
  return [
    h("div", words || technical(advice)),
    verified !== null &&
      badge(t(verified ? "review.verified" : "review.notEnough"), verified ? "good" : "warn"),
    patch && h("details.technical", h("summary", t("review.command")), h("code.command", patch.command)),
  ];
}

function outagesTab({ outages }, context) {
  const namesOf = (key, names, tone) =>
    names.length > 0 && h("small", { "data-tone": tone }, t(key), nameList(names));
  const effect = ({ staysDown, recovers, unknown, controlPlaneLost, stranded }) => [
    controlPlaneLost && badge(label("warning", "control_plane_lost"), "bad"),
    namesOf("outage.staysDown", staysDown, "bad"),
    namesOf("outage.recovers", recovers, "warn"),
    namesOf("outage.unknown", unknown),
    stranded === null
      ? h("small", t("outage.notTried"))
      : !(staysDown.length || recovers.length || unknown.length) && h("small", t("outage.nothing")),
  ];
  const namespaces = ({ staysDown, recovers, unknown }) => [
    ...new Set([...staysDown, ...recovers, ...unknown].map((workload) => workload.split("/")[0])),
  ];
  return {
    name: "outages",
    rows: outages,
    pageSize: 10,
    fields: fieldsNamed("scope name nodes pods stranded staysDown recovers unknown"),
    columns: [
      { title: t("outage.lost"), cell: (row) => [h("b", row.name), h("small", label("term", row.scope))] },
      { title: t("outage.effect"), cell: effect },
      countColumn(t("summary.lost"), "pods"),
      countColumn(t("outage.stranded"), "stranded"),
      figureColumn("", ({ request }) => link("review.show", request, context)),
    ],
    facets: [
      nameFacet("namespace", namespaces),
      nameFacet("node", (row) => row.scope === "node" && row.name),
    ],
  };
}

function poolsTab({ pools }, context) {
  const shares = (percents) =>
    Object.entries(percents).map(([resource, percent]) =>
      h("small", `${label("term", resource)} ${number(percent)}%`),
    );
  const rotate = ({ selector }) =>
    selector &&
    link("review.rotate", { route: "/rotation-plan", options: { nodeSelector: selector } }, context);
  const columns = [
    {
      title: t("rotate.pool"),
      cell: (pool) => [h("b", pool.name), h("small", t("picture.nodes", { count: pool.nodes }))],
    },
    { title: t("item.requested"), cell: ({ requested }) => shares(requested) },
    moneyColumn(t("staying.cost"), "monthlyCost"),
    moneyColumn(t("review.idle"), "monthlyIdleCost"),
    figureColumn("", rotate),
  ];
  return { name: "pools", rows: pools, content: table(columns, pools) };
}

function leftOut({ leftOut: parts }) {
  const item = ({ code, count, message }) =>
    h("small", worded("leftOut", code, { count }) || technical(message));
  return parts.length > 0 && h("footer.actions", h("b", t("review.leftOut")), parts.map(item));
}
