// The pods behind a statement, and one pod's story, in a dialog. Also how this view asks and shows amounts.

import { call, outcomeOf } from "../common/api.js";
import { termList } from "../common/cards.js";
import { byId, h, openDetail, redraw } from "../common/dom.js";
import { lookupForm } from "../common/fields.js";
import {
  describeSize,
  duration,
  money,
  qualifiedName,
  rounded,
  signedMoney,
  trimmed,
} from "../common/format.js";
import { label, t } from "../common/language.js";
import { problemCard, sentence, warningsCard } from "../common/messages.js";
import { figureColumn, moneyColumn, table } from "../common/table.js";

export const scope = "finance";

/** Most visitors have no such token and can still try the example, so the page does not ask for one at once. */
export function read(steps, query, options) {
  const path = steps.map(encodeURIComponent).join("/");
  return outcomeOf(call(path, { scope, query, asksForToken: false, ...options }));
}

/** In the digits of the statement's total, so that a column lines up. The exact value is its title. */
export function amountIn({ total }, amount, isSigned = false) {
  const write = isSigned ? signedMoney : money;
  const exact = write(trimmed(amount, total));
  return h(
    "span",
    { title: exact },
    byId("statements-exact").checked ? exact : write(rounded(amount, total)),
  );
}

export function clockOf(timeZone) {
  // Swedish is the locale that writes times as 2026-03-02 09:00:00.
  const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  return (time) => clock.format(new Date(time));
}

export function podLink(statement, pod, back) {
  const onclick = () => showStory(statement, pod, back);
  return h("button.link", { title: t("story.open"), onclick }, qualifiedName(pod));
}

export function findPodForm(statement) {
  const field = { placeholder: t("statement.podName"), "aria-label": t("statement.podName") };
  return lookupForm(field, t("statement.findPod"), (name) =>
    showPods(statement, { podsQuery: { name } }, name),
  );
}

export function showPods(statement, { podsQuery }, title) {
  const { account, month, timeZone } = statement;
  const holder = h("div.stack", h("progress"));
  const open = () => openDetail(title, holder);
  const columns = [
    { title: "Pod", cell: (pod) => [podLink(statement, pod, open), h("small", pod.uid)] },
    {
      title: t("statement.ran", { timeZone }),
      cell: ({ charges }) => charges.map((each) => period(statement, each)),
    },
    amountColumn(statement),
  ];
  const pods = [];

  async function readPage(cursor) {
    const query = { ...Object.fromEntries(new URLSearchParams(podsQuery)), cursor };
    const { value, problem } = await read(["statements", account, month, "pods"], query);
    pods.push(...(value?.pods ?? []));
    const onclick = ({ target }) => {
      if (target.ariaDisabled) return;
      target.ariaDisabled = "true";
      readPage(value.nextCursor);
    };
    redraw(
      holder,
      pods.length ? table(columns, pods) : value && h("p.nothing", t("statement.noPods")),
      problem
        ? problemCard(problem, () => readPage(cursor))
        : value.nextCursor && h("button", { onclick }, t("showMore")),
    );
  }

  open();
  readPage();
}

async function showStory(statement, pod, back) {
  const holder = h("div.stack.story", h("progress"));
  openDetail(qualifiedName(pod), [holder, back && h("div", h("button", { onclick: back }, t("story.back")))]);
  const { value, problem } = await read(["usage", pod.uid]);
  redraw(holder, problem ? problemCard(problem) : story(statement, value));
}

function story(statement, { uid, workload, start, end, endCause, lastSeenAt, sizes, held, voided, ...pod }) {
  const clock = clockOf(statement.timeZone);
  const why = ({ corrects, cause }) =>
    corrects
      ? [t("story.corrects", { month: corrects }), cause && h("small", label("cause", cause))]
      : t("story.ran");
  const columns = [
    { title: t("story.statement"), cell: (charge) => [h("b", charge.statement), h("div", why(charge))] },
    {
      title: t("statement.ran", statement),
      cell: (charge) => [period(statement, charge), h("small", describeSize(charge.spec))],
    },
    moneyColumn(t("cost.hourly"), "hourlyPrice"),
    amountColumn(statement),
  ];
  return [
    h("small", [workload, uid].filter(Boolean).join(" · ")),
    termList([
      ["story.start", start && clock(start)],
      ["story.end", end && clock(end)],
      ["story.lastSeen", clock(lastSeenAt)],
      ["statement.subtotal", [amountIn(statement, pod.amount), " ", pod.currency]],
    ]),
    h("p", endCause ? label("end", endCause) : t(start ? "story.running" : "story.neverRan")),
    sizes.map((size) =>
      h("small", t("story.size", { start: clock(size.start), spec: describeSize(size.spec) })),
    ),
    voided && h("p.notice", t("statement.voided", voided)),
    held && h("div.notice", h("b", label("warning", "unpriced_pod")), sentence(held)),
    warningsCard(pod.warnings),
    pod.charges.length > 0 && table(columns, pod.charges),
  ];
}

/** A correction spans the whole of the month that it corrects, so only its length says anything. */
function period({ timeZone }, { start, end, seconds, corrects }) {
  if (corrects) return h("div", duration(seconds));
  return h("div", `${[start, end].map(clockOf(timeZone)).join(" – ")} (${duration(seconds)})`);
}

export function amountColumn(statement, cell = ({ amount }) => amountIn(statement, amount)) {
  return figureColumn(t("statement.amount", statement), cell);
}
