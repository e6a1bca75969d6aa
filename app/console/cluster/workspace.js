// The cluster workspace: one snapshot and one form, and the answer to whichever question is open.
//
// A question is a module with:
//   name, route            its address on the page, and its route
//   ask(inventory)         its own part of the request, as `{query, beside}`, or null if there is nothing to ask
//   cards(reply, context)  draws a reply, and `status(reply, request)` puts it in a sentence
// and, if it needs them:
//   traits()               which of the shared options it takes, where that differs from `TRAITS`
//   reset(inventory)       prepares for another cluster, and returns the options of its file that it has taken
//   take(options)          takes the request behind a finding
//   load()                 fetches what its form needs, and resolves to a problem if that fails
//   idle(context)          draws what stands in place of an answer while there is nothing to ask
//   draw(inventory), onChange(), markFaults(faults)

import { emptyCard } from "../common/cards.js";
import { byId, h, redraw } from "../common/dom.js";
import { markFields } from "../common/fields.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { Filters } from "../report/filters.js";
import { nodePrices, offerPrices } from "./prices.js";
import { drawSettings, form, safetyOptions, setOptions, takeFileOptions } from "./settings.js";
import { drawSnapshot, onSnapshotChange, readSnapshot, snapshot } from "./snapshot.js";
import { uploadSnapshot } from "./upload.js";

const MOST_BYTES_RESENT_UNASKED = 2_000_000;
const TRAITS = { safe: true, drains: true, buys: false };

const result = byId("cluster-result");
const questions = [];
const answers = new Map(); // by question: a value or a problem, what was wanted, and the request as it was sent
const filters = new Map(); // by question
let question;
let obstacle = null; // the problem that keeps every question from being asked
let inFlight = null; // `{controller, wanted}`; while the snapshot is being read, nothing is wanted yet
let isFollowing = false;

export function viewOf(each) {
  questions.push(each);
  return { section: "cluster", scope: "plan", load, draw: () => open(each) };
}

function open(next) {
  if (next !== question && inFlight?.wanted) stop();
  question = next;
  byId("cluster-title").textContent = t(`${question.name}.title`);
  byId("cluster-lead").textContent = t(`${question.name}.lead`);
  for (const link of document.querySelectorAll(".questions a"))
    link.ariaCurrent = link.hash === `#${question.name}` ? "page" : null;
  drawForm();
  drawAnswer();
  if (isFollowing) result.focus({ preventScroll: true });
}

/** A refusal for want of a token is tried again, since the view is opened anew when the token changes. */
async function load() {
  const isAsked = isFollowing || Boolean(answers.get(question)?.problem?.scope);
  isFollowing = false;
  if (snapshot() && !snapshot().inventory) return inFlight || (obstacle?.scope && read());
  if (snapshot()) update(isAsked);
}

async function read() {
  const chosen = snapshot();
  const { controller } = start(null);
  obstacle = null;
  drawForm();
  drawAnswer();
  const { value: inventory, problem } = await readSnapshot(chosen, byId("cluster-progress"), controller);
  // The questions' own lists come first, since the file's options may choose from them.
  const problems = inventory ? await Promise.all(questions.map((each) => each.load?.())) : [problem];
  if (inFlight?.controller !== controller) return;
  inFlight = null;
  obstacle = problems.find(Boolean);
  if (!obstacle) {
    offerPrices((chosen.inventory = inventory));
    const unused = takeFileOptions(inventory.options);
    const taken = [
      "nodePrices",
      "nodeTypes",
      "script",
      ...questions.flatMap((each) => each.reset?.(inventory)),
    ];
    chosen.unused = unused.filter((option) => !taken.includes(option));
  }
  drawForm();
  drawAnswer();
  update();
}

function wanted() {
  const inventory = snapshot()?.inventory;
  const asked = inventory && question.ask(inventory);
  if (!asked) return null;
  return {
    route: question.route,
    query: { ...safetyOptions(), ...asked.query },
    beside: { ...nodePrices(), ...asked.beside },
  };
}

