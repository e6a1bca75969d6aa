// What each strategy did and, in a dialog, one pod's verdict under every strategy and protection.

import { uploadSnapshot } from "../cluster/upload.js";
import { badge } from "../common/cards.js";
import { byId, fill, h, openDetail } from "../common/dom.js";
import { lookupForm } from "../common/fields.js";
import { label, t } from "../common/language.js";
import { problemCard, sentence } from "../common/messages.js";
import { countColumn, table } from "../common/table.js";

const TONES = { evicted: "good", blocked: "warn" };
const dialog = byId("detail");
const result = byId("detail-result");

const strategyColumn = () => ({
  title: t("plan.strategy"),
  cell: ({ strategy, profile }) => [
    h("span", { title: strategy }, label("strategy", strategy)),
    h("small", label("profile", profile)),
  ],
});

export function strategyTab({ strategies }) {
  const columns = [
    strategyColumn(),
    countColumn(t("tab.evictions"), "evicted"),
    countColumn(t("tab.blocked"), "blocked"),
    { title: t("reason"), cell: ({ reason }) => sentence(reason) },
  ];
  return { name: "strategies", rows: strategies, content: table(columns, strategies) };
}

export function explainForm(explainPod) {
  const field = { pattern: ".+/.+", placeholder: t("picker.podsHelp"), "aria-label": t("explain.pod") };
  return lookupForm(field, t("explain.run"), explainPod);
}

/** Repeats the request of the plan on screen, clock and all, since the API keeps no snapshot. */
export async function explain(pod, request) {
  const controller = new AbortController();
  dialog.onclose = () => dialog.open || controller.abort();
  openDetail(pod);
  const { value, problem } = await uploadSnapshot(
    { ...request, query: { ...request.query, explain: pod, script: false } },
    result,
    controller,
  );
  if (problem?.code !== "cancelled")
    fill(result, problem ? problemCard(problem) : verdicts(value.explanation));
  else if (byId("detail-title").textContent === pod) dialog.close();
}

function verdicts({ verdict, reason, strategies, protections }) {
  const reasonColumn = { title: t("reason"), cell: (row) => sentence(row.reason) };
  const strategyColumns = [
    strategyColumn(),
    { title: t("explain.verdict"), cell: (row) => verdictBadge(row.verdict) },
  ];
  const protectionColumns = [
    { title: t("explain.protection"), cell: ({ code }) => label("code", code) },
    {
      title: t("explain.applies"),
      cell: ({ applies }) => badge(t(applies ? "yes" : "no"), applies && "warn"),
    },
  ];
  const applyingFirst = protections.toSorted((a, b) => b.applies - a.applies);
  return [
    h("div.verdict", verdictBadge(verdict), " ", sentence(reason)),
    table([...strategyColumns, reasonColumn], strategies),
    table([...protectionColumns, reasonColumn], applyingFirst),
  ];
}

function verdictBadge(verdict) {
  return badge(label("verdict", verdict), TONES[verdict]);
}
