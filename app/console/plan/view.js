// The plan view: sends a snapshot with the chosen options, and shows the plan.

import { call, outcomeOf } from "../common/api.js";
import { byId, fill, h } from "../common/dom.js";
import { markFields, optionsOf } from "../common/fields.js";
import { bodyOf, namesOf, onFiles } from "../common/files.js";
import { fileSize } from "../common/format.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { EXAMPLE_NOW, EXAMPLE_PROFILES, exampleSnapshot } from "./example.js";
import { explain } from "./explanation.js";
import { drawProfiles, setProfiles, tickProfiles } from "./profiles.js";
import { planCards } from "./report.js";
import { uploadSnapshot } from "./upload.js";

export const scope = "plan";
const MOST_BYTES_RESENT_UNASKED = 2_000_000;

const options = byId("plan-options");
const result = byId("plan-result");
let snapshot = null; // {name, body}
let outcome = {}; // a value or a problem, and the request that got it
let inFlight = null;
let isOutdated = false;
let hasProfiles = false;

export async function load() {
  if (!hasProfiles) {
    const { value, problem } = await outcomeOf(call("profiles", { scope }));
    if (problem) return show({ problem });
    hasProfiles = true;
    setProfiles(value);
    show({});
  }
  const awaitedAccess = !outcome.request || outcome.problem?.scope;
  if (snapshot && awaitedAccess && !inFlight) await plan();
}

export function draw() {
  drawProfiles();
  drawSnapshot();
  show(outcome);
}

async function plan() {
  inFlight?.abort();
  const controller = (inFlight = new AbortController());
  const request = { body: snapshot.body, query: optionsOf(options) };
  setOutdated(false);
  result.ariaBusy = "true";
  byId("plan-status").textContent = t("plan.planning");
  const answer = await uploadSnapshot(request, byId("plan-progress"), controller);
  if (inFlight !== controller) return;
  inFlight = null;
  show({ ...answer, request });
  if (isOutdated && !controller.signal.aborted) optionsChanged();
}

// An abandoned plan would still hold one of the server's few places, so a change waits for the one in flight.
function optionsChanged() {
  if (!snapshot) return;
  if (inFlight || snapshot.body.size > MOST_BYTES_RESENT_UNASKED) setOutdated(true);
  else plan();
}

function setOutdated(value) {
  isOutdated = value;
  byId("plan-stale").hidden = !value;
}

function use(name, body) {
  snapshot = { name, body };
  drawSnapshot();
  show({});
  return hasProfiles ? plan() : load();
}

function refuse(problem) {
  inFlight?.abort();
  inFlight = snapshot = null;
  drawSnapshot();
  show({ problem });
}

function drawSnapshot() {
  byId("plan-name").textContent = snapshot?.name ?? t("plan.drop");
  byId("plan-size").textContent = snapshot
    ? t("plan.replace", { size: fileSize(snapshot.body.size) })
    : t("plan.formats");
  byId("plan-run").disabled = !snapshot;
}

function show(next) {
  const { value, problem, request } = (outcome = next);
  result.ariaBusy = String(inFlight !== null);
  markFields(options, problem?.errors);
  if (value)
    fill(
      result,
      planCards(value, (pod) => explain(pod, request)),
    );
  else fill(result, problem ? problemCard(problem, request ? plan : load) : !snapshot && welcome());
  byId("plan-status").textContent = value
    ? t("plan.status", value.summary)
    : problem
      ? problemTitle(problem)
      : "";
}

function welcome() {
  const command = "kubectl get nodes,pods,pdb -A -o json > cluster.json";
  return h("div.empty", h("h2", t("plan.emptyTitle")), h("p", t("plan.empty")), h("code.command", command));
}

onFiles(byId("plan-view"), byId("plan-file"), async (files) => {
  const { value, problem } = await outcomeOf(bodyOf(files));
  if (problem) return refuse(problem);
  if (options.elements.now.value === EXAMPLE_NOW) options.elements.now.value = "";
  return use(namesOf(files), value);
});
byId("plan-example").addEventListener("click", () => {
  options.reset();
  options.elements.now.value = EXAMPLE_NOW;
  options.elements.safe.checked = true;
  tickProfiles(EXAMPLE_PROFILES);
  use("example.json", new Blob([JSON.stringify(exampleSnapshot())]));
});
options.addEventListener("change", optionsChanged);
options.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!inFlight || isOutdated) plan();
});
