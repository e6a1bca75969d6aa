// The cost view: prices the manifest or the form whenever either changes.

import {
  catalogs,
  chooseCatalog,
  drawCatalogChoice,
  loadCatalogs,
  loadingCard,
} from "../catalog/catalogs.js";
import { call, outcomeOf, Problem } from "../common/api.js";
import { emptyCard } from "../common/cards.js";
import { byId, fillSelect, redraw } from "../common/dom.js";
import { faultsWithin, markFields, optionsOf } from "../common/fields.js";
import { money } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { stored } from "../common/storage.js";
import { connectTabs } from "../common/tabs.js";
import { Editor } from "../editor/editor.js";
import { EXAMPLE } from "./example.js";
import { withAnnotationPrefix, WorkloadForm } from "./form.js";
import { normalizedCard, quoteCards } from "./quote.js";

export const scope = "preview";
const TYPING_PAUSE_MS = 150;
const PATIENCE_MS = 3000; // a quote takes milliseconds, so by now the old price must not stand in for it

const savedDraft = stored("sessionStorage", "podplan.cost");
const draft = JSON.parse(savedDraft.get() ?? "{}");
const options = byId("cost-options");
const result = byId("cost-result");
const comparison = byId("cost-comparison");
const manifest = new Editor(byId("cost-manifest"), "cost.manifest", priceSoon, draft.manifest);
const baseline = new Editor(byId("cost-baseline"), "baseline.name", priceSoon, draft.baseline);
const form = new WorkloadForm(priceSoon, draft.form);
const sources = [manifest, form];
const selectTab = connectTabs(byId("cost-tabs"), useSource, draft.tab);

let source = sources[draft.tab ?? 0];
let ratePlan = draft.options?.plan;
let pinnedPrefix = draft.pinnedPrefix; // the annotation prefix in a baseline that the form wrote
let setAside = draft.setAside; // the manifest that the example replaced
let outcome = {};
let inFlight = new AbortController();
let timer;
let patience;

export async function load() {
  await loadCatalogs();
  drawChoices();
  await price();
}

export function draw() {
  drawChoices();
  drawOutcome();
}

function useSource(index) {
  source = sources[index];
  priceSoon();
}

function changeCatalog(name) {
  inFlight.abort();
  chooseCatalog(name);
  outcome = {};
  draw();
  load();
}

function priceSoon() {
  inFlight.abort(); // its reply is already stale
  result.ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(price, TYPING_PAUSE_MS);
}

async function price() {
  clearTimeout(timer);
  inFlight.abort();
  const { signal } = (inFlight = new AbortController());
  // It runs on while the reader types, since each keystroke only starts another request that hangs.
  patience ??= setTimeout(() => show({ problem: new Problem({ code: "slow" }) }), PATIENCE_MS);
  const answer = await ask(signal);
  if (signal.aborted) return;
  clearTimeout(patience);
  patience = null;
  show(answer);
}

function show(next) {
  outcome = next;
  result.ariaBusy = "false";
  drawOutcome();
}

async function ask(signal) {
  if (catalogs.problem || !catalogs.chosen) return { problem: catalogs.problem };
  const problem = source.problem ?? (comparison.open ? baseline.problem : null);
  if (problem || !source.text.trim()) return { problem };
  const isComparing = comparison.open && baseline.text.trim() !== "";
  const body = JSON.stringify({ manifest: source.text, baseline: isComparing ? baseline.text : undefined });
  return outcomeOf(call("quote", { scope, query: optionsOf(options), body, signal }));
}

/** Of the manifest as it is at this moment, whichever price is on screen. */
function normalize() {
  const body = JSON.stringify({ manifest: source.text });
  return outcomeOf(call("normalize", { scope, query: optionsOf(options), body }));
}

function drawChoices() {
  const { chosen } = catalogs;
  drawCatalogChoice(options.elements.catalog);
  byId("cost-restore").hidden = !setAside;
  if (!chosen) return;
  const plans = Object.keys(chosen.plans ?? {}).map((name) => [name, name]);
  fillSelect(options.elements.plan, [["", t("cost.listPrice")], ...plans], ratePlan);
  options.elements.plan.disabled = !plans.length;
  form.offer(chosen);
  if (pinnedPrefix && pinnedPrefix !== chosen.annotationPrefix) {
    baseline.replace(withAnnotationPrefix(baseline.text, pinnedPrefix, chosen.annotationPrefix));
    pinnedPrefix = chosen.annotationPrefix;
  }
}

function drawOutcome() {
  const { value: quote, problem } = outcome;
  const faults = problem?.errors ?? [];
  const own = faults.filter(({ path }) => !/^baseline\b/.test(path));
  manifest.mark(source === manifest ? own : []);
  baseline.mark(faultsWithin("baseline", faults));
  const nameOf = markFields(source === form ? byId("cost-inputs") : options, own);
  const cards = quote && [quoteCards(quote), normalizedCard(normalize)];
  redraw(result, cards ?? (problem ? problemCard(problem, load, nameOf) : placeholder()));
  byId("cost-status").textContent = quote ? totalsInWords(quote) : problem ? problemTitle(problem) : "";
}

function totalsInWords({ total, monthlyTotal, currency, complete }) {
  const figures = { hourly: money(total), monthly: money(monthlyTotal), currency };
  return t(complete ? "cost.status" : "cost.incompleteStatus", figures);
}

function placeholder() {
  if (!catalogs.chosen) return loadingCard();
  return emptyCard(t("cost.emptyTitle"), t("cost.empty"));
}

function swapManifest(text, kept) {
  setAside = kept;
  selectTab(0);
  manifest.replace(text);
  drawChoices();
}

function saveDraft() {
  const texts = { manifest: manifest.text, baseline: baseline.text, setAside };
  const choices = { tab: sources.indexOf(source), isComparing: comparison.open, pinnedPrefix };
  const fields = { form: form.values, options: { ...optionsOf(options), plan: ratePlan } };
  savedDraft.set(JSON.stringify({ ...texts, ...choices, ...fields }));
}

comparison.open = draft.isComparing;
for (const input of options.querySelectorAll("input")) input.value = draft.options?.[input.name] ?? "";
document.addEventListener("visibilitychange", saveDraft);

options.elements.plan.addEventListener("input", ({ target }) => (ratePlan = target.value));
options.addEventListener("input", ({ target }) =>
  target.name === "catalog" ? changeCatalog(target.value) : priceSoon(),
);
options.addEventListener("submit", (event) => event.preventDefault());
comparison.addEventListener("toggle", priceSoon);
byId("cost-pin").addEventListener("click", () => {
  if (source.problem) return;
  pinnedPrefix = source === form ? catalogs.chosen?.annotationPrefix : null;
  baseline.replace(source.text);
});
byId("cost-example").addEventListener("click", () =>
  swapManifest(EXAMPLE, manifest.text.trim() && manifest.text !== EXAMPLE ? manifest.text : setAside),
);
byId("cost-restore").addEventListener("click", () => swapManifest(setAside, null));
manifest.onDrop(byId("cost-view"), () => selectTab(0));
baseline.onDrop(comparison);
