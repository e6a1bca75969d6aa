// The cost view: prices the manifest or the form whenever either changes.

import { catalogs, drawCatalogChoice, loadCatalogs } from "../catalog/catalogs.js";
import { call, outcomeOf } from "../common/api.js";
import { byId, fill, fillSelect, h } from "../common/dom.js";
import { markFields, optionsOf } from "../common/fields.js";
import { money } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { connectTabs } from "../common/tabs.js";
import { Editor } from "./editor.js";
import { EXAMPLE } from "./example.js";
import { WorkloadForm } from "./form.js";
import { quoteCards } from "./quote.js";

export const scope = "preview";
const TYPING_PAUSE_MS = 150;

const options = byId("cost-options");
const result = byId("cost-result");
const comparison = byId("cost-comparison");
const manifest = new Editor(byId("cost-manifest"), "cost.manifest", priceSoon);
const baseline = new Editor(byId("cost-baseline"), "baseline.name", priceSoon);
const form = new WorkloadForm(priceSoon);
const selectTab = connectTabs(byId("cost-tabs"), (index) => {
  source = [manifest, form][index];
  priceSoon();
});

let source = manifest;
let outcome = {};
let inFlight = new AbortController();
let timer;

export async function load(catalogName) {
  await loadCatalogs(catalogName);
  drawChoices();
  await price();
}

export function draw() {
  drawChoices();
  drawOutcome();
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
  const answer = await ask(signal);
  if (signal.aborted) return;
  outcome = answer;
  result.ariaBusy = "false";
  drawOutcome();
}

async function ask(signal) {
  const problem = source.problem ?? (comparison.open ? baseline.problem : null);
  if (problem) return { problem };
  if (!source.text.trim()) return { problem: catalogs.problem };
  const isComparing = comparison.open && baseline.text.trim() !== "";
  const body = JSON.stringify({ manifest: source.text, baseline: isComparing ? baseline.text : undefined });
  return outcomeOf(call("quote", { scope, query: optionsOf(options), body, signal }));
}

function drawChoices() {
  const plans = Object.keys(catalogs.chosen?.plans ?? {});
  drawCatalogChoice(options.elements.catalog);
  fillSelect(options.elements.plan, [["", t("cost.listPrice")], ...plans.map((name) => [name, name])]);
  options.elements.plan.disabled = !plans.length;
  form.offer(catalogs.chosen);
}

function drawOutcome() {
  const { value: quote, problem } = outcome;
  const faults = Object.groupBy(problem?.errors ?? [], ({ path }) =>
    /^baseline\b/.test(path) ? "baseline" : "own",
  );
  manifest.mark(source === manifest ? faults.own : []);
  baseline.mark(
    faults.baseline?.map((fault) => ({ ...fault, path: fault.path.replace(/^baseline\.?/, "") })),
  );
  markFields(byId("cost-inputs"), faults.own);
  fill(result, quote ? quoteCards(quote) : problem ? problemCard(problem, load) : welcome());
  byId("cost-status").textContent = quote ? totalsInWords(quote) : problem ? problemTitle(problem) : "";
}

function totalsInWords({ total, monthlyTotal, currency }) {
  return t("cost.status", { hourly: money(total), monthly: money(monthlyTotal), currency });
}

function welcome() {
  return h("div.empty", h("h2", t("cost.emptyTitle")), h("p", t("cost.empty")));
}

options.addEventListener("input", ({ target }) =>
  target.name === "catalog" ? load(target.value) : priceSoon(),
);
options.addEventListener("submit", (event) => event.preventDefault());
comparison.addEventListener("toggle", priceSoon);
byId("cost-pin").addEventListener("click", () => baseline.replace(source.text));
byId("cost-example").addEventListener("click", () => {
  selectTab(0);
  manifest.replace(EXAMPLE);
});
manifest.onDrop(byId("cost-view"), () => selectTab(0));
baseline.onDrop(comparison);
