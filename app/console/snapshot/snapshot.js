// The snapshot that the planning views share, and the drop zone that takes it.

import { outcomeOf } from "../common/api.js";
import { byId } from "../common/dom.js";
import { bodyOf, namesOf, onFiles } from "../common/files.js";
import { fileSize } from "../common/format.js";
import { t } from "../common/language.js";

// A snapshot is `{name, body}`, and an example also has its own clock in `now`.
// `instanceTypes` is added from the first reply about it.
let current = null;
let own = null; // the last one that the user gave, which an example does not replace
let problem = null;
const changes = new EventTarget();

export const snapshot = () => current;
export const snapshotProblem = () => problem;
export const onSnapshotChange = (listener) => changes.addEventListener("change", listener);

export function useSnapshot(next, nextProblem = null) {
  current = next;
  problem = nextProblem;
  changes.dispatchEvent(new Event("change"));
}

/** There is one drop zone, and it moves to the view that is shown. */
export function drawSnapshot(holder) {
  if (byId("snapshot").parentElement !== holder) holder.prepend(byId("snapshot"));
  byId("snapshot-name").textContent = current?.name ?? t("snapshot.drop");
  byId("snapshot-size").textContent = current
    ? t("snapshot.replace", { size: fileSize(current.body.size) })
    : t("snapshot.formats");
  byId("snapshot-restore").hidden = !own || own === current;
  byId("snapshot-restore").textContent = own && t("snapshot.restore", own);
}

onFiles(byId("planning-views"), byId("snapshot-file"), async (files) => {
  const { value: body, problem: refusal } = await outcomeOf(bodyOf(files));
  if (body) own = { name: namesOf(files), body };
  useSnapshot(body ? own : null, refusal);
});
byId("snapshot-restore").addEventListener("click", () => useSnapshot(own));
