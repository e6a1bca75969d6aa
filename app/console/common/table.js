// Tables from columns of `{title, cell, numeric}`, and pages, so that a long list costs no layout.

import { fill, h } from "./dom.js";
import { money } from "./format.js";
import { number, t } from "./language.js";

const ROWS_ON_A_PAGE = 10;

export const figureColumn = (title, cell) => ({ title, cell, numeric: true });

/** A figure that a row lacks is a dash. */
const fieldColumn = (write) => (title, field) =>
  figureColumn(title, (row) => (row[field] == null ? "–" : write(row[field])));
export const countColumn = fieldColumn(number);
export const moneyColumn = fieldColumn(money);

/** A column that is false is left out. At phone width, a `.stacked` table turns its rows into blocks. */
export function table(columns, rows, selector = "table.stacked") {
  const shown = columns.filter(Boolean);
  const heads = shown.map(({ title, numeric }) => h(numeric ? "th.numeric" : "th", { scope: "col" }, title));
  const lines = rows.map((row) => tableRow(shown, row));
  return h(selector, h("thead", h("tr", heads)), h("tbody", lines));
}

export function tableRow(columns, row) {
  const cells = columns.map(({ title, cell, numeric }) =>
    h(numeric ? "td.numeric" : "td", { "data-title": title }, cell(row)),
  );
  return h("tr", cells);
}

export function pagedTable(columns, rows) {
  const holder = h("div");
  const pages = pager(ROWS_ON_A_PAGE, (shown) => fill(holder, table(columns, shown)));
  pages.show(rows);
  return [holder, pages.element];
}

/** `draw` gets each page's rows. `place.page` is the caller's, so that it can outlive a redraw. */
export function pager(size, draw, place = { page: 0 }) {
  let rows = [];
  const range = h("span", { "aria-live": "polite" });
  const lastPage = () => Math.max(0, Math.ceil(rows.length / size) - 1);
  const moves = [
    ["first", "«", () => 0],
    ["previous", "‹", () => place.page - 1],
    ["next", "›", () => place.page + 1],
    ["last", "»", lastPage],
  ];
  const buttons = moves.map(([name, sign, page]) =>
    h("button", { "aria-label": t(`page.${name}`), onclick: () => turnTo(page()) }, sign),
  );
  const element = h("div.pager", range, buttons);

  function turnTo(page) {
    place.page = Math.max(0, Math.min(page, lastPage()));
    const start = place.page * size;
    const shown = rows.slice(start, start + size);
    element.hidden = rows.length <= size;
    range.textContent = t("page.range", { from: start + 1, to: start + shown.length, count: rows.length });
    // Not `disabled`, which would drop the keyboard's focus on the last page.
    buttons.forEach(
      (button, index) => (button.ariaDisabled = String(place.page === (index < 2 ? 0 : lastPage()))),
    );
    draw(shown);
  }

  return {
    element,
    show(newRows, page = place.page) {
      rows = newRows;
      turnTo(page);
    },
  };
}
