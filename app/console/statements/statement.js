// A statement as cards: its total, its days, its lines, its adjustments and its account's terms.

import { badge, termList, titled } from "../common/cards.js";
import { h } from "../common/dom.js";
import { describeSize, duration, isZero, money, qualifiedName, rounded } from "../common/format.js";
import { label, t } from "../common/language.js";
import { problemCard, sentence, warningsCard } from "../common/messages.js";
import { countColumn, figureColumn, pagedTable } from "../common/table.js";
import { amountColumn, amountIn, clockOf, findPodForm, podLink, showPods } from "./pods.js";

export const statusBadge = (status) => badge(label("status", status), status === "closed" ? "good" : "warn");

/** The service knows nothing of an example, so one has no pods to open. */
export function statementCards({ statement, costs, account, problem }, isExample) {
  return [
    isExample && h("p.notice", h("b", t("statements.example")), " ", t("statements.exampleHelp")),
    totalCard(statement, isExample),
    warningsCard(statement.warnings.filter(({ code }) => code !== "unpriced_pod")), // the held pods follow
    statement.held?.length > 0 && heldCard(statement),
    costs?.rows.length > 0 && daysCard(statement, costs.rows),
    linesCard(statement, isExample),
    statement.adjustments.length > 0 && adjustmentsCard(statement, isExample),
    account && termsCard(account),
    problem && problemCard(problem),
  ];
}

function totalCard(statement, isExample) {
  const { account, month, status, currency, timeZone, subtotal, adjustmentTotal, tax, total } = statement;
  const example = isExample && badge(t("statements.example"), "cool");
  const title = h("div.row", h("h2", `${account} · ${month}`), statusBadge(status), example);
  return h(
    "section.card.statement",
    h("header.heading", h("div", title, h("small", t(`statement.${status}`)))),
    h(
      "p",
      statement.complete === false && h("b.at-least", t("cost.atLeast")),
      h("span.figure", { "data-figure": "total", "data-tone": "good" }, money(total)),
      " ",
      currency,
    ),
    termList([
      ["statement.subtotal", amountIn(statement, subtotal)],
      ["statement.ofAdjustments", !isZero(adjustmentTotal) && amountIn(statement, adjustmentTotal, true)],
      ["statement.tax", amountIn(statement, tax)],
      ["statement.timeZone", timeZone],
    ]),
  );
}

function linesCard(statement, isExample) {
  const { lines, label: key } = statement;
  const titleOf = (line) => (key ? (line.labelValue ?? t("statement.unlabelled")) : line.namespace);
  const specOf = ({ spec }) => spec && describeSize(spec);
  const open = (line) => showPods(statement, line, [titleOf(line), specOf(line)].filter(Boolean).join(" · "));
  const columns = [
    {
      title: key ?? t("namespace"),
      cell: (line) => [
        isExample
          ? h("b", titleOf(line))
          : h("button.link", { title: t("statement.showPods"), onclick: () => open(line) }, titleOf(line)),
        h("small", specOf(line)),
      ],
    },
    countColumn(t("resource.pods"), "pods"),
    figureColumn(t("statement.hours"), ({ seconds }) => duration(seconds)),
    figureColumn(t("cost.hourly"), ({ hourlyPrice }) =>
      hourlyPrice ? money(hourlyPrice) : t("statement.varies"),
    ),
    amountColumn(statement, ({ amount }) => h("b", amountIn(statement, amount))),
  ];
  return h(
    "section.card.lines",
    h("h2", t("statement.lines")),
    lines.length ? pagedTable(columns, lines) : h("p.nothing", t("statement.noLines")),
    !isExample && lines.length > 0 && h("footer.actions", findPodForm(statement)),
  );
}

/** Months that 0.1.0 closed give no cause. */
function adjustmentReason(row) {
  if (row.reason) return t("statement.voided", row);
  return row.cause ? label("cause", row.cause) : t("statement.late");
}

function adjustmentsCard(statement, isExample) {
  const { adjustments, adjustmentCount } = statement;
  const columns = [
    {
      title: "Pod",
      cell: (row) => [
        isExample ? h("b", qualifiedName(row)) : podLink(statement, row),
        h("small", adjustmentReason(row)),
      ],
    },
    figureColumn(t("statement.corrects"), ({ month }) => month),
    amountColumn(statement, ({ amount }) => h("b", amountIn(statement, amount, true))),
  ];
  return h(
    "section.card.adjustments",
    titled(t("statement.adjustments"), t("statement.adjustmentsHelp")),
    pagedTable(columns, adjustments),
    adjustmentCount > adjustments.length &&
      h("small", t("statement.moreAdjustments", { count: adjustmentCount - adjustments.length })),
  );
}

function heldCard(statement) {
  const columns = [
    { title: "Pod", cell: (pod) => podLink(statement, pod) },
    { title: t("reason"), cell: ({ reason }) => sentence(reason) },
  ];
  return h("section.card.held", titled(t("held.title"), t("held.help")), pagedTable(columns, statement.held));
}

/** A bar's height is the only use of an amount as a number. */
function daysCard(statement, rows) {
  const { month, currency, timeZone, total } = statement;
  const clock = clockOf(timeZone);
  const byDay = new Map(rows.map(({ start, amount }) => [clock(start).slice(0, 10), amount]));
  const [year, monthNumber] = month.split("-");
  const length = new Date(Date.UTC(year, monthNumber, 0)).getUTCDate();
  const days = Array.from({ length }, (_, index) => `${month}-${String(index + 1).padStart(2, "0")}`);
  const [day, highest] = [...byDay].reduce((most, each) => (Number(each[1]) > Number(most[1]) ? each : most));
  const inWords = (amount) => `${money(rounded(amount, total))} ${currency}`;
  const bar = (each, index) => {
    const amount = byDay.get(each) ?? "0";
    return h(
      "div",
      { title: `${each} · ${inWords(amount)}` },
      h("i", { "--share": amount / highest || 0 }),
      h("small", index % 7 === 0 && String(index + 1)),
    );
  };
  const peak = t("days.highest", { day, amount: inWords(highest) });
  const columns = [
    { title: t("days.day"), cell: ([each]) => each },
    amountColumn(statement, ([, amount]) => amountIn(statement, amount)),
  ];
  return h(
    "section.card.days",
    h("header.heading", titled(t("days.title"), t("days.help")), h("small", peak)),
    h("div.chart", { role: "img", "aria-label": peak }, days.map(bar)),
    h("details", h("summary", t("days.each")), pagedTable(columns, [...byDay])),
  );
}

function termsCard({ terms, timeZone }) {
  const clock = clockOf(timeZone);
  const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 10 });
  const describe = ({ catalog, plan, discount }) => {
    const parts = [
      catalog && t("terms.catalog", { catalog }),
      plan && t("terms.plan", { plan }),
      discount && !isZero(discount) && t("terms.discount", { discount: percent.format(discount) }),
    ];
    return parts.filter(Boolean).join(" · ") || t("terms.none");
  };
  const columns = [
    {
      title: t("terms.from", { timeZone }),
      cell: ({ effectiveAt, status }) =>
        h("div.row", clock(effectiveAt), badge(label("termsStatus", status), status === "current" && "good")),
    },
    { title: t("terms.title"), cell: describe },
    {
      title: t("terms.changed"),
      cell: ({ changedBy, changedAt }) => [changedBy, h("small", clock(changedAt))],
    },
  ];
  return h(
    "section.card.account-terms",
    h("h2", t("terms.title")),
    terms.length ? pagedTable(columns, terms.toReversed()) : h("p", t("terms.none")),
  );
}