/** Asks again if an option has changed. A large snapshot is sent again only if that `isAsked` for. */
function update(isAsked = false) {
  if (!snapshot()?.inventory) return isAsked && snapshot() && !inFlight && read();
  drawState();
  const [next, shown] = [wanted(), answers.get(question)];
  if (inFlight && isSame(next, inFlight.wanted)) return;
  if (!next) {
    stop();
    answers.delete(question);
    drawAnswer();
  } else if (!isAsked && isSame(next, shown?.wanted)) {
    stop();
    drawState();
  } else if (isAsked || !(shown || inFlight) || isSmall()) run(next);
}

async function run(next) {
  const { controller } = start(next);
  if (!answers.get(question)?.value) {
    answers.delete(question);
    drawAnswer();
  } else drawState();
  // The clock is fixed here, so that the request can be repeated as of the same moment.
  const request = { ...next, snapshot: snapshot(), query: { now: new Date().toISOString(), ...next.query } };
  const outcome = await uploadSnapshot(request, byId("cluster-progress"), controller);
  if (inFlight?.controller !== controller) return;
  inFlight = null;
  if (controller.signal.aborted && answers.has(question)) return drawState();
  answers.set(question, { ...outcome, wanted: next, request });
  drawAnswer();
  // On a phone, the answer to a finding that was followed lies below the whole form.
  if (result === document.activeElement && result.getBoundingClientRect().top > innerHeight / 2)
    result.scrollIntoView();
}

function start(next) {
  stop();
  return (inFlight = { controller: new AbortController(), wanted: next });
}

function stop() {
  inFlight?.controller.abort();
  inFlight = null;
}

/** Opens the question that a reply points to, as `{route, options}`. */
function follow({ route, options }) {
  const target = questions.find((each) => `/${each.route}` === route);
  if (target.take) target.take(options);
  else setOptions(target.name, options);
  drawForm();
  if (target === question) return update(true);
  isFollowing = true;
  location.hash = target.name;
}

function drawForm() {
  const inventory = snapshot()?.inventory;
  drawSnapshot();
  form.hidden = !inventory;
  if (inventory) question.draw?.(inventory);
}

function drawAnswer() {
  const inventory = snapshot()?.inventory;
  const { value, problem = obstacle, request } = answers.get(question) ?? {};
  if (!filters.has(question)) filters.set(question, new Filters());
  drawState(); // the cards offer only the fields that the form now has
  const nameOf = markFields(form, problem?.errors);
  question.markFaults?.(problem?.errors ?? []);
  const context = { name: question.name, request, inventory, filters: filters.get(question), follow };
  let cards = !snapshot() && welcome();
  if (value) cards = question.cards(value, context);
  else if (problem) cards = problemCard(problem, () => update(true), nameOf);
  else if (inventory && !wanted()) cards = question.idle(context);
  redraw(result, cards);
  drawState();
}

function drawState() {
  drawSettings(question.name, { ...TRAITS, ...question.traits?.() });
  const { value, problem = obstacle, wanted: answered } = answers.get(question) ?? {};
  const next = wanted();
  const isStale = Boolean(answered) && !isSame(next, answered);
  const isWaiting = isStale && !(inFlight && isSame(next, inFlight.wanted));
  byId("cluster-stale").hidden = !isWaiting;
  byId("cluster-run").disabled = !next;
  result.ariaBusy = String(inFlight !== null);
  result.classList.toggle("stale", isStale);
  for (const button of result.querySelectorAll(".download")) button.disabled = isStale || inFlight !== null;
  let status = problem ? problemTitle(problem) : "";
  if (inFlight) status = t("plan.planning");
  else if (isWaiting) status = t("cluster.staleStatus");
  else if (value) status = question.status(value, answered);
  byId("cluster-status").textContent = status;
}

function welcome() {
  const command = h("code.command", "podplan snapshot > cluster.json");
  return emptyCard(t("snapshot.emptyTitle"), t("snapshot.empty"), command);
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const isSmall = () => snapshot().body.size <= MOST_BYTES_RESENT_UNASKED;

result.tabIndex = -1;
onSnapshotChange(() => {
  answers.clear();
  filters.clear();
  read();
});
form.addEventListener("input", drawState);
form.addEventListener("change", () => {
  question.onChange?.();
  update();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  update(true);
});
