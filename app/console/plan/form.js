// The plan's form: the profiles and presets of GET /profiles, and a saved Prometheus reply for measured load.

import { outcomeOf, Problem } from "../common/api.js";
import { byId, fill, fillSelect, h } from "../common/dom.js";
import { namesOf, onFiles, textOf } from "../common/files.js";
import { label, t } from "../common/language.js";
import { problemCard } from "../common/messages.js";

const MOST_LOAD_BYTES = 32 * 2 ** 20;

const list = byId("plan-profiles");
let described = { profiles: [], thresholdPresets: {} };
let ticked = null;
let loadFile = {}; // the file's name, and its value or a problem

export function setProfiles(reply) {
  described = reply;
  tickProfiles(ticked ?? reply.profiles.filter((profile) => profile.default).map(({ name }) => name));
}

/** With none ticked the option is left out, so that the snapshot's own policy applies. */
export const profilesOption = () => (ticked.size ? { profiles: [...ticked].join(",") } : {});

export function tickProfiles(names) {
  ticked = new Set(names);
  drawProfiles();
}

export function drawProfiles() {
  fill(list, described.profiles.map(checkbox), h("small.unticked", t("plan.noProfiles")));
  markConflicts();
  for (const [option, presets] of Object.entries(described.thresholdPresets)) {
    const select = byId("plan-options").elements[option];
    const choices = Object.entries(presets).map(([name, figures]) => [
      name,
      `${Object.values(figures).join("% / ")}%`,
    ]);
    if (select) fillSelect(select, [["", t("default")], ...choices]);
  }
}

function checkbox({ name }) {
  const onchange = ({ target }) => {
    if (target.checked) ticked.add(name);
    else ticked.delete(name);
    markConflicts();
  };
  const input = h("input", { type: "checkbox", value: name, checked: ticked.has(name), onchange });
  return h("label.choice", { title: name }, input, h("b", label("profile", name)), h("small"));
}

/** A ticked profile disables its conflicts. */
function markConflicts() {
  described.profiles.forEach(({ name, description, conflicts }, index) => {
    const [input, , note] = list.children[index].children;
    const rivals = conflicts.filter((other) => ticked.has(other)).map((other) => label("profile", other));
    input.disabled = rivals.length > 0 && !input.checked;
    note.textContent = input.disabled
      ? t("plan.conflicts", { names: rivals.join(", ") })
      : label("about", name, description);
  });
  list.lastChild.hidden = ticked?.size !== 0;
}

export const nodeLoad = () => (loadFile.value ? { nodeLoad: loadFile.value } : {});

export function drawNodeLoad() {
  const remove = h("button.quiet", { type: "button", onclick: () => changeNodeLoad({}) }, t("form.remove"));
  fill(
    byId("plan-load-chosen"),
    loadFile.problem
      ? problemCard(loadFile.problem)
      : loadFile.value && h("div.row", h("b", loadFile.name), remove),
  );
}

export function chooseNodeLoad(next) {
  loadFile = next;
  drawNodeLoad();
}

function changeNodeLoad(next) {
  chooseNodeLoad(next);
  byId("plan-load").dispatchEvent(new Event("change", { bubbles: true }));
}

async function readJson(files) {
  const text = await textOf(files, MOST_LOAD_BYTES);
  try {
    return JSON.parse(text);
  } catch {
    throw new Problem({ code: "not_json", detail: namesOf(files) });
  }
}

onFiles(byId("plan-load"), byId("plan-load-file"), async (files) =>
  changeNodeLoad({ name: namesOf(files), ...(await outcomeOf(readJson(files))) }),
);
