// Sends a snapshot to a planning route, with a progress bar and a way to cancel.

import { call, outcomeOf } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { asJsonString } from "../common/files.js";
import { fileSize } from "../common/format.js";
import { t } from "../common/language.js";

const LONGEST_QUERY = 2000;

/** Fixes the clock, and returns the request as sent, so that it can be repeated as of the same moment. */
export async function uploadWithClock(wanted, holder, controller) {
  const now = wanted.snapshot.now ?? new Date().toISOString();
  const request = { ...wanted, query: { now, ...wanted.query } };
  const outcome = await uploadSnapshot(request, holder, controller);
  // The API refuses a second clock for a file that is an envelope with its own.
  const hasOwnClock = !wanted.query.now && outcome.problem?.errors.some(({ path }) => path === "now");
  return hasOwnClock
    ? { ...(await uploadSnapshot(wanted, holder, controller)), request: wanted }
    : { ...outcome, request };
}

/** `query` holds options as text, and `beside` those that are structures or documents. */
export async function uploadSnapshot(request, holder, controller) {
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

  onProgress(0, request.snapshot.body.size);
  fill(holder, card);
  const outcome = await outcomeOf(send(request, { scope: "plan", signal: controller.signal, onProgress }));
  card.remove();
  return outcome;
}

/** An envelope makes the browser unpack the snapshot, so it is used only for what a query cannot hold. */
async function send({ route, snapshot, query, beside = {} }, options) {
  const asText = Object.entries(beside).map(([name, value]) => [name, JSON.stringify(value)]);
  const whole = { ...query, ...Object.fromEntries(asText) };
  const fitsInQuery =
    !beside.add && !beside.nodeLoad && String(new URLSearchParams(whole)).length <= LONGEST_QUERY;
  if (fitsInQuery) return call(route, { ...options, query: whole, body: snapshot.body });
  const members = asText.map(([name, value]) => `"${name}":${value},`);
  const body = new Blob(["{", ...members, '"snapshot":', await asJsonString(snapshot), "}"]);
  return call(route, { ...options, query, body });
}
