// The pods behind one line of a statement, in a dialog.

import { outcomeOf } from "../common/api.js";
import { byId, fill, h } from "../common/dom.js";
import { money, qualifiedName, trimmed } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard } from "../common/messages.js";
import { table } from "../common/table.js";
import { readPods } from "./service.js";

export function showPods(statement, line, title) {
  const holder = h("div.stack", h("progress"));
  const pods = [];

  async function readPage(cursor) {
    const { value, problem } = await outcomeOf(readPods(statement, line, cursor));
    pods.push(...(value?.pods ?? []));
    const onclick = ({ target }) => {
      target.disabled = true;
      readPage(value.nextCursor);
    };
    fill(
      holder,
      pods.length > 0 && table(columns(statement), pods, "table.stacked"),
      problem
        ? problemCard(problem, () => readPage(cursor))
        : value.nextCursor && h("button", { onclick }, t("showMore")),
    );
  }

  byId("detail-title").textContent = title;
  fill(byId("detail-result"), holder);
  byId("detail").showModal();
  readPage();
}

function columns({ currency, total, timeZone }) {
  // Swedish is the locale that writes times as 2026-03-02 09:00.
  const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const run = ({ start, end }) =>
    h("div", [start, end].map((time) => clock.format(new Date(time))).join(" – "));
  return [
    { title: "Pod", cell: (pod) => [h("b", qualifiedName(pod)), h("small", pod.uid)] },
    { title: t("statement.ran", { timeZone }), cell: ({ charges }) => charges.map(run) },
    {
      title: t("statement.amount", { currency }),
      cell: ({ amount }) => money(trimmed(amount, total)),
      numeric: true,
    },
  ];
}
