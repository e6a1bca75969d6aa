// The catalogs, and the one that the cost and catalog views have both chosen.

import { call, outcomeOf } from "../common/api.js";
import { fillSelect, h } from "../common/dom.js";
import { label, t } from "../common/language.js";
import { stored } from "../common/storage.js";

// `chosen` is null from a change of catalog until the new one has come.
export const catalogs = { all: [], chosen: null, problem: null };
const wanted = stored("sessionStorage", "podplan.catalog");
let latest = 0;

export function chooseCatalog(name) {
  wanted.set(name);
  Object.assign(catalogs, { chosen: null, problem: null });
}

/** Reads them afresh, since a new version may have been published. The last call wins. */
export async function loadCatalogs() {
  const turn = ++latest;
  const { value, problem = null } = await outcomeOf(read(wanted.get()));
  if (turn === latest) Object.assign(catalogs, value, { problem });
}

export function drawCatalogChoice(select) {
  const choices = catalogs.all.map(({ name, currency }) => [name, `${name} · ${currency}`]);
  fillSelect(select, choices, catalogs.chosen?.name ?? wanted.get());
}

export const loadingCard = () => h("label.card.progress", h("span", t("catalog.loading")), h("progress"));

/** Only the text that ships with the service has a translation. */
export const describeCatalog = (description) => label("description", description);

async function read(preferred) {
  const list = await call("catalogs", { scope: "preview" });
  const all = list.catalogs.filter(({ status }) => status !== "scheduled");
  const names = all.map(({ name }) => name);
  const name = [preferred, list.default].find((each) => names.includes(each)) ?? names[0] ?? list.default;
  return { all, chosen: await call(`catalogs/${encodeURIComponent(name)}`, { scope: "preview" }) };
}
