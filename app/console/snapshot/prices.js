// Node prices, typed in by instance type. They are shared by the planning views, and last as long as the tab.

import { byId, fill, h } from "../common/dom.js";
import { typed } from "../common/fields.js";
import { stored } from "../common/storage.js";
import { snapshot } from "./snapshot.js";

const saved = stored("sessionStorage", "podplan.nodePrices");
const prices = new Map(JSON.parse(saved.get() ?? "[]"));
const fieldset = byId("prices");
let drawnTypes = "";

export function setPrice(type, price) {
  prices.set(type, price);
  saved.set(JSON.stringify([...prices]));
}

/** The option `nodePrices`, if any price is given. Prices typed for another cluster's types are left out. */
export function nodePrices() {
  const given = instanceTypes().flatMap((type) => (prices.get(type) ? [[type, prices.get(type)]] : []));
  return given.length ? { nodePrices: Object.fromEntries(given) } : {};
}

export function drawPrices(holder) {
  const types = instanceTypes();
  if (fieldset.parentElement !== holder) holder.append(fieldset);
  holder.hidden = !snapshot()?.instanceTypes;
  byId("prices-none").hidden = types.length > 0;
  // The fields are kept where possible, because a reply may come while one is being typed in.
  if (JSON.stringify(types) !== drawnTypes) fill(byId("prices-fields"), types.map(priceField));
  drawnTypes = JSON.stringify(types);
  for (const input of fieldset.querySelectorAll("input:not(:focus)"))
    input.value = prices.get(input.dataset.type) ?? "";
}

function instanceTypes() {
  return snapshot()?.instanceTypes ?? [];
}

function priceField(type) {
  const input = h("input", {
    inputmode: "decimal",
    autocomplete: "off",
    "data-type": type,
    "data-path": `nodePrices.${type}`,
    onchange: () => setPrice(type, typed(input.value)),
  });
  return h("label", h("span", type), input);
}
