// One pod's verdict under every strategy and protection, in a dialog.

import { byId, fill, h } from "../common/dom.js";
import { typed } from "../common/fields.js";
import { label, t } from "../common/language.js";
import { badge, problemCard, sentence } from "../common/messages.js";
import { table } from "../common/table.js";
import { strategyColumn } from "./strategies.js";
import { uploadSnapshot } from "./upload.js";

const TONES = { evicted: "good", blocked: "warn" };
const dialog = byId("explain");
const result = byId("explain-result");

export function explainForm(explainPod) {
  const input = h("input", {
    required: true,
    pattern: ".+/.+",
    placeholder: "namespace/name",
    "aria-label": t("explain.pod"),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    explainPod(typed(input.value));
  };
  return h("form.row", { onsubmit }, input, h("button", t("explain.run")));
}

/** Repeats the request of the plan on screen, since the API keeps no snapshot. */
export async function explain(pod, { body, query }) {
  const controller = new AbortController();
  byId("explain-title").textContent = pod;
  dialog.onclose = () => dialog.open || controller.abort();
  dialog.showModal();
  const { value, problem } = await uploadSnapshot(
    { body, query: { ...query, explain: pod } },
    result,
    controller,
  );
  if (problem?.code !== "cancelled")
    fill(result, problem ? problemCard(problem) : verdicts(value.explanation));
  else if (byId("explain-title").textContent === pod) dialog.close();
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
    h("p.verdict", verdictBadge(verdict), " ", sentence(reason)),
    table([...strategyColumns, reasonColumn], strategies, "table.stacked"),
    table([...protectionColumns, reasonColumn], applyingFirst, "table.stacked"),
  ];
}

function verdictBadge(verdict) {
  return badge(label("verdict", verdict), TONES[verdict]);
}
