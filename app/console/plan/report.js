// A plan as cards: its summary, the nodes, and the pods and strategies in tabs.

import { h } from "../common/dom.js";
import { downloadJson } from "../common/download.js";
import { number, t } from "../common/language.js";
import { warningsCard } from "../common/messages.js";
import { connectTabs } from "../common/tabs.js";
import { explainForm } from "./explanation.js";
import { nodesCard } from "./nodes.js";
import { blockedList, evictionList } from "./pods.js";
import { strategyTable } from "./strategies.js";
import { summaryCard } from "./summary.js";

export function planCards(plan, explain) {
  return [
    summaryCard(plan.summary),
    warningsCard(plan.warnings),
    nodesCard(plan),
    detailsCard(plan, explain),
  ];
}

function detailsCard(plan, explain) {
  const panels = [
    ["evictions", plan.evictions.length, evictionList(plan, explain)],
    ["blocked", plan.blocked.length, blockedList(plan, explain)],
    ["strategies", plan.strategies.length, strategyTable(plan.strategies)],
  ];
  const tabs = h(
    "div",
    { role: "tablist" },
    panels.map(([name, count]) =>
      h(
        "button",
        { role: "tab", "aria-controls": `plan-${name}` },
        t(`plan.${name}`),
        " ",
        h("span.count", number(count)),
      ),
    ),
  );
  const card = h(
    "section.card",
    tabs,
    panels.map(([name, , content]) => h("div.stack", { id: `plan-${name}`, role: "tabpanel" }, content)),
    h(
      "footer.heading",
      explainForm(explain),
      h("button", { onclick: () => downloadJson("plan.json", plan) }, t("plan.downloadJson")),
    ),
  );
  // An empty plan opens on the tab that says why it is empty.
  connectTabs(
    tabs,
    () => {},
    Math.max(
      0,
      panels.findIndex(([, count]) => count > 0),
    ),
  );
  return card;
}
