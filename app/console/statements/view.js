// The statements view: a month's accounts, and one account's statement. It only reads.
// The fields are its whole state. The address mirrors them, and every request takes them as they are at that moment.

import { emptyCard } from "../common/cards.js";
import { byId, fill, h, redraw } from "../common/dom.js";
import { markFields, optionsOf } from "../common/fields.js";
import { downloadFile } from "../common/files.js";
import { money } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { EXAMPLE } from "./example.js";
import { read } from "./pods.js";
import { statementCards, statusBadge } from "./statement.js";

export { scope } from "./pods.js";

const options = byId("statements-options");
const { month: monthField, account: accountField } = options.elements;
const result = byId("statements-result");
const accounts = byId("statements-accounts");
let listing = null; // the month's accounts
let outcome = {}; // a `statement` with its `costs` and `account`, or a `problem`, or some of each
let inFlight = new AbortController();

// A token for one account lists only that one, and its holder has nothing to choose.
const hasOneAccount = () => listing?.statements.length === 1 && !listing.nextCursor;

export function draw() {
  const { statement, problem } = outcome;
  const nameOf = markFields(options, problem?.errors);
  const isOwn = hasOneAccount() && listing.statements[0].account === statement?.account;
  accountField.readOnly = isOwn;
  byId("statements-exports").hidden = !listing?.statements.length || outcome === EXAMPLE;
  byId("statements-export-all").hidden = hasOneAccount();
  const scrolled = accounts.querySelector(".accounts")?.scrollTop;
  redraw(accounts, listing && !isOwn && accountList(listing));
  accounts.querySelector(".accounts")?.scrollTo(0, scrolled);
  if (statement) redraw(result, statementCards(outcome, outcome === EXAMPLE));
  else redraw(result, problem ? problemCard(problem, load, nameOf) : listing && nothingYet());
  byId("statements-status").textContent = statement ? inWords(statement) : problem && problemTitle(problem);
}

export function load() {
  const place = new URLSearchParams(location.hash.split("?")[1]);
  for (const field of options.querySelectorAll("[name]")) field.value = place.get(field.name) ?? "";
  listing = null;
  return refresh({ fillsIn: true });
}

/** On arrival the page `fillsIn` this month and the first account. A field that the reader empties stays empty. */
async function refresh({ fillsIn = false } = {}) {
  const signal = begin();
  const wantedMonth = optionsOf(options).month;
  if (!listing || (wantedMonth && wantedMonth !== listing.month)) {
    accounts.ariaBusy = "true";
    const { value = null, problem } = await read(["statements"], { month: wantedMonth }, { signal });
    if (signal.aborted) return;
    listing = value;
    if (problem) return show({ problem });
  }
  if (fillsIn) {
    monthField.value ||= listing.month;
    accountField.value ||= listing.statements[0]?.account ?? "";
  }
  const chosen = optionsOf(options);
  remember(chosen);
  const answer = chosen.account && chosen.month ? await readAccount(chosen, signal) : {};
  if (!signal.aborted) show(answer);
}

function remember(chosen) {
  if (byId("statements-view").hidden) return;
  const place = `#statements?${new URLSearchParams(chosen)}`;
  byId("statements-link").hash = place;
  history.replaceState(null, "", place);
}

async function readAccount({ account, month, label }, signal) {
  const { value: statement, problem } = await read(["statements", account, month], { label }, { signal });
  if (problem) return { problem };
  const [costs, terms] = await Promise.all([
    read(["costs"], { account, from: statement.start, to: statement.end }, { signal }),
    read(["accounts", account], {}, { signal }),
  ]);
  return { statement, costs: costs.value, account: terms.value, problem: costs.problem ?? terms.problem };
}

function begin() {
  inFlight.abort();
  result.ariaBusy = "true";
  fill(byId("statements-export-problem"));
  return (inFlight = new AbortController()).signal;
}

function show(next) {
  outcome = next;
  result.ariaBusy = accounts.ariaBusy = "false";
  draw();
}

function accountList({ month, statements, nextCursor }) {
  return (
    statements.length > 0 && [
      h("h2", t("statements.accounts", { month })),
      h("div.accounts", statements.map(accountButton)),
      nextCursor && h("button.quiet", { onclick: listMore }, t("showMore")),
    ]
  );
}

function accountButton({ account, status, total, currency, complete }) {
  const onclick = () => {
    accountField.value = account;
    refresh();
  };
  return h(
    "button",
    { id: `account-${account}`, onclick, "aria-current": account === outcome.statement?.account && "true" },
    h("span", account, " ", statusBadge(status)),
    h("span.numeric", !complete && "≥ ", `${money(total)} ${currency}`),
  );
}

async function listMore() {
  const listed = listing;
  const { value, problem } = await read(["statements"], { month: listed.month, cursor: listed.nextCursor });
  if (listing !== listed) return;
  if (value) listing = { ...value, statements: [...listed.statements, ...value.statements] };
  else outcome = { problem };
  draw();
}

async function saveExport(isOfAll) {
  const { month, account } = optionsOf(options);
  if (!month) return monthField.focus();
  if (!account && !isOfAll) return accountField.focus();
  const query = { month, account: isOfAll ? undefined : account };
  const { value, problem } = await read(["statements", "export"], query, { isFile: true });
  fill(byId("statements-export-problem"), problem && problemCard(problem));
  if (value) downloadFile(`${["statement", query.account, month].filter(Boolean).join("-")}.csv`, value);
}

function nothingYet() {
  if (!monthField.value) return emptyCard(t("statements.chooseMonth"));
  return listing.statements.length
    ? emptyCard(t("statements.choose"), t("statements.chooseHelp"))
    : emptyCard(t("statements.emptyTitle", listing), t("statements.empty"));
}

function inWords({ account, month, total, currency }) {
  const words = `${account} · ${month} · ${money(total)} ${currency}`;
  return outcome === EXAMPLE ? `${t("statements.example")} · ${words}` : words;
}

options.addEventListener("change", ({ target }) => (target.name ? refresh() : draw()));
options.addEventListener("submit", (event) => event.preventDefault());
byId("statements-export").addEventListener("click", () => saveExport(false));
byId("statements-export-all").addEventListener("click", () => saveExport(true));
byId("statements-example").addEventListener("click", () => {
  begin();
  show(EXAMPLE);
});
