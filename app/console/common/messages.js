// Problems and warnings: a label in the page's language, then the API's own sentence.

import { h } from "./dom.js";
import { label, t } from "./language.js";
import { askForToken } from "./token.js";

const MOST_SHOWN = 20;
const WARNINGS_UNFOLDED = 3;

/** The API writes its sentences in English, and a screen reader has to know that. */
export const sentence = (text, selector = "span") => h(selector, { lang: "en" }, text);
export const badge = (text, tone) => h("span.badge", { "data-tone": tone }, text);
export const problemTitle = (problem) => label("problem", problem.code, problem.title);

export function problemCard(problem, retry) {
  const { code, detail, errors, scope, status } = problem;
  const cure = label("cure", code, "") && t(`cure.${code}`, { status: String(status), detail });
  const mayPass = code === "unreachable" || code === "cancelled" || status === 408 || status >= 500;
  return h(
    "div.card.problem",
    { role: "alert" },
    h("h2", problemTitle(problem)),
    errors.length ? shortList(errors, faultItem) : cure ? h("p", cure) : sentence(detail, "p"),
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
      shortList(warnings, ({ code, message }) =>
        h("li", h("b", label("warning", code)), " ", sentence(message)),
      ),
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

function faultItem({ path, message, line }) {
  return h(
    "li",
    sentence(message),
    h("small", line && `${t("line", { line: String(line) })} `, h("code", path)),
  );
}
