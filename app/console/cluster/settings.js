// The workspace's form: the options of the open question, and the safety options that all questions share.

import { byId } from "../common/dom.js";
import { optionsOf, setState, stateOf } from "../common/fields.js";
import { label, t } from "../common/language.js";
import { drawPrices } from "./prices.js";

export const form = byId("cluster-options");
const safety = byId("safety");
let fromFile = []; // each field that the snapshot's file has set, with its states before and after

export const safetyOptions = () => optionsOf(safety);
export const questionOptions = (name) => optionsOf(byId(`${name}-options`));

/** The field of an option, if the open question sends it. */
export const fieldOf = (option) => form.querySelector(`[name="${CSS.escape(option)}"]:enabled`);

/** Leaves on the form just what the question's request will have. `traits` are what a field's `data-needs` names. */
export function drawSettings(name, traits) {
  for (const part of form.querySelectorAll(":scope > fieldset"))
    part.hidden = part.disabled = part.id !== `${name}-options`;
  for (const part of form.querySelectorAll("[data-needs]")) {
    const isLeftOut = !part.dataset.needs.split(" ").every((trait) => traits[trait]);
    (part.closest("label") ?? part).hidden = part.disabled = isLeftOut;
  }
  byId("safety-changed").textContent = [...safety.elements]
    .filter(
      (field) =>
        !field.disabled && stateOf(field) !== (field.type === "checkbox" ? field.defaultChecked : ""),
    )
    .map((field) => describeOption(field.name, stateOf(field)))
    .join(" · ");
  drawPrices();
}

export function describeOption(option, value) {
  const control = label("option", option);
  if (typeof value === "boolean") return t(value ? "setting.on" : "setting.off", { control });
  return value === null || value.length === 0
    ? t("setting.empty", { control })
    : t("setting.value", { control, value: String(value) });
}

/** Sets a question's own fields and the shared ones. */
export function setOptions(name, options) {
  for (const [option, value] of Object.entries(options)) {
    const field = byId(`${name}-options`)?.elements[option] ?? safety.elements[option];
    if (field) setState(field, value);
  }
}

/** Puts the options of a snapshot's file on the form, and returns the names of those that have no field. */
export function takeFileOptions({ profileCustomizations, evictionLimits, ...options }) {
  // An earlier file's clock or consent must not pass to another cluster.
  for (const { field, before, after } of fromFile) if (stateOf(field) === after) setState(field, before);
  fromFile = [];
  Object.assign(options, profileCustomizations);
  for (const [scope, most] of Object.entries(evictionLimits ?? {})) options[`evictionLimits.${scope}`] = most;
  const unused = [];
  for (const [option, value] of Object.entries(options)) {
    const fields = [...form.elements].filter(({ name }) => name === option);
    if (!fields.length) unused.push(option);
    for (const field of fields) {
      const before = stateOf(field);
      setState(field, value);
      fromFile.push({ field, before, after: stateOf(field) });
    }
  }
  return unused;
}
