// The parts that the cards of every view are made of.

import { h } from "./dom.js";
import { t } from "./language.js";

export const badge = (text, tone) => h("span.badge", { "data-tone": tone }, text);
export const actionButton = (text, onclick) => h("button.lift", { onclick }, text);
export const titled = (title, note) => h("div", h("h2", title), h("small", note));
export const emptyCard = (title, text, ...rest) => h("div.empty", h("h2", title), text && h("p", text), rest);

/** `pairs` are a message's key and a value. One without a value is left out. */
export function termList(pairs, selector = "dl.terms") {
  const given = pairs.filter(([, value]) => value);
  const entries = given.map(([key, value]) => h("div", h("dt", t(key)), h("dd", value)));
  return given.length > 0 && h(selector, entries);
}
