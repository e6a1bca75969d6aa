// The API's sentences are written for those who call it. These rules make them speak of the page.

import { label } from "./language.js";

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

export function inPageTerms(text) {
  return REWRITES.reduce((rest, [from, to]) => rest.replace(from, to), text).replace(OPTION, asControl);
}

function asControl(whole, setOption, value, namedOption) {
  const control = label("option", setOption ?? namedOption, null);
  if (!control) return whole;
  return value ? `“${control}” to ${SWITCHES.get(value) ?? value}` : `“${control}”`;
}
