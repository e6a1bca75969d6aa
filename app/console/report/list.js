// A table that can be searched, narrowed, paged and downloaded.

import { fill, fillSelect, h } from "../common/dom.js";
import { downloadCsv } from "../common/files.js";
import { label, number, t } from "../common/language.js";
import { pager, table, tableRow } from "../common/table.js";
import { matcher, valuesOf } from "./filters.js";

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** `names` are set apart by spaces. `partOf` leads from a row to where they are. */
export const fieldsNamed = (names, partOf = (row) => row) =>
  Object.fromEntries(names.split(" ").map((name) => [name, (row) => partOf(row)[name]]));

export function codeFacet(name, value = (row) => row[name]) {
  return { name, all: t(`all.${name}`), value, text: (code) => label(name, code) };
}

export const nameFacet = (name, value) => ({ ...codeFacet(name, value), text: (each) => each, isName: true });

/**
 * `fields` are the CSV's columns, and the search looks in the facets' labels and in all but the `unsearched`.
 * `headings(matches)` may return a function that gives the line to put above a row, from it and the one before.
 * `state` is a group of `Filters`, and `names` holds the cluster's namespaces and nodes.
 * Nothing is drawn until `refresh`, which returns the number of matches.
 */
export function filteredList(list, { state, names, onChange }) {
  const { name, rows, columns, fields, facets, headings, unsearched = [], pageSize = 50 } = list;
  const view = table(columns, []);
  const nothing = h("p.nothing", t("list.noMatch"));
  const pages = pager(pageSize, drawPage, (state.places[name] ??= { page: 0 }));
  const searched = Object.keys(fields).filter((field) => !unsearched.includes(field));
  const match = matcher(rows, facets, searchText);
  const search = h("input", {
    type: "search",
    placeholder: t("list.search"),
    "aria-label": t("list.search"),
    oninput: () => change({ search: search.value }),
  });
  const selects = facets.map((facet) =>
    h("select", {
      "aria-label": facet.all,
      oninput: ({ target }) => change({ chosen: { ...state.chosen, [facet.name]: target.value } }),
    }),
  );
  const clear = h("button.quiet", { onclick: () => change({ search: "", chosen: {} }) }, t("list.clear"));
  const download = h("button.download", { onclick: () => downloadCsv(`${name}.csv`, fields, matches) });
  const varies = facets.map((facet) => new Set(rows.flatMap((row) => valuesOf(facet, row))).size > 1);
  let matches;
  let heading;

  function change(changed) {
    Object.assign(state, changed);
    for (const place of Object.values(state.places)) place.page = 0;
    onChange();
  }

  function refresh() {
    const result = match(state, names);
    matches = result.matches;
    heading = headings?.(matches);
    if (search.value !== state.search) search.value = state.search;
    facets.forEach((facet, index) => {
      const chosen = state.chosen[facet.name] ?? "";
      fillSelect(selects[index], facetChoices(facet, result.candidates[index], chosen), chosen);
      selects[index].hidden = !chosen && !varies[index];
    });
    clear.hidden = !state.search && !facets.some((facet) => state.chosen[facet.name]);
    download.textContent = t("list.downloadCsv", { count: matches.length });
    pages.show(matches);
    return matches.length;
  }

  function drawPage(shown) {
    const lines = shown.map((row, index) => {
      const title = heading?.(row, shown[index - 1]);
      return [title && h("tr.group", h("th", { colspan: columns.length }, title)), tableRow(columns, row)];
    });
    fill(view.tBodies[0], lines);
    nothing.hidden = shown.length > 0;
  }

  function searchText(row) {
    const values = searched.map((field) => fields[field](row));
    const labels = facets.flatMap((facet) => valuesOf(facet, row).map(facet.text));
    // Joined by slashes, so that namespace/name finds a pod.
    return [...values, ...labels].join("/");
  }

  const foot = h("div.heading", download, pages.element);
  return { elements: [h("div.filters", search, selects, clear), view, nothing, foot], refresh };
}

/** The chosen value stays on offer even when no row has it. */
function facetChoices(facet, rows, chosen) {
  const found = rows.flatMap((row) => valuesOf(facet, row));
  const groups = Map.groupBy(found, (each) => each);
  const values = [...new Set([chosen, ...groups.keys()])].filter(Boolean).sort(inOrder);
  const choice = (each) => [each, `${facet.text(each)} (${number(groups.get(each)?.length ?? 0)})`];
  return [["", facet.all], ...values.map(choice)];
}
