// Shows a long list a page at a time, so that its length costs no layout.

import { h } from "./dom.js";
import { t } from "./language.js";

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
