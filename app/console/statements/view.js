// The statements view: the accounts that have charges in a month, and one account's statement. It only reads.

import { outcomeOf } from "../common/api.js";
import { byId, fill, h } from "../common/dom.js";
import { markFields, optionsOf } from "../common/fields.js";
import { money } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { EXAMPLE } from "./example.js";
import { listStatements, readStatement } from "./service.js";
import { exportButton, statementCards, statusBadge } from "./statement.js";

export { scope } from "./service.js";

const options = byId("statements-options");
const result = byId("statements-result");
let listing = {}; // the month's accounts, or a problem
let outcome = {};
let inFlight = new AbortController();

export function draw() {
  const { value: statement, problem } = outcome;
  const nameOf = markFields(options, problem?.errors);
  fill(byId("statements-accounts"), listing.value && accountList(listing.value));
  fill(
    result,
    statement
      ? statementCards(statement, statement === EXAMPLE)
      : problem
        ? problemCard(problem, load, nameOf)
        : listing.value && nothingYet(),
  );
  byId("statements-status").textContent = statement ? inWords(statement) : problem && problemTitle(problem);
}

export async function load() {
  const signal = begin();
  const accounts = await outcomeOf(listStatements({ month: optionsOf(options).month }, signal));
  if (signal.aborted) return;
  listing = accounts;
  if (!listing.value) return show(listing);
  options.elements.month.value = listing.value.month;
  options.elements.account.value ||= listing.value.statements[0]?.account ?? "";
  await open();
}

async function open() {
  const signal = begin();
  const chosen = optionsOf(options);
  const answer = chosen.account && chosen.month ? await outcomeOf(readStatement(chosen, signal)) : {};
  if (!signal.aborted) show(answer);
}

function begin() {
  inFlight.abort();
  result.ariaBusy = "true";
  return (inFlight = new AbortController()).signal;
}

function show(next) {
  outcome = next;
  result.ariaBusy = "false";
  draw();
}

function accountList({ month, statements, nextCursor }) {
  return (
    statements.length > 0 && [
      h("h2", t("statements.accounts", { month })),
      h("div.accounts", statements.map(accountButton)),
      nextCursor && h("button.quiet", { onclick: listMore }, t("showMore")),
      exportButton({ month }, t("statements.exportAll")),
    ]
  );
}

function accountButton({ account, status, total, currency }) {
  const onclick = () => {
    options.elements.account.value = account;
    open();
  };
  return h(
    "button",
    { onclick, "aria-current": outcome.value !== EXAMPLE && account === outcome.value?.account && "true" },
    h("span", account, " ", statusBadge(status)),
    h("span.numeric", `${money(total)} ${currency}`),
  );
}

async function listMore() {
  const signal = begin();
  const { month, statements, nextCursor: cursor } = listing.value;
  const { value, problem } = await outcomeOf(listStatements({ month, cursor }, signal));
  if (signal.aborted) return;
  if (value) listing = { value: { ...value, statements: [...statements, ...value.statements] } };
  show(problem ? { problem } : outcome);
}

function nothingYet() {
  return h("div.empty", h("h2", t("statements.emptyTitle", listing.value)), h("p", t("statements.empty")));
}

function inWords({ account, month, total, currency }) {
  const words = `${account} · ${month} · ${money(total)} ${currency}`;
  return outcome.value === EXAMPLE ? `${t("statements.example")} · ${words}` : words;
}

options.addEventListener("change", ({ target }) =>
  target.name === "month" || !listing.value ? load() : open(),
);
options.addEventListener("submit", (event) => event.preventDefault());
byId("statements-example").addEventListener("click", () => {
  begin();
  show({ value: EXAMPLE });
});
