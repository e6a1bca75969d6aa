// Bars of what a pod requests, what its limits make of that, and what is billed.

import { h } from "../common/dom.js";
import { t } from "../common/language.js";
import { magnitude, readable } from "../common/quantities.js";

export function resourceBars(item) {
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
