// What if: what a drain, a failure or an addition would do to the cluster.

import { actionButton, emptyCard } from "../common/cards.js";
import { h } from "../common/dom.js";
import { faultsWithin } from "../common/fields.js";
import { qualifiedName } from "../common/format.js";
import { t } from "../common/language.js";
import { sentence, warningsCard } from "../common/messages.js";
import { figureColumn, pagedTable } from "../common/table.js";
import { cordonTab } from "../report/cordons.js";
import { detailsCard } from "../report/details.js";
import { nodesCard } from "../report/nodes.js";
import { blockedTabs, evictionTab, pendingTab } from "../report/pods.js";
import { findings, impactCards } from "./impact.js";
import { describeNode, drawScenario, isSafe, manifest, readScenario, setScenario } from "./scenario.js";

// These warnings advise options that would not help in an outage, and the findings say the rest.
const AVOIDABLE_HARMS = ["last_replica", "would_pend"];

export const name = "what-if";
export const route = "what-if";
export const traits = () => ({ safe: isSafe() });
export const draw = drawScenario;
export const reset = ({ options }) => setScenario(options);
// A finding's request may allow downtime. That consent is the operator's to give, so only the scenario is taken.
export const take = setScenario;
export const status = (plan, { beside }) => findings(plan, beside)[0].text;

export function ask() {
  const chosen = readScenario();
  const script = !(chosen.fail || chosen.add || chosen.addNodes); // these cannot be carried out
  return Object.keys(chosen).length ? { query: { safe: isSafe(), script }, beside: chosen } : null;
}

export const markFaults = (faults) => manifest.mark(faultsWithin("add", faults));

export function cards(plan, context) {
  const scenario = context.request.beside;
  const [blocked, harmless] = blockedTabs(plan);
  const tabs = [blocked, evictionTab(plan), pendingTab(plan), cordonTab(plan), harmless];
  return [
    impactCards(plan, scenario),
    warningsCard(plan.warnings.filter(({ code }) => !(scenario.fail && AVOIDABLE_HARMS.includes(code)))),
    detailsCard(
      tabs.filter(({ rows }) => rows.length),
      context,
    ),
    nodesCard(withoutClasses(plan), context),
  ];
}

/** Whether the descheduler would call a node overused has no bearing on a scenario. */
function withoutClasses({ summary, nodes }) {
  const unclassed = (node) => ({ ...node, class: undefined, reason: describeNode(node) });
  return { summary: { ...summary, thresholds: {} }, nodes: nodes.map(unclassed) };
}

export function idle({ inventory: { nodes, pods, pending }, follow }) {
  const makeRoom = (pod) => follow({ route: `/${route}`, options: { makeRoom: [qualifiedName(pod)] } });
  const columns = [
    { title: "Pod", cell: (pod) => [h("b", qualifiedName(pod)), sentence(pod.reason, "small")] },
    figureColumn("", (pod) => actionButton(t("whatIf.makeRoom"), () => makeRoom(pod))),
  ];
  return [
    emptyCard(t("whatIf.choose"), t("whatIf.cluster", { nodes: nodes.length, pods })),
    pending.length > 0 && h("section.card", h("h2", t("whatIf.pending")), pagedTable(columns, pending)),
  ];
}
