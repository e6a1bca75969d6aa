// Problems and warnings, in the page's language.

import { badge } from "./cards.js";
import { h } from "./dom.js";
import { label, language, t } from "./language.js";
import { askForToken } from "./token.js";

// Advice on requests and commands, which the page makes itself, and codes for which it has labels.
const REWRITES = [
  [/ \(with curl: [^)]*\)/g, ""],
  [/, so with curl use [^;]*/g, ""],
  [/,(?: and send it)? with --data-binary/g, ""],
  [/,? or(?:, if this is)? an envelope[^;]*/g, ""],
  [/; (?:for emptyDir, )?kubectl drain asks for \S+/g, ""],
  [/(?<=also kept by: ).*/g, (codes) => codes.replace(/\w+/g, (code) => label("code", code))],
  [/given in both the query and the body/g, "given both here and in the dropped file"],
  [/\b([Aa])dd the output of:/g, "$1dd a file to those that you drop, with the output of:"],
];
// An option is known by a "set" before it or by its camel case. In quotes or in a longer name, it is the user's text.
const OPTION = /(?<![\w'"/.=-])(?:(?<=\b[Ss]et )(\w+)(?:=([^\s,;]+))?|([a-z]+[A-Z]\w*))(?![\w/-])/g;
const SWITCHES = new Map([
  ["true", "on"],
  ["false", "off"],
]);
const MOST_SHOWN = 20;
const WARNINGS_UNFOLDED = 3;

const isEnglish = () => language().tag === "en";
export const problemTitle = (problem) => label("problem", problem.code, problem.title);

/** Text as the API wrote it, folded away. It is English, and a screen reader has to know that. */
export const technical = (text, open = false) =>
  text && h("details.technical", { open }, h("summary", t("technical")), h("span", { lang: "en" }, text));

/** A sentence that the API gives without a code. Only the English page can show it as its own. */
export const sentence = (text, selector = "span") =>
  text && (isEnglish() ? h(selector, inPageTerms(text)) : technical(text));

/** The page words the faults that it finds itself and, in other languages, those of a field with a `format`. */
export function faultMessage({ message, messageKey }, format) {
  if (messageKey) return h("span", t(messageKey));
  if (isEnglish()) return sentence(message);
  return [format && h("span", t(`format.${format}`)), technical(message, !format)];
}

/** `nameOf` gives the name of the field at a fault's path, if the page has such a field. */
export function problemCard(problem, retry, nameOf = () => null) {
  const { code, detail, errors, scope, status, file, isForStatements } = problem;
  const cure = label("cure", code, "") && t(`cure.${code}`, { status: String(status), detail, scope });
  const mayPass = ["unreachable", "cancelled", "slow"].includes(code) || status === 408 || status >= 500;
  return h(
    "div.card.problem",
    { role: "alert" },
    h("h2", file && `${file}: `, problemTitle(problem)),
    errors.length
      ? shortList(errors, (fault) => faultItem(fault, nameOf(fault.path)))
      : cure
        ? h("p", cure)
        : faultMessage({ message: detail }),
    isForStatements && h("a", { href: "#statements" }, t("token.forStatements")),
    scope && h("button", { type: "button", onclick: () => askForToken(scope, code) }, t("token.enter")),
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

/** The English page has its own `advice` only where the API's sentence is about routes, replies or commands. */
function warningItem({ code, message, path, about, names = [], count }) {
  const advice = label("advice", code, "");
  const control = label("option", path, "");
  const listed = count > names.length ? [...names, t("more", { count: count - names.length })] : names;
  const isNamed = (advice || inPageTerms(message)).includes(control);
  return h(
    "li",
    about && [badge(about), " "],
    h("b", label("warning", code)),
    " ",
    advice ? [advice, count && h("small", listed.join(", "))] : sentence(message),
    !isNamed && h("small", t("seeControl", { control })),
    advice && technical(message),
  );
}

function faultItem(fault, fieldName) {
  const line = fault.line && `${t("line", { line: String(fault.line) })} `;
  return h("li", faultMessage(fault), h("small", fieldName ?? [line, h("code", fault.path)]));
}

/** The API's sentences are written for those who call it. This makes them speak of the page. */
function inPageTerms(text) {
  return REWRITES.reduce((rest, [from, to]) => rest.replace(from, to), text).replace(OPTION, asControl);
}

function asControl(whole, setOption, value, namedOption) {
  const control = label("option", setOption ?? namedOption, null);
  if (!control) return whole;
  return value ? `“${control}” to ${SWITCHES.get(value) ?? value}` : `“${control}”`;
}
