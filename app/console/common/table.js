// Tables from columns of `{title, cell, numeric}`. At phone width a `.stacked` one turns its rows into blocks.

import { fill, h } from "./dom.js";
import { pager } from "./pager.js";

const ROWS_ON_A_PAGE = 10;

export function table(columns, rows, selector = "table") {
  const heads = columns.map(({ title, numeric }) =>
    h(numeric ? "th.numeric" : "th", { scope: "col" }, title),
  );
  return h(
    selector,
    h("thead", h("tr", heads)),
    h(
      "tbody",
      rows.map((row) => tableRow(columns, row)),
    ),
  );
}

export function tableRow(columns, row) {
  const cells = columns.map(({ title, cell, numeric }) =>
    h(numeric ? "td.numeric" : "td", { "data-title": title }, cell(row)),
  );
  return h("tr", cells);
}

export function pagedTable(columns, rows) {
  const holder = h("div");
  const pages = pager(ROWS_ON_A_PAGE, (shown) => fill(holder, table(columns, shown, "table.stacked")));
  pages.show(rows);
  return [holder, pages.element];
}
