// The catalogs, and the one that the cost and catalog views have both chosen.

import { call, outcomeOf } from "../common/api.js";
import { fillSelect } from "../common/dom.js";
import { label } from "../common/language.js";

export const catalogs = { all: [], chosen: null, problem: null };
let latest = 0;

/** Reads them afresh, since a new version may have been published. The last call wins. */
export async function loadCatalogs(name = catalogs.chosen?.name) {
  const turn = ++latest;
  const { value, problem = null } = await outcomeOf(read(name));
  if (turn === latest) Object.assign(catalogs, value, { problem });
}

export function drawCatalogChoice(select) {
  const choices = catalogs.all.map(({ name, currency }) => [name, `${name} · ${currency}`]);
  fillSelect(select, choices, catalogs.chosen?.name);
}

/** Only the text that ships with the service has a translation. */
export const describeCatalog = (description) => label("description", description);

async function read(wanted) {
  const list = await call("catalogs", { scope: "preview" });
  const all = list.catalogs.filter(({ status }) => status !== "scheduled");
  const names = all.map(({ name }) => name);
  const name = [wanted, list.default].find((each) => names.includes(each)) ?? names[0] ?? list.default;
  return { all, chosen: await call(`catalogs/${encodeURIComponent(name)}`, { scope: "preview" }) };
}
