// Consolidation: the nodes whose removal, or replacement by a cheaper type, saves the most.

import { nodeTypes } from "../cluster/prices.js";
import { questionOptions } from "../cluster/settings.js";
import { h } from "../common/dom.js";
import { money } from "../common/format.js";
import { t } from "../common/language.js";
import { warningsCard } from "../common/messages.js";
import { addedTab, cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { evictionTab, pendingTab } from "../report/pods.js";
import {
  assuranceNote,
  figuresOf,
  nameList,
  pricesNotice,
  shareBar,
  summaryCard,
} from "../report/summary.js";
import { pictureCard } from "./picture.js";
import { obstaclesCard, stayingTab, tradeOffsCard } from "./staying.js";

export const name = "consolidate";
export const route = "consolidation-plan";
export const traits = () => ({ buys: true });

export function ask() {
  const types = nodeTypes();
  return {
    query: { ...questionOptions(name), script: true },
    beside: types.length ? { nodeTypes: types } : {},
  };
}

export function status({ summary }) {
  const { nodesFreed, evictions } = summary;
  return t(nodesFreed.length ? "consolidate.status" : "consolidate.nothing", {
    count: nodesFreed.length,
    evictions,
  });
}

export function cards(plan, context) {
  const { saving, freed, added, evictions, waves } = figuresOf(plan);
  const { summary } = plan;
  const tabs = [stayingTab(plan), evictionTab(plan), cordonTab(plan), addedTab(plan), pendingTab(plan)];
  const notes = [
    pricesNotice(summary.monthlySaving),
    againstBound(summary),
    assuranceNote(summary),
    alreadyEmpty(summary),
  ];
  return [
    summary.nodesFreed.length
      ? summaryCard(name, plan, [saving, freed, added, evictions, waves], notes)
      : h("section.card.summary", h("h2", t("consolidate.nothing")), h("p", t("consolidate.nothingHelp"))),
    warningsCard(plan.warnings.filter(({ code }) => code !== "cordon_needed")), // every consolidation needs them
    summary.nodesFreed.length > 0 && pictureCard(plan),
    tradeOffsCard(plan, context),
    obstaclesCard(plan, context),
    detailsCard(tabs, context),
  ];
}

function againstBound({ monthlySavingBound: bound, shareOfBound: share }) {
  if (!bound) return null;
  const figures = { share, bound: [money(bound.amount), bound.currency].filter(Boolean).join(" ") };
  return h(
    "div.bound",
    shareBar(share),
    h("p", t(share === 100 ? "consolidate.best" : "consolidate.share", figures)),
  );
}

function alreadyEmpty({ nodesAlreadyEmpty: names }) {
  return names.length > 0 && h("small", t("consolidate.alreadyEmpty"), nameList(names));
}
