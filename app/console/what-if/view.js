// The what-if view: what a drain, a failure or an addition would do to the cluster.

import { byId, h } from "../common/dom.js";
import { optionsOf } from "../common/fields.js";
import { qualifiedName } from "../common/format.js";
import { t } from "../common/language.js";
import { sentence, warningsCard } from "../common/messages.js";
import { pagedTable } from "../common/table.js";
import { cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { nodesCard } from "../report/nodes.js";
import { blockedTab, evictionTab, pendingTab } from "../report/pods.js";
import { busyCluster } from "../snapshot/examples.js";
import { Planner } from "../snapshot/planner.js";
import { onSnapshotChange, snapshot, useSnapshot } from "../snapshot/snapshot.js";
import { findings, impactCards } from "./impact.js";
import {
  clearNames,
  describeNode,
  drawScenario,
  makeRoomFor,
  manifest,
  readScenario,
  useExample,
} from "./scenario.js";

export const scope = "plan";
// The form offers the cluster's nodes and Pending pods, and a plan that may evict nothing lists them.
const SURVEY = {
  route: "deschedule-plan",
  query: { profiles: "AffinityAndTaints", "evictionLimits.total": 0 },
};
// These warnings advise options that would not help in an outage, and the findings say the rest.
const AVOIDABLE_HARMS = ["last_replica", "would_pend"];

const options = byId("what-if-options");
const surveys = new WeakMap(); // by snapshot
let example;

onSnapshotChange(clearNames);
const planner = new Planner("what-if", { ask, onReply, cards, status, markFaults });

export const load = () => planner.load();

export function draw() {
  drawScenario(surveys.get(snapshot()) ?? {});
  planner.draw();
}

function ask() {
  const chosen = readScenario();
  if (!surveys.has(snapshot()) || !Object.keys(chosen).length) return SURVEY;
  const script = !(chosen.fail || chosen.add || chosen.addNodes); // these cannot be carried out
  return { route: "what-if", query: { ...optionsOf(options), script }, beside: chosen };
}

function onReply(plan, request) {
  if (surveys.has(request.snapshot)) return;
  const survey = surveyOf(plan);
  surveys.set(request.snapshot, survey);
  drawScenario(survey);
  if (request.snapshot === example) useExample(survey);
}

/** A Pending pod for which there is room needs none made. */
function surveyOf({ summary, nodes, placements = [] }) {
  return { summary, nodes, pending: placements.filter(({ node }) => !node) };
}

function markFaults(faults) {
  manifest.mark(
    faults
      .filter(({ path }) => /^add\b/.test(path))
      .map((fault) => ({ ...fault, path: fault.path.replace(/^add\.?/, "") })),
  );
}

function status(plan, request) {
  return request.route === SURVEY.route ? t("whatIf.choose") : findings(plan, request.beside)[0].text;
}

function cards(plan, context) {
  if (context.request.route === SURVEY.route) return surveyCards(surveyOf(plan));
  const scenario = context.request.beside;
  const tabs = [evictionTab(plan), blockedTab(plan), cordonTab(plan), pendingTab(plan)].filter(
    ({ rows }) => rows.length,
  );
  return [
    impactCards(plan, scenario),
    warningsCard(plan.warnings.filter(({ code }) => !(scenario.fail && AVOIDABLE_HARMS.includes(code)))),
    tabs.length > 0 && detailsCard(plan, tabs, context),
    nodesCard(withoutClasses(plan), context),
  ];
}

/** Whether the descheduler would call a node overused has no bearing on a scenario. */
function withoutClasses({ summary, nodes }) {
  const unclassed = (node) => ({ ...node, class: undefined, reason: describeNode(node) });
  return { summary: { ...summary, thresholds: {} }, nodes: nodes.map(unclassed) };
}

function surveyCards({ summary, pending }) {
  const makeRoom = (pod) => {
    makeRoomFor(qualifiedName(pod));
    options.requestSubmit();
  };
  const columns = [
    { title: "Pod", cell: (pod) => [h("b", qualifiedName(pod)), sentence(pod.reason, "small")] },
    {
      title: "",
      cell: (pod) => h("button", { onclick: () => makeRoom(pod) }, t("whatIf.makeRoom")),
      numeric: true,
    },
  ];
  return [
    h("div.empty", h("h2", t("whatIf.choose")), h("p", t("whatIf.cluster", summary))),
    pending.length > 0 && h("section.card", h("h2", t("whatIf.pending")), pagedTable(columns, pending)),
  ];
}

byId("what-if-example").addEventListener("click", () => {
  example = busyCluster();
  useSnapshot(example);
});
