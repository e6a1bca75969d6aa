// One workload of a quote: requested against billed, hints, and the steps of the calculation.

import { badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { describeSize, magnitude, money, qualifiedName, readable } from "../common/format.js";
import { label, language, t } from "../common/language.js";
import { sentence } from "../common/messages.js";
import { figureColumn, moneyColumn, table } from "../common/table.js";

const unfolded = new Map(); // by workload, so that typing does not fold the steps up again

export function itemCard(item, { currency, isTaxed }, isFirst) {
  const { autoscaling, schedule } = item;
  const share = Math.round(item.unrequested.share * 100);
  const pods = { count: item.replicas, spec: describeSize(item.spec), price: money(item.hourlyPrice) };
  const about = h(
    "div",
    h("div.row", h("h2", qualifiedName(item)), badge(item.kind), item.role && badge(item.role, "cool")),
    h("small", t("item.pods", pods)),
    autoscaling && h("small", t("item.autoscaling", autoscaling)),
    schedule && h("small", t("item.schedule", schedule)),
    item.plan && h("small", t("item.plan", item)),
    sentence(item.addedContainers, "small"),
  );
  return h(
    "article.card.item",
    pricedHeading(about, h("b", money(item.monthlyAmount)), currency, isTaxed && t("cost.beforeTax")),
    resourceBars(item),
    h(
      "p.legend",
      h("span.key.requested", t("item.requested")),
      h("span.key.computed", t("item.computed")),
      h("span.key.rounded", t("item.rounded")),
      share > 0 && h("b.unrequested", t("item.unrequested", { share })),
    ),
    item.hints.map((hint) => hintLine(hint, currency, isTaxed)),
    steps(item, isFirst),
  );
}

export function pricedHeading(about, monthly, currency, note) {
  const price = h("p.price", monthly, h("small", t("item.aMonth", { currency })), note && h("small", note));
  return h("header.heading", about, price);
}

function hintLine({ changes, spec, monthlySaving, usage }, currency, isTaxed) {
  const phrases = changes.map(({ container, field, resource, before, after }) =>
    t(`hint.${field}`, { owner: container ?? "Pod", resource: label("hint", resource), before, after }),
  );
  return h(
    "p.hint",
    h("span", t("hint.sentence", { changes: phrases.join(t("hint.and")) }), usage && usageNote(usage)),
    h(
      "span.saving",
      h("b", t("hint.saving", { amount: money(monthlySaving), currency })),
      h("small", t("hint.spec", { spec: describeSize(spec) }), isTaxed && ` · ${t("cost.withTax")}`),
    ),
  );
}

function usageNote({ source, samples, cpu, memory }) {
  return h("small", t(`hint.${source}`, { count: samples, size: describeSize({ cpu, memory }) }));
}

function stepItem(step) {
  const translated = language().translateStep?.(step);
  return translated ? h("li", translated) : sentence(step, "li");
}

function steps(item, isFirst) {
  const key = `${item.kind}/${qualifiedName(item)}/${item.role}`;
  const open = unfolded.get(key) ?? isFirst;
  const stage = (title, size) => h("li", h("small", title), size);
  const columns = [
    { title: t("item.line"), cell: ({ resource }) => label("resource", resource) },
    figureColumn(t("item.quantity"), ({ quantity, unit }) => `${quantity} ${label("unit", unit)}`),
    moneyColumn(t("item.unitPrice"), "unitPrice"),
    moneyColumn(t("cost.hourly"), "amount"),
  ];
  const details = h(
    "details.steps",
    { open },
    h("summary", { onclick: () => unfolded.set(key, !details.open) }, t("item.steps")),
    h(
      "ol.flow",
      stage(t("item.requested"), describeSize(item.requested)),
      stage(label("source", item.source), describeSize(item.computed)),
      stage(t("item.billed"), describeSize(item.spec)),
    ),
    h("ol.working", item.explanation.map(stepItem)),
    table(columns, item.lineItems, "table"),
  );
  return details;
}

/** What a pod requests, what its limits make of that, and what is billed. */
function resourceBars(item) {
  const resources = ["cpu", "memory", "gpu"].filter((name) => name !== "gpu" || item.spec.gpu);
  return h(
    "div.bars",
    resources.map((name) => bar(name, item)),
  );
}

function bar(name, item) {
  const [requested, computed, billed] = [item.requested, item.computed, item.spec].map((size) => size[name]);
  // A GPU pod can get less than it asks for, so the billed size is not always the longest.
  const longest = Math.max(...[requested, computed, billed].map(magnitude)) || 1;
  const part = (kind, size) => h(`i.${kind}`, { "--share": magnitude(size) / longest });
  return [
    h("span", t(`resource.${name}`)),
    h(
      "div.bar",
      { "data-resource": name },
      part("rounded", billed),
      part("computed", computed),
      part("requested", requested),
    ),
    h(
      "span.numeric",
      t("item.ofBilled", { requested: readable(name, requested), billed: readable(name, billed) }),
    ),
  ];
}
