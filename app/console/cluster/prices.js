// What nodes cost, and the types that are for sale. Typed prices last as long as the tab.

import { byId, fill, h } from "../common/dom.js";
import { inGiB, labelled, typed } from "../common/fields.js";
import { t, translatePage } from "../common/language.js";
import { stored } from "../common/storage.js";

const saved = stored("sessionStorage", "podplan.nodePrices");
const typedPrices = new Map(JSON.parse(saved.get() ?? "[]"));
const priceFields = byId("prices-fields");
const typeList = byId("node-types-list");
const typeReaders = new WeakMap(); // by row

/** Offers a field for each instance type of a new cluster. Its file's prices win over those typed before. */
export function offerPrices({ nodes, options }) {
  const given = new Map(Object.entries(options.nodePrices ?? {}));
  const keys = new Set([...nodes.flatMap(({ instanceType }) => instanceType ?? []), ...given.keys()]);
  fill(
    priceFields,
    [...keys].sort().map((key) => priceField(key, given.get(key) ?? typedPrices.get(key))),
  );
  for (const row of typeList.querySelectorAll(".from-file")) row.remove();
  for (const type of [options.nodeTypes ?? []].flat()) addType({ ...type }).classList.add("from-file");
  if (options.nodeTypes) byId("node-types").open = true;
}

export function drawPrices() {
  byId("prices-help").textContent = t(priceFields.children.length ? "help.nodePrices" : "prices.none");
}

/** The option `nodePrices`, if any price is given. */
export function nodePrices() {
  const given = [...priceFields.querySelectorAll("input")]
    .map(({ dataset, value }) => [dataset.key, typed(value)])
    .filter(([, price]) => price);
  return given.length ? { nodePrices: Object.fromEntries(given) } : {};
}

/** The rows that are filled in. Each field learns its place in that list, where the API's faults will point. */
export function nodeTypes() {
  const types = [];
  for (const row of typeList.children) {
    const type = typeReaders.get(row)();
    for (const input of row.elements)
      if (input.dataset.part)
        input.dataset.path = `nodeTypes[${type ? types.length : ""}].${input.dataset.part}`;
    if (type) types.push(type);
  }
  return types;
}

function priceField(key, value) {
  const input = h("input", {
    value,
    inputmode: "decimal",
    "data-key": key,
    "data-path": `nodePrices.${key}`,
    "data-format": "price",
    oninput: () => saved.set(JSON.stringify([...typedPrices.set(key, input.value)])),
  });
  return h("label", h("span", key), input);
}

/** A type from a file keeps what the row does not show, such as its zones. A typed size is the machine's own. */
function addType(type = {}) {
  const side = type.allocatable ? "allocatable" : "capacity";
  const fields = [
    ["name", "name", type.name],
    ["price", "price", type.price, "price"],
    [`${side}.cpu`, `${side}Cpu`, type[side]?.cpu, "cores"],
    [`${side}.memory`, `${side}Memory`, type[side]?.memory, "memory"],
  ];
  const labels = fields.map(([part, title, value, format]) =>
    labelled(
      h("input", { value, placeholder: " ", "data-part": part, "data-format": format }),
      `types.${title}`,
    ),
  );
  const remove = () => {
    row.remove();
    byId("node-types-add").focus();
    typeList.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const row = h(
    "fieldset.node-type",
    h("div.fields", labels),
    h("small", { "data-tone": "warn", "data-text": "types.incomplete" }),
    h("button.quiet", { type: "button", "data-text": "form.remove", onclick: remove }),
  );
  typeReaders.set(row, () => {
    const [name, price, cpu, memory] = labels.map(({ control }) => typed(control.value));
    const size = {
      ...type[side],
      cpu,
      memory: memory === String(type[side]?.memory) ? memory : inGiB(memory),
    };
    return name && price && cpu && memory && { ...type, name, price, [side]: size };
  });
  translatePage(row);
  typeList.append(row);
  return row;
}

byId("node-types-add").addEventListener("click", () => addType().elements[0].focus());
