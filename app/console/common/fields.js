// Form fields: their values as API options, and the API's faults shown at the field that `data-path` names.
// In index.html, a field with a `data-caption` gets its label from here, and its name is its default path.

import { h } from "./dom.js";
import { faultMessage } from "./messages.js";

let lastId = 0;

/** A Chinese input method types full-width digits and marks. NFKC mends all but its full stop and list comma. */
export const typed = (text) => text.normalize("NFKC").replaceAll("。", ".").replaceAll("、", ",").trim();

/** A field that is labelled GiB, where Kubernetes would read a bare number as bytes. */
export const inGiB = (text) => (/[\d.]$/.test(text) ? `${text}Gi` : text);

/** `caption` and `help` are keys of messages, which `translatePage` fills in. */
export function labelled(field, caption, help) {
  if (!isSwitch(field)) return h("label", h("span", { "data-text": caption }), field);
  return h(
    "label.choice",
    field,
    h("b", { "data-text": caption }),
    help && h("small", { "data-text": help }),
  );
}

const isSwitch = (field) => field.type === "checkbox";
export const stateOf = (field) => (isSwitch(field) ? field.checked : field.value);

export function setState(field, state) {
  if (isSwitch(field)) field.checked = String(state) === "true";
  else field.value = state ?? "";
}

/** The filled fields by name. A switch is always given, so that no default of the API can differ from it. */
export function optionsOf({ elements }) {
  const fields = [...elements].filter((field) => field.name && field.matches(":enabled"));
  const pairs = fields.map((field) => [field.name, typed(String(stateOf(field)))]);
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

/** The faults within an option, with their paths from there on. */
export const faultsWithin = (option, faults) =>
  faults
    .filter(({ path }) => isWithin(path, option))
    .map((fault) => ({ ...fault, path: fault.path.slice(option.length).replace(/^\./, "") }));

/** A form of one field, which hands over what was typed. */
export function lookupForm(attributes, action, lookUp) {
  const input = h("input", { required: true, ...attributes });
  const onsubmit = (event) => {
    event.preventDefault();
    lookUp(typed(input.value));
  };
  return h("form.row", { onsubmit }, input, h("button", action));
}

function isWithin(path, parent) {
  return path.startsWith(parent) && /^($|[.[])/.test(path.slice(parent.length));
}

function showFault(field, fault) {
  const message = h("div.fault", faultMessage(fault, field.dataset.format));
  message.id = `fault-${++lastId}`;
  field.setAttribute("aria-describedby", message.id);
  field.closest("label").after(message);
  field.closest("details")?.setAttribute("open", "");
}

function nameOf(field) {
  const titles = [
    field.closest("fieldset:has(> legend)")?.querySelector("legend"),
    field.closest("label").querySelector("span, b"),
  ];
  return titles.flatMap((title) => title?.textContent.trim() ?? []).join(" · ");
}

for (const field of document.querySelectorAll("[data-caption]")) {
  const { parentElement, nextSibling, dataset, name } = field;
  if (name) dataset.path ??= name;
  parentElement.insertBefore(labelled(field, dataset.caption, dataset.help), nextSibling);
}
