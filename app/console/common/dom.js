// Builds elements. A string child always becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.note.small", {title: "…", onclick}, ...children)`. The attributes may be left out. */
export const h = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

/** Replaces the children. Arrays are flattened, and empty values are skipped. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** Like `fill`, but the keyboard's focus and the open folds pass to the new elements that read the same. */
export function redraw(root, ...children) {
  const kept = [...keysIn(root)].filter(
    ([, each]) => each === document.activeElement || each.tagName === "SUMMARY",
  );
  const focused = root.contains(document.activeElement) && document.activeElement;
  const successors = keysIn(fill(root, children));
  for (const [key, old] of kept)
    if (old.tagName === "SUMMARY" && successors.has(key))
      successors.get(key).parentElement.open = old.parentElement.open;
  if (!focused) return;
  root.tabIndex = -1;
  (successors.get(kept.find(([, each]) => each === focused)?.[0]) ?? root).focus({ preventScroll: true });
}

function keysIn(root) {
  const controls = root.querySelectorAll("a, button, input, select, details:not(.problem *) > summary");
  const alike = Map.groupBy(controls, (each) => each.id || each.ariaLabel || each.textContent);
  return new Map([...alike].flatMap(([name, all]) => all.map((each, index) => [`${index} ${name}`, each])));
}

/** Shows the page's one dialog for details, or changes what it holds. */
export function openDetail(title, content) {
  byId("detail-title").textContent = title;
  redraw(byId("detail-result"), content);
  if (!byId("detail").open) byId("detail").showModal();
}

/** Replaces a select's options with `[value, text]` pairs, and keeps the choice if it is still there. */
export function fillSelect(select, choices, chosen = select.value) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  fill(select, options);
}

function builder(namespace) {
  return (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElementNS(namespace, tag);
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    if (classes.length) element.classList.add(...classes);
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      // The content security policy forbids style attributes, so geometry goes through custom properties.
      else if (name.startsWith("--")) element.style.setProperty(name, value);
      else if (value === true) element.setAttribute(name, "");
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
    return fill(element, rest);
  };
}
