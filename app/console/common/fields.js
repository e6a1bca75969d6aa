// Form fields: their values as API options, and the API's faults shown at the field that `data-path` names.

import { h } from "./dom.js";

let lastId = 0;

/** NFKC, because a Chinese input method types full-width digits and commas. */
export const typed = (text) => text.normalize("NFKC").trim();

/** The filled fields by name. Fields that share a name become a comma-separated list. */
export function optionsOf(form) {
  const data = new FormData(form);
  const pairs = [...new Set(data.keys())].map((name) => [name, data.getAll(name).map(typed).join(",")]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export function markFields(root, faults = []) {
  for (const old of root.querySelectorAll(".fault")) old.remove();
  for (const field of root.querySelectorAll("[data-path]")) {
    const fault = faults.find(({ path }) => `${path}.`.startsWith(`${field.dataset.path}.`));
    field.ariaInvalid = fault ? "true" : null;
    field.removeAttribute("aria-describedby");
    if (!fault) continue;
    const id = `fault-${++lastId}`;
    field.setAttribute("aria-describedby", id);
    field.closest("label").after(h("small.fault", { id, lang: "en" }, fault.message));
    field.closest("details")?.setAttribute("open", "");
  }
}
