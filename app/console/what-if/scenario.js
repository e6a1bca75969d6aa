// The form of the what-if view. Each ticked section adds to one scenario.

import { byId, fillSelect } from "../common/dom.js";
import { typed } from "../common/fields.js";
import { qualifiedName } from "../common/format.js";
import { t } from "../common/language.js";
import { Editor } from "../editor/editor.js";
import { ZONE_LABEL } from "../snapshot/objects.js";
import { Picker } from "./picker.js";

const EXAMPLE_MANIFEST = `kind: Deployment
metadata:
  name: recommender
spec:
  replicas: 7
  template:
    spec:
      containers:
        - name: app
          resources:
            requests: {cpu: 3}
`;
const TYPING_PAUSE_MS = 600;

const form = byId("what-if-options");
const pickers = Object.fromEntries(
  ["drain", "fail", "makeRoom"].map((name) => [name, new Picker(byId(`what-if-${name}`))]),
);
const like = byId("what-if-like");
const count = byId("what-if-count");
const zone = byId("what-if-zone");
let timer;

export const manifest = new Editor(byId("what-if-manifest"), "whatIf.manifest", () => {
  clearTimeout(timer);
  timer = setTimeout(() => form.dispatchEvent(new Event("change")), TYPING_PAUSE_MS);
});
manifest.onDrop(byId("what-if-manifest"));

const tick = (section) => form.querySelector(`[data-section="${section}"]`);

export const describeNode = ({ instanceType, zone }) => [instanceType, zone].filter(Boolean).join(" · ");

/** The options of the ticked sections that are filled in. */
export function readScenario() {
  const sections = {
    drain: pickers.drain.names,
    fail: [...(zone.value ? [`${ZONE_LABEL}=${zone.value}`] : []), ...pickers.fail.names],
    add: manifest.text.trim() && manifest.text,
    addNodes: like.value ? [{ like: like.value, count: typed(count.value) }] : [],
    makeRoom: pickers.makeRoom.names,
  };
  const chosen = Object.fromEntries(
    Object.entries(sections).filter(([name, value]) => tick(name).checked && value.length),
  );
  return chosen.drain ? { ...chosen, safe: byId("what-if-safe").checked } : chosen;
}

/** Offers the nodes, zones and Pending pods of a cluster. */
export function drawScenario({ nodes = [], pending = [] }) {
  const ofNodes = nodes.map((node) => [node.name, describeNode(node)]);
  const zones = [
    ...Map.groupBy(
      nodes.filter((node) => node.zone),
      (node) => node.zone,
    ),
  ];
  const alike = [...Map.groupBy(ofNodes, ([name, note]) => note || name).values()];
  pickers.drain.suggest(ofNodes);
  pickers.fail.suggest(ofNodes);
  pickers.makeRoom.suggest(pending.map((pod) => [qualifiedName(pod)]));
  for (const picker of Object.values(pickers)) picker.draw();
  fillSelect(zone, [
    ["", t("whatIf.noZone")],
    ...zones.map(([name, { length }]) => [name, t("whatIf.zoneSize", { name, count: length })]),
  ]);
  zone.closest("label").hidden = !zones.length;
  fillSelect(
    like,
    alike.map(([[name, note]]) => [name, note ? `${name} · ${note}` : name]),
  );
}

/** Forgets the names of the last cluster. */
export function clearNames() {
  for (const picker of Object.values(pickers)) picker.set([]);
  zone.value = "";
}

/** Loses a zone, and fills in the other sections so that ticking one is enough. */
export function useExample({ nodes, pending }) {
  pickers.drain.set([nodes[1].name]);
  pickers.makeRoom.set(pending.map(qualifiedName));
  zone.value = nodes[0].zone;
  if (!manifest.text.trim()) manifest.replace(EXAMPLE_MANIFEST);
  for (const box of form.querySelectorAll("[data-section]")) box.checked = box === tick("fail");
}

export function makeRoomFor(pod) {
  pickers.makeRoom.set([...pickers.makeRoom.names, pod]);
  tick("makeRoom").checked = true;
}
