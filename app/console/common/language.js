// The page's words, in the chosen language.

import en from "../locales/en/index.js";
import zh from "../locales/zh/index.js";
import zhSteps from "../locales/zh/steps.js";
import { stored } from "./storage.js";

const LANGUAGES = [
  { tag: "en", name: "English", words: en },
  { tag: "zh-Hans", name: "中文", words: zh, translateStep: zhSteps },
];
const choice = stored("localStorage", "podplan.language");
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }); // Chinese groups digits alike

let current = preferred();

function preferred() {
  const wanted = [choice.get() ?? "", ...navigator.languages].map((tag) => tag.slice(0, 2));
  const known = wanted.map((start) => LANGUAGES.find(({ tag }) => tag.slice(0, 2) === start));
  return known.find(Boolean) ?? LANGUAGES[0];
}

export const language = () => current;
export const otherLanguage = () => LANGUAGES.find((each) => each !== current);
export const number = (value) => numbers.format(value);

export function switchLanguage() {
  current = otherLanguage();
  choice.set(current.tag);
}

/** A message with its `{placeholders}` filled. One given as `[singular, plural]` goes by `count`. */
export function t(key, values = {}) {
  const entry = current.words[key];
  const message = Array.isArray(entry) ? entry[values.count === 1 ? 0 : 1] : entry;
  return message.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** The label of one of the API's codes. The API may add codes, so an unknown one has a fallback. */
export const label = (group, code, fallback = code) => current.words[`${group}.${code}`] ?? fallback;

/** Fills every element that names a message in `data-text`, `data-label` or `data-placeholder`. */
export function translatePage(root = document) {
  document.documentElement.lang = current.tag;
  for (const each of root.querySelectorAll("[data-text]")) each.textContent = t(each.dataset.text);
  for (const each of root.querySelectorAll("[data-label]")) each.ariaLabel = t(each.dataset.label);
  for (const each of root.querySelectorAll("[data-placeholder]"))
    each.placeholder = t(each.dataset.placeholder);
}
