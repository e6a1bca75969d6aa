// The eviction plan: one cycle of the descheduler over the snapshot, with the chosen profiles.

import { questionOptions } from "../cluster/settings.js";
import { call, outcomeOf } from "../common/api.js";
import { byId, h } from "../common/dom.js";
import { number, t } from "../common/language.js";
import { warningsCard } from "../common/messages.js";
import { cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { nodesCard } from "../report/nodes.js";
import { blockedTabs, evictionTab, isHarmless, pendingTab } from "../report/pods.js";
import { figure, figuresOf, pricesNotice, summaryCard } from "../report/summary.js";
import { explain, explainForm, strategyTab } from "./explanation.js";
import {
  chooseNodeLoad,
  drawNodeLoad,
  drawProfiles,
  nodeLoad,
  profilesOption,
  setProfiles,
  tickProfiles,
} from "./form.js";

export const name = "plan";
export const route = "deschedule-plan";
export const traits = () => ({ safe: byId("plan-options").elements.safe.checked, drains: false });

let hasProfiles = false;

export async function load() {
  if (hasProfiles) return null;
  const { value, problem } = await outcomeOf(call("profiles", { scope: "plan" }));
  if ((hasProfiles = Boolean(value))) setProfiles(value);
  return problem;
}

export function reset({ options }) {
  if (options.profiles) tickProfiles([options.profiles].flat());
  chooseNodeLoad(options.nodeLoad ? { name: "nodeLoad", value: options.nodeLoad } : {});
  return ["profiles", "nodeLoad"];
}

export const take = ({ profiles }) => tickProfiles(profiles);

export function draw() {
  drawProfiles();
  drawNodeLoad();
}

export function ask() {
  return { query: { ...profilesOption(), ...questionOptions(name), script: true }, beside: nodeLoad() };
}

const countBlocked = ({ blocked }) => blocked.filter((row) => !isHarmless(row)).length;

export function status(plan) {
  return t("plan.status", { evictions: plan.summary.evictions, blocked: countBlocked(plan) });
}

export function cards(plan, context) {
  const explainPod = (pod) => explain(pod, context.request);
  const { evictions, waves, freed, saving } = figuresOf(plan);
  const blocked = figure("blocked", number(countBlocked(plan)), t("summary.staying"));
  const tabs = [
    evictionTab(plan, explainPod),
    ...blockedTabs(plan, explainPod),
    cordonTab(plan),
    pendingTab(plan),
    strategyTab(plan),
  ];
  return [
    summaryCard(
      name,
      plan,
      [evictions, waves, blocked, freed, saving],
      pricesNotice(plan.summary.monthlySaving),
    ),
    warningsCard(plan.warnings),
    detailsCard(tabs, context, h("footer.actions", explainForm(explainPod))),
    nodesCard(plan, context),
  ];
}
