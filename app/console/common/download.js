// Saves files: text, JSON and CSV.

import { h } from "./dom.js";

const RUNS_AS_FORMULA = /^(['\t\r\n]|\s*[=+\-@＝＋－＠])/;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel guesses a legacy encoding

export function downloadJson(name, value) {
  downloadFile(name, JSON.stringify(value, null, 2), "application/json");
}

/** `fields` maps each heading to a function of the row. */
export function downloadCsv(name, fields, rows) {
  const readers = Object.values(fields);
  const lines = [Object.keys(fields), ...rows.map((row) => readers.map((read) => read(row)))];
  downloadFile(
    name,
    BYTE_ORDER_MARK + lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join(""),
    "text/csv",
  );
}

function csvField(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = RUNS_AS_FORMULA.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** `content` is text or a Blob. */
export function downloadFile(name, content, type = "application/octet-stream") {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
