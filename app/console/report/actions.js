// The downloads with which an operator carries a plan out.

import { h } from "../common/dom.js";
import { downloadFile, downloadJson } from "../common/download.js";
import { t } from "../common/language.js";

/** `name` is that of the files. */
export function actionBar(name, { script, ...plan }) {
  const hasSteps = script && (plan.evictions.length > 0 || plan.summary.cordon.length > 0);
  return h(
    "footer.actions",
    h(
      "div.row",
      hasSteps &&
        h("button.primary", { onclick: () => downloadFile(`${name}.sh`, script) }, t("plan.downloadScript")),
      h("button", { onclick: () => downloadJson(`${name}.json`, plan) }, t("plan.downloadJson")),
    ),
    hasSteps && h("small", t("plan.scriptHelp"), h("code", `sh ${name}.sh --dry-run`)),
  );
}
