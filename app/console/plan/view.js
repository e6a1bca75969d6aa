// The plan view: one cycle of the descheduler over the snapshot, with the chosen profiles.

import { call, outcomeOf } from "../common/api.js";
import { byId, fill, h } from "../common/dom.js";
import { optionsOf } from "../common/fields.js";
import { t } from "../common/language.js";
import { problemCard, warningsCard } from "../common/messages.js";
import { cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { nodesCard } from "../report/nodes.js";
import { blockedTab, evictionTab, pendingTab } from "../report/pods.js";
import { figuresOf, summaryCard } from "../report/summary.js";
import { driftedCluster } from "../snapshot/examples.js";
import { Planner } from "../snapshot/planner.js";
import { useSnapshot } from "../snapshot/snapshot.js";
import { explain, explainForm } from "./explanation.js";
import { drawNodeLoad, nodeLoad, onNodeLoad } from "./node-load.js";
import { drawProfiles, setProfiles, tickProfiles } from "./profiles.js";
import { strategyTab } from "./strategies.js";

export const scope = "plan";
const EXAMPLE_PROFILES = ["AffinityAndTaints", "LifecycleAndUtilization"];

const options = byId("plan-options");
const planner = new Planner("plan", { ask, cards, status: ({ summary }) => t("plan.status", summary) });
let profiles = {}; // the outcome of GET /profiles

export async function load() {
  if (!profiles.value) {
    profiles = await outcomeOf(call("profiles", { scope }));
    if (profiles.value) setProfiles(profiles.value);
    draw();
  }
  planner.load();
}

export function draw() {
  drawProfiles();
  drawNodeLoad();
  planner.draw();
  fill(byId("plan-problem"), profiles.problem && problemCard(profiles.problem, load));
}

function ask() {
  const query = { ...optionsOf(options), script: true };
  return profiles.value && { route: "deschedule-plan", query, beside: nodeLoad() };
}

function cards(plan, context) {
  const explainPod = (pod) => explain(pod, context.request);
  const tabs = [
    evictionTab(plan, explainPod),
    blockedTab(plan, explainPod),
    cordonTab(plan),
    pendingTab(plan),
    strategyTab(plan),
  ];
  return [
    summaryCard("plan", plan, Object.values(figuresOf(plan))),
    warningsCard(plan.warnings),
    nodesCard(plan, context),
    detailsCard(plan, tabs, context, h("footer.actions", explainForm(explainPod))),
  ];
}

onNodeLoad(() => planner.update());
byId("plan-example").addEventListener("click", () => {
  options.reset();
  options.elements.safe.checked = true;
  tickProfiles(EXAMPLE_PROFILES);
  useSnapshot(driftedCluster());
});
