// One workload of a quote: requested against billed, hints, and the steps of the calculation.

import { h } from "../common/dom.js";
import { money, qualifiedName } from "../common/format.js";
import { label, language, t } from "../common/language.js";
import { badge, sentence } from "../common/messages.js";
import { describeSize } from "../common/quantities.js";
import { table } from "../common/table.js";
import { resourceBars } from "./bars.js";

const unfolded = new Map(); // by workload, so that typing does not fold the steps up again

export function itemCard(item, { currency, isTaxed }, isFirst) {
  const { autoscaling, schedule } = item;
  const share = Math.round(item.unrequested.share * 100);
  return h(
    "article.card.item",
    h(
      "header.heading",
      h(
        "div",
        h("div.row", h("h2", qualifiedName(item)), badge(item.kind), item.role && badge(item.role, "cool")),
        h(
          "small",
          t("item.pods", {
            count: item.replicas,
            spec: describeSize(item.spec),
            price: money(item.hourlyPrice),
          }),
        ),
        autoscaling && h("small", t("item.autoscaling", autoscaling)),
        schedule && h("small", t("item.schedule", schedule)),
        item.plan && h("small", t("item.plan", item)),
        item.addedContainers && sentence(item.addedContainers, "small"),
      ),
      h(
        "p.price",
        h("b", money(item.monthlyAmount)),
        h("small", t("item.aMonth", { currency })),
        isTaxed && h("small", t("cost.beforeTax")),
      ),
    ),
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
    {
      title: t("item.quantity"),
      cell: ({ quantity, unit }) => `${quantity} ${label("unit", unit)}`,
      numeric: true,
    },
    { title: t("item.unitPrice"), cell: ({ unitPrice }) => money(unitPrice), numeric: true },
    { title: t("cost.hourly"), cell: ({ amount }) => money(amount), numeric: true },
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
    table(columns, item.lineItems),
  );
  return details;
}
