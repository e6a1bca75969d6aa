// The headline figures of a plan.

import { h } from "../common/dom.js";
import { money } from "../common/format.js";
import { label, number, t } from "../common/language.js";
import { badge } from "../common/messages.js";

const MOST_NAMED = 8;
const TONES = { moves: "good", returns: "warn", pending: "bad" };

export const outcomeBadge = (outcome, count) =>
  badge([label("outcome", outcome), count && ` ${number(count)}`], TONES[outcome]);

export function someNames(names) {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` ${t("more", { count: rest })}` : "");
}

export function summaryCard(summary) {
  const { monthlySaving: saving, nodesFreed, downtime } = summary;
  const outcomes = Object.entries(summary.outcomes).sort(([, a], [, b]) => b - a);
  return h(
    "section.card.summary",
    h(
      "dl",
      figure("evictions", number(summary.evictions), t("summary.ofPods", { count: summary.pods })),
      figure("waves", number(summary.waves), t(summary.safe ? "summary.safe" : "summary.plain")),
      figure("blocked", number(summary.blocked), t("summary.staying")),
      figure("freed", number(nodesFreed.length), t("summary.ofNodes", { count: summary.nodes })),
      saving &&
        figure("saving", money(saving.amount), [saving.currency, " ", label("saving", saving.source)]),
    ),
    outcomes.length > 0 &&
      h(
        "div.row",
        h("small", t("plan.forecast")),
        outcomes.map(([outcome, count]) => outcomeBadge(outcome, count)),
        downtime > 0 && badge(`${t("plan.downtime")} ${number(downtime)}`, "warn"),
      ),
    nodesFreed.length > 0 && h("small", t("summary.freedNames", { names: someNames(nodesFreed) })),
  );
}

function figure(name, value, note) {
  return h(
    "div",
    h("dt", t(`summary.${name}`)),
    h("dd", h("span.figure", { id: `summary-${name}` }, value), h("small", note)),
  );
}
