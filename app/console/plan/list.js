// A table that can be searched, narrowed, paged and downloaded.

import { fill, fillSelect, h } from "../common/dom.js";
import { downloadCsv } from "../common/download.js";
import { number, t } from "../common/language.js";
import { pager } from "../common/pager.js";
import { table, tableRow } from "../common/table.js";

/**
 * `fields` are the CSV's columns, and the search looks in the facets' labels and in all but the `unsearched`.
 * A facet is `{all, value, text}`: the title for no choice, a row's value, and a value's label.
 * `heading(row, previous)` may return a line to put above a row.
 */
export function filteredList({
  name,
  rows,
  columns,
  fields,
  facets,
  heading,
  unsearched = [],
  pageSize = 50,
}) {
  const view = table(columns, [], "table.stacked");
  const nothing = h("p.nothing", t("list.noMatch"));
  const pages = pager(pageSize, drawPage);
  const search = h("input", {
    type: "search",
    placeholder: t("list.search"),
    "aria-label": t("list.search"),
  });
  const selects = facets.map((facet) => facetSelect(facet, rows));
  const searched = Object.keys(fields).filter((field) => !unsearched.includes(field));
  let texts;
  let matches = rows;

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
    const labels = facets.map(({ value, text }) => text(value(row)));
    // Joined by slashes, so that namespace/name finds a pod.
    return [...values, ...labels].join("/").toLowerCase();
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = selects.map((select) => select.value);
    if (words.length) texts ??= rows.map(searchText);
    matches = rows.filter(
      (row, index) =>
        facets.every(({ value }, at) => !chosen[at] || value(row) === chosen[at]) &&
        words.every((word) => texts[index].includes(word)),
    );
    pages.show(matches, 0);
  }

  const download = h(
    "button",
    { onclick: () => downloadCsv(`${name}.csv`, fields, matches) },
    t("list.downloadCsv"),
  );
  pages.show(rows);
  return [h("div.filters", { oninput: filter }, search, selects, download), view, nothing, pages.element];
}

function facetSelect({ all, value, text }, rows) {
  const choices = [...Map.groupBy(rows, value)].map(([each, group]) => [
    each,
    `${text(each)} (${number(group.length)})`,
  ]);
  return fillSelect(h("select", { "aria-label": all, hidden: choices.length < 2 }), [["", all], ...choices]);
}
