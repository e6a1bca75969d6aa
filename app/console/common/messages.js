// Problems and warnings: a label in the page's language, then the API's own sentence.

import { h } from "./dom.js";
import { label, t } from "./language.js";
import { inPageTerms } from "./rewording.js";
import { askForToken } from "./token.js";

const MOST_SHOWN = 20;
const WARNINGS_UNFOLDED = 3;

/** The API writes its sentences in English, and a screen reader has to know that. */
export const sentence = (text, selector = "span") => h(selector, { lang: "en" }, inPageTerms(text));
export const badge = (text, tone) => h("span.badge", { "data-tone": tone }, text);
export const problemTitle = (problem) => label("problem", problem.code, problem.title);

/** A fault's message is the API's, unless the page found the fault itself. */
export const faultMessage = ({ message, messageKey }, selector = "span") =>
  messageKey ? h(selector, t(messageKey)) : sentence(message, selector);

/** `nameOf` gives the name of the field at a fault's path, if the page has such a field. */
export function problemCard(problem, retry, nameOf = () => null) {
  const { code, detail, errors, scope, status } = problem;
  const cure = label("cure", code, "") && t(`cure.${code}`, { status: String(status), detail, scope });
  const mayPass = code === "unreachable" || code === "cancelled" || status === 408 || status >= 500;
  return h(
    "div.card.problem",
    { role: "alert" },
    h("h2", problemTitle(problem)),
    errors.length
      ? shortList(errors, (fault) => faultItem(fault, nameOf(fault.path)))
      : cure
        ? h("p", cure)
        : sentence(detail, "p"),
    scope && h("button", { type: "button", onclick: () => askForToken(scope) }, t("token.enter")),
    mayPass && retry && h("button", { type: "button", onclick: () => retry() }, t("retry")),
  );
}

export function warningsCard(warnings) {
  return (
    warnings.length > 0 &&
    h(
      "details.notice",
      { open: warnings.length <= WARNINGS_UNFOLDED },
      h("summary", t("warnings", { count: warnings.length })),
      shortList(warnings, warningItem),
    )
  );
}

/** A list of the first entries, which says how many it leaves out. */
export function shortList(entries, item) {
  const rest = entries.length - MOST_SHOWN;
  return h(
    "ul.plain",
    entries.slice(0, MOST_SHOWN).map(item),
    rest > 0 && h("li", t("more", { count: rest })),
  );
}

/** Where the API's sentence is about its own reply, the page has its own `advice`. */
function warningItem({ code, message, path, about }) {
  const advice = label("advice", code, "");
  const control = label("option", path, "");
  const isNamed = (advice || inPageTerms(message)).includes(control);
  return h(
    "li",
    about && [badge(about), " "],
    h("b", label("warning", code)),
    " ",
    advice || sentence(message),
    !isNamed && h("small", t("seeControl", { control })),
  );
}

function faultItem(fault, fieldName) {
  const line = fault.line && `${t("line", { line: String(fault.line) })} `;
  return h("li", faultMessage(fault), h("small", fieldName ?? [line, h("code", fault.path)]));
}
