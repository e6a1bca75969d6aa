// The headline figures of a plan, and the downloads with which an operator carries it out.

import { badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { downloadFile, downloadJson } from "../common/files.js";
import { isNegative, money } from "../common/format.js";
import { label, number, t } from "../common/language.js";

const MOST_NAMED = 8;
const TONES = { moves: "good", returns: "warn", pending: "bad" };

export const outcomeBadge = (outcome, count) =>
  badge([label("outcome", outcome), count && ` ${number(count)}`], TONES[outcome]);

/** The first few names, and a button that shows the rest. */
export function nameList(names) {
  const rest = names.slice(MOST_NAMED);
  const onclick = ({ target }) => {
    const shown = h("span", { tabindex: -1 }, rest.join(", "));
    target.replaceWith(shown);
    shown.focus();
  };
  const more = h("button.link.more", { onclick }, t("more", { count: rest.length }));
  return [names.slice(0, MOST_NAMED).join(", "), rest.length > 0 && [", ", more]];
}

export const downtimeBadge = (count) => count > 0 && badge(`${t("plan.downtime")} ${number(count)}`, "warn");
export const shareBar = (percent) => h("div.bar", h("i.after", { "--share": percent / 100 }));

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
    freed: figure("freed", number(nodesFreed.length), t("summary.ofNodes", { count: summary.nodes })),
    added: summary.addNodes && figure("added", number(summary.addNodes.length)),
    saving: saving && amountFigure("saving", saving, isNegative(saving.amount) ? "warn" : "good"),
  };
}

export const assuranceNote = ({ assurance }) => assurance && h("small", label("assurance", assurance.level));

export const pricesNotice = (priced) =>
  priced?.source === "catalog" &&
  h("p.notice", t(isPlaceholder(priced) ? "prices.placeholder" : "prices.estimate"));

export function summaryCard(name, plan, figures, ...notes) {
  const { nodesFreed, downtime } = plan.summary;
  const outcomes = Object.entries(plan.summary.outcomes).sort(([, a], [, b]) => b - a);
  return h(
    "section.card.summary",
    h("dl", figures),
    notes,
    outcomes.length > 0 &&
      h(
        "div.row",
        h("small", t("plan.forecast")),
        outcomes.map(([outcome, count]) => outcomeBadge(outcome, count)),
        downtimeBadge(downtime),
      ),
    nodesFreed.length > 0 && h("small", t("summary.freedNames"), nameList(nodesFreed)),
    actionBar(name, plan),
  );
}

/** `name` is that of the files. */
export function actionBar(name, { script, ...plan }) {
  const hasSteps = script && (plan.evictions.length > 0 || plan.summary.cordon.length > 0);
  const saveScript = () => downloadFile(`${name}.sh`, script);
  return h(
    "footer.actions",
    h(
      "div.row",
      hasSteps && h("button.primary.download", { onclick: saveScript }, t("plan.downloadScript")),
      h("button.download", { onclick: () => downloadJson(`${name}.json`, plan) }, t("plan.downloadJson")),
    ),
    hasSteps && h("small", t("plan.scriptHelp"), h("code", `sh ${name}.sh --dry-run`)),
  );
}
