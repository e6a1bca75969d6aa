// The consolidation view: the nodes whose removal saves the most.

import { byId, h } from "../common/dom.js";
import { optionsOf } from "../common/fields.js";
import { money } from "../common/format.js";
import { label, t } from "../common/language.js";
import { sentence, warningsCard } from "../common/messages.js";
import { cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { evictionTab, pendingTab } from "../report/pods.js";
import { figuresOf, nameList, summaryCard } from "../report/summary.js";
import { EXAMPLE_PRICES, halfFullCluster } from "../snapshot/examples.js";
import { Planner } from "../snapshot/planner.js";
import { setPrice } from "../snapshot/prices.js";
import { useSnapshot } from "../snapshot/snapshot.js";
import { pictureCard } from "./picture.js";
import { obstaclesCard, stayingTab } from "./staying.js";

export const scope = "plan";

const options = byId("consolidate-options");
const planner = new Planner("consolidate", { ask, cards, status });

export const load = () => planner.load();
export const draw = () => planner.draw();

function ask() {
  return { route: "consolidation-plan", query: { ...optionsOf(options), script: true } };
}

function status({ summary }) {
  return t("consolidate.status", { count: summary.nodesFreed.length, evictions: summary.evictions });
}

function cards(plan, context) {
  const { saving, freed, evictions, waves } = figuresOf(plan);
  const tabs = [stayingTab(plan), evictionTab(plan), cordonTab(plan), pendingTab(plan)];
  return [
    summaryCard(
      "consolidate",
      plan,
      [saving, freed, evictions, waves],
      againstBound(plan.summary),
      alreadyEmpty(plan.summary),
    ),
    warningsCard(plan.warnings.filter(({ code }) => code !== "cordon_needed")), // every consolidation needs them
    pictureCard(plan),
    obstaclesCard(plan),
    detailsCard(plan, tabs, context),
  ];
}

function againstBound({ monthlySavingBound: bound, shareOfBound: share, assurance }) {
  const figures = bound && { share, bound: [money(bound.amount), bound.currency].filter(Boolean).join(" ") };
  return h(
    "div.bound",
    bound && [
      h("div.bar", h("i.after", { "--share": share / 100 })),
      h("p", t(share === 100 ? "consolidate.best" : "consolidate.share", figures)),
    ],
    h("small", h("b", label("assurance", assurance.level)), " ", sentence(assurance.reason)),
  );
}

function alreadyEmpty({ nodesAlreadyEmpty: names }) {
  return names.length > 0 && h("small", t("consolidate.alreadyEmpty"), nameList(names));
}

byId("consolidate-example").addEventListener("click", () => {
  options.reset();
  for (const [type, price] of Object.entries(EXAMPLE_PRICES)) setPrice(type, price);
  useSnapshot(halfFullCluster());
});
