// The catalog view: a catalog's terms, and the spec table of each family.

import { badge, termList } from "../common/cards.js";
import { byId, fill, h } from "../common/dom.js";
import { describeSize, isZero, money, readable } from "../common/format.js";
import { label, t } from "../common/language.js";
import { problemCard } from "../common/messages.js";
import { table } from "../common/table.js";
import {
  catalogs,
  chooseCatalog,
  describeCatalog,
  drawCatalogChoice,
  loadCatalogs,
  loadingCard,
} from "./catalogs.js";

export const scope = "preview";
const choice = byId("catalog-choice");
choice.addEventListener("change", () => {
  chooseCatalog(choice.value);
  draw();
  load();
});

export async function load() {
  await loadCatalogs();
  draw();
}

export function draw() {
  const { chosen, problem } = catalogs;
  drawCatalogChoice(choice);
  choice.hidden = !catalogs.all.length;
  fill(
    byId("catalog-result"),
    problem ? problemCard(problem, load) : chosen ? catalogCards(chosen) : loadingCard(),
  );
}

function catalogCards(catalog) {
  const kinds = Map.groupBy(catalog.families, ({ kind }) => kind);
  return [
    catalog.description && h("p.notice", describeCatalog(catalog.description)),
    termList(terms(catalog), "dl.card.terms"),
    h(
      "div.families",
      [...kinds].map(([kind, families]) =>
        h(
          `div.stack.${kind}`,
          families.map((family) => familyCard(family, catalog)),
        ),
      ),
    ),
  ];
}

function terms(catalog) {
  const { defaultSpec, ephemeralStorage, minimumSeconds, plans, sizing, taxRate } = catalog;
  const sizedBy = sizing.sumLimits ? "bySummedLimits" : sizing.useLimits ? "byLimits" : "byRequests";
  const containerDefault = { cpu: sizing.containerDefaultCpu, memory: sizing.containerDefaultMemory };
  const storage = { ...ephemeralStorage, currency: catalog.currency, unit: label("unit", catalog.rateUnit) };
  return [
    ["catalog.version", String(catalog.version)],
    ["catalog.currency", catalog.currency],
    ["catalog.defaultSpec", describeSize(defaultSpec)],
    ["catalog.increment", t("seconds", { count: catalog.incrementSeconds })],
    ["catalog.minimum", minimumSeconds > 0 && t("seconds", { count: minimumSeconds })],
    ["catalog.sizedBy", t(`catalog.${sizedBy}`)],
    ["catalog.containerCpuStep", sizing.containerCpuStep !== "0" && readable("cpu", sizing.containerCpuStep)],
    [
      "catalog.containerDefault",
      Object.values(containerDefault).some((each) => each !== "0") && describeSize(containerDefault),
    ],
    ["resource.ephemeral-storage", storage.rate && t("catalog.storage", storage)],
    ["catalog.extraMemory", !isZero(sizing.extraMemory) && sizing.extraMemory],
    ["catalog.taxRate", taxRate],
    [
      "cost.ratePlan",
      Object.entries(plans)
        .map(([name, factor]) => `${name} × ${factor}`)
        .join(", "),
    ],
    ["catalog.prefix", h("code", catalog.annotationPrefix)],
    ["catalog.specAnnotation", sizing.specAnnotation && h("code", sizing.specAnnotation)],
    ["catalog.selectors", catalog.selectors?.length && catalog.selectors.map(selectorLine)],
  ];
}

function selectorLine({ nodeSelector, annotation, value, family, plan }) {
  return h("div", h("code", `${nodeSelector ?? annotation}: ${value}`), ` → ${family ?? plan}`);
}

function familyCard(family, { currency, rateUnit }) {
  const rates = Object.entries(family.rates).filter(([, rate]) => rate !== null);
  const prices = rates.map(([unit, rate]) => t(`rate.${unit}`, { rate })).join(" · ");
  const columns = [
    family.kind === "gpu" && { title: t("resource.gpu"), cell: ([first]) => h("b", String(first.gpu)) },
    { title: t("resource.cpu"), cell: ([first]) => h("b", readable("cpu", first.cpu)) },
    { title: t("catalog.specs", { currency }), cell: (specs) => h("ul.specs", specs.map(specChip)) },
  ];
  const { rule } = family;
  const rows = Map.groupBy(family.specs, ({ gpu, cpu }) => `${gpu}/${cpu}`);
  return h(
    "section.card",
    h(
      "header.heading",
      h("div.row", h("h2", family.name), family.default && badge(t("default"), "good")),
      prices && h("small", t("catalog.rates", { currency, unit: label("unit", rateUnit), prices })),
    ),
    termList([
      ["catalog.accelerator", family.accelerator && h("code", family.accelerator)],
      ["catalog.minimum", family.minimumSeconds !== null && t("seconds", { count: family.minimumSeconds })],
      ["resource.cpu", rule?.cpu.map((each) => steps("cpu", each)).join("; ")],
      ["resource.memory", rule && steps("memory", rule.memory)],
      ["catalog.memoryPerCore", rule?.memoryPerCore && steps("memory", rule.memoryPerCore)],
    ]),
    !rule && table(columns, [...rows.values()], "table"),
  );
}

/** Memory is shown as the catalog writes it, so that 0.1Gi stays that. */
function steps(resource, { from, to, step = "any" }) {
  const show = (size) => (resource === "memory" && size.endsWith("Gi") ? size : readable(resource, size));
  const ends = { from: show(from), to: show(to) };
  if (from === to) return ends.from;
  return step === "any" ? t("catalog.range", ends) : t("catalog.steps", { ...ends, step: show(step) });
}

function specChip({ memory, hourlyPrice }) {
  return h("li", h("span", memory), " ", h("b", money(hourlyPrice)));
}
