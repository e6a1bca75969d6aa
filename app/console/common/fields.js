// Form fields: their values as API options, and the API's faults shown at the field that `data-path` names.

import { faultMessage } from "./messages.js";

let lastId = 0;

/** NFKC, because a Chinese input method types full-width digits and commas. */
export const typed = (text) => text.normalize("NFKC").trim();

/** The filled fields by name. Fields that share a name become a comma-separated list. */
export function optionsOf(form) {
  const data = new FormData(form);
  for (const { name, checked } of form.querySelectorAll("[data-on-by-default]"))
    data.set(name, checked ? "" : "false");
  const pairs = [...new Set(data.keys())].map((name) => [
    name,
    data.getAll(name).map(typed).filter(Boolean).join(","),
  ]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

/** Returns a function from a fault's path to the name of its field, for the card that lists the faults. */
export function markFields(root, faults = []) {
  const names = new Map();
  for (const old of root.querySelectorAll(".fault")) old.remove();
  for (const field of root.querySelectorAll("[data-path]")) {
    const own = faults.filter(({ path }) => isWithin(path, field.dataset.path));
    field.ariaInvalid = own.length ? "true" : null;
    field.removeAttribute("aria-describedby");
    if (own.length) showFault(field, own[0]);
    for (const { path } of own) names.set(path, nameOf(field));
  }
  return (path) => names.get(path);
}

function isWithin(path, parent) {
  return path.startsWith(parent) && /^($|[.[])/.test(path.slice(parent.length));
}

function showFault(field, fault) {
  const message = faultMessage(fault, "small.fault");
  message.id = `fault-${++lastId}`;
  field.setAttribute("aria-describedby", message.id);
  field.closest("label").after(message);
  field.closest("details")?.setAttribute("open", "");
}

function nameOf(field) {
  const titles = [
    field.closest("fieldset")?.querySelector("legend"),
    field.closest("label").querySelector("span, b"),
  ];
  return titles.flatMap((title) => title?.textContent.trim() ?? []).join(" · ");
}
