// The requests of the statements view. Each is a GET.

import { call } from "../common/api.js";

export const scope = "finance";

// Most visitors have no such token and can still try the example, so the page does not ask for one at once.
const read = (path, query, options) => call(path, { scope, query, asksForToken: false, ...options });
const pathOf = ({ account, month }) =>
  `statements/${encodeURIComponent(account)}/${encodeURIComponent(month)}`;

export const listStatements = (query, signal) => read("statements", query, { signal });
export const readStatement = (chosen, signal) => read(pathOf(chosen), { label: chosen.label }, { signal });
export const readExport = ({ month, account }) =>
  read("statements/export", { month, account }, { isFile: true });

export function readPods(statement, line, cursor) {
  return read(`${pathOf(statement)}/pods`, {
    ...Object.fromEntries(new URLSearchParams(line.podsQuery)),
    cursor,
  });
}
