// Why a pod or a node stays, worded from its cause and parameters, and the next step.

import { fieldOf, form } from "../cluster/settings.js";
import { actionButton, badge } from "../common/cards.js";
import { h } from "../common/dom.js";
import { label, t } from "../common/language.js";
import { technical } from "../common/messages.js";

// The parameters whose values are the API's own words, by the group of labels that has them.
const WORDS = { lack: "term", domain: "term", measure: "term", resource: "term", strategy: "strategy" };
// A descheduler's protection is lifted by a profile.
const PROFILES = { local_storage: "EvictPodsWithLocalStorage", claim: "EvictPodsWithPVC" };

/** The page's sentence for a key of `group`, or nothing if the API has added one. */
export function worded(group, key, parameters = {}) {
  const values = Object.entries(parameters).map(([name, value]) => [
    name,
    Object.hasOwn(WORDS, name) ? label(WORDS[name], value) : value,
  ]);
  return label(group, key, "") && t(`${group}.${key}`, Object.fromEntries(values));
}

export function blockerReason({ cause, parameters = {}, reason }) {
  const words = worded("why", cause, parameters);
  return [
    words && h("small", parameters.byChance ? t("blocker.byChance", { words }) : words),
    technical(words ? (parameters.detail ?? parameters.harm) : reason),
  ];
}

export const remedyOf = ({ code, cause }) => label("remedy", cause, label("remedy", code, ""));

export function blockerCell(blocker) {
  const advice = remedyOf(blocker);
  return [
    h("div.row", badge(label("code", blocker.code), "warn"), blocker.pod),
    blockerReason(blocker),
    advice && h("small.remedy", advice),
    liftButton(blocker),
  ];
}

/** Flips the switch that lifts a blocker, or leads to the field. A question without that field offers nothing. */
function liftButton({ cause, option }) {
  const profile = PROFILES[cause];
  const field = profile ? form.querySelector(`[value=${profile}]:enabled`) : option && fieldOf(option);
  if (!field) return null;
  const control = profile ? label("profile", profile) : t(`option.${option}`);
  const isSwitch = field.type === "checkbox";
  const wanted = option !== "keepSpread";

  function onclick() {
    field.closest("details")?.setAttribute("open", "");
    if (!isSwitch) return field.focus();
    if (field.checked !== wanted) field.click();
    form.requestSubmit();
  }

  return actionButton(t(isSwitch ? (wanted ? "lift.on" : "lift.off") : "lift.change", { control }), onclick);
}
