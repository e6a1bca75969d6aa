// The headline figures of a plan.

import { h } from "../common/dom.js";
import { money } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { badge } from "../common/messages.js";
import { actionBar } from "./actions.js";

const MOST_NAMED = 8;
const TONES = { moves: "good", returns: "warn", pending: "bad" };

export const outcomeBadge = (outcome, count) =>
  badge([label("outcome", outcome), count && ` ${number(count)}`], TONES[outcome]);

/** The first few names, and a button that shows the rest. */
export function nameList(names) {
  const rest = names.slice(MOST_NAMED);
  const more = h(
    "button.link.more",
    { onclick: () => more.replaceWith(rest.join(", ")) },
    t("more", { count: rest.length }),
  );
  return [names.slice(0, MOST_NAMED).join(", "), rest.length > 0 && [", ", more]];
}

export function figure(name, value, note, tone) {
  return h(
    "div",
    h("dt", t(`summary.${name}`)),
    h("dd", h("span.figure", { "data-figure": name, "data-tone": tone }, value), h("small", note)),
  );
}

/** An amount for nodes, which says whose prices it rests on. */
export function amountFigure(name, priced, tone) {
  const note = [priced.currency, " ", label("saving", isPlaceholder(priced) ? "placeholder" : priced.source)];
  return figure(name, money(priced.amount), note, isPlaceholder(priced) ? "warn" : tone);
}

function isPlaceholder({ catalogDescription }) {
  return /placeholder/i.test(catalogDescription ?? "");
}

/** The figures that each view chooses from. */
export function figuresOf({ summary }) {
  const { monthlySaving: saving, nodesFreed } = summary;
  return {
    evictions: figure("evictions", number(summary.evictions), t("summary.ofPods", { count: summary.pods })),
    waves: figure("waves", number(summary.waves), t(summary.safe ? "summary.safe" : "summary.plain")),
    blocked: figure("blocked", number(summary.blocked), t("summary.staying")),
    freed: figure("freed", number(nodesFreed.length), t("summary.ofNodes", { count: summary.nodes })),
    saving: saving && amountFigure("saving", saving, "good"),
  };
}

export function summaryCard(name, plan, figures, ...notes) {
  const { nodesFreed, downtime, monthlySaving, addedMonthlyCost } = plan.summary;
  const priced = addedMonthlyCost ?? monthlySaving;
  const outcomes = Object.entries(plan.summary.outcomes).sort(([, a], [, b]) => b - a);
  return h(
    "section.card.summary",
    h("dl", figures),
    priced &&
      priced.source !== "nodePrices" &&
      h("p.notice", t(isPlaceholder(priced) ? "prices.placeholder" : "prices.estimate")),
    notes,
    outcomes.length > 0 &&
      h(
        "div.row",
        h("small", t("plan.forecast")),
        outcomes.map(([outcome, count]) => outcomeBadge(outcome, count)),
        downtime > 0 && badge(`${t("plan.downtime")} ${number(downtime)}`, "warn"),
      ),
    nodesFreed.length > 0 && h("small", t("summary.freedNames"), nameList(nodesFreed)),
    actionBar(name, plan),
  );
}
