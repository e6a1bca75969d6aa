// Sends a snapshot to be planned, with a progress bar and a way to cancel.

import { call, outcomeOf } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { fileSize } from "../common/format.js";
import { t } from "../common/language.js";

export async function uploadSnapshot({ body, query }, holder, controller) {
  const text = h("span", { id: `${holder.id}-stage` });
  const bar = h("progress", { "aria-labelledby": text.id });
  const cancel = h("button", { onclick: () => controller.abort() }, t("cancel"));
  const card = h("div.card.progress", text, bar, cancel);

  function onProgress(sent, total) {
    const isSent = sent === total;
    text.textContent = isSent
      ? t("plan.planning")
      : t("plan.uploading", { sent: fileSize(sent), total: fileSize(total) });
    if (isSent) bar.removeAttribute("value");
    else bar.value = sent / total;
  }

  onProgress(0, body.size);
  fill(holder, card);
  const request = { scope: "plan", query, body, signal: controller.signal, onProgress };
  const outcome = await outcomeOf(call("deschedule-plan", request));
  card.remove();
  return outcome;
}
