// Makes the buttons of a tab list work by click and by arrow key. Each names its panel in `aria-controls`.

/** Returns a function that selects a tab by its index. */
export function connectTabs(list, onSelect, first = 0) {
  const tabs = [...list.children];

  function show(index) {
    for (const tab of tabs) {
      const isChosen = tab === tabs[index];
      const panel = list.parentElement.querySelector(`#${tab.getAttribute("aria-controls")}`);
      tab.id = `${panel.id}-tab`;
      tab.ariaSelected = String(isChosen);
      tab.tabIndex = isChosen ? 0 : -1;
      panel.hidden = !isChosen;
      panel.setAttribute("aria-labelledby", tab.id);
    }
  }

  function select(index) {
    show(index);
    onSelect(index);
  }

  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => select(index));
    tab.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      const next = (step + tabs.length) % tabs.length;
      tabs[next].focus();
      select(next);
    });
  });
  show(first);
  return select;
}
