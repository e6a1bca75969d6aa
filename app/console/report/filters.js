// What the reader has narrowed a plan to. It is kept apart from the page, so that it outlives a redraw.

export class Filters {
  tab = null;
  #groups = new Map();

  /** Lists in one group share their search, and their facets of the same name. */
  group(name) {
    if (!this.#groups.has(name))
      this.#groups.set(name, { search: "", chosen: {}, places: {}, isOpen: false });
    return this.#groups.get(name);
  }
}

/**
 * A facet is `{name, all, value, text, isName}`: the title for no choice, a row's value, and a value's label.
 * A searched word that is the whole value of an `isName` facet matches that value alone,
 * so that team-3 does not find team-30, nor a node the pods that land on it.
 */
export function matcher(rows, facets, searchText) {
  const named = facets.filter(({ isName }) => isName);
  let texts;

  function wordTest(word, names) {
    if (names.has(word)) return (row) => named.some(({ value }) => value(row) === word);
    texts ??= new Map(rows.map((row) => [row, searchText(row).toLowerCase()]));
    return (row) => texts.get(row).includes(word);
  }

  /** Returns the matching rows, and for each facet the rows that pass all but that facet. */
  return ({ search, chosen }, names) => {
    const tests = search
      .toLowerCase()
      .split(/\s+/)
      .filter(Boolean)
      .map((word) => wordTest(word, names));
    const found = rows.filter((row) => tests.every((test) => test(row)));
    const active = facets.filter(({ name }) => chosen[name]);
    const passing = (some) =>
      found.filter((row) => some.every(({ name, value }) => value(row) === chosen[name]));
    return {
      matches: passing(active),
      candidates: facets.map((facet) => passing(active.filter((other) => other !== facet))),
    };
  };
}
