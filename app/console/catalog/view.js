// The catalog view: a catalog's terms, and the spec table of each family.

import { byId, fill, h } from "../common/dom.js";
import { isZero, money } from "../common/format.js";
import { label, t } from "../common/language.js";
import { badge, problemCard } from "../common/messages.js";
import { describeSize, readable } from "../common/quantities.js";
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
    h(
      "dl.card.terms",
      terms(catalog).map(([key, value]) => value && h("div", h("dt", t(key)), h("dd", value))),
    ),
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
  const { defaultSpec, minimumSeconds, plans, sizing, taxRate } = catalog;
  return [
    ["catalog.version", String(catalog.version)],
    ["catalog.currency", catalog.currency],
    ["catalog.defaultSpec", describeSize(defaultSpec)],
    ["catalog.increment", t("seconds", { count: catalog.incrementSeconds })],
    ["catalog.minimum", minimumSeconds > 0 && t("seconds", { count: minimumSeconds })],
    ["catalog.sizedBy", t(sizing.useLimits ? "catalog.byLimits" : "catalog.byRequests")],
    ["catalog.extraMemory", !isZero(sizing.extraMemory) && sizing.extraMemory],
    ["catalog.taxRate", taxRate],
    [
      "cost.ratePlan",
      Object.entries(plans)
        .map(([name, factor]) => `${name} × ${factor}`)
        .join(", "),
    ],
    ["catalog.prefix", h("code", catalog.annotationPrefix)],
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
  const rows = Map.groupBy(family.specs, ({ gpu, cpu }) => `${gpu}/${cpu}`);
  return h(
    "section.card",
    h(
      "header.heading",
      h("div.row", h("h2", family.name), family.default && badge(t("default"), "good")),
      prices && h("small", t("catalog.rates", { currency, unit: label("unit", rateUnit), prices })),
    ),
    table(columns.filter(Boolean), [...rows.values()]),
  );
}

function specChip({ memory, hourlyPrice }) {
  return h("li", h("span", memory), " ", h("b", money(hourlyPrice)));
}
