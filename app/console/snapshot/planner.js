// What the planning views do alike: send the snapshot with the form's options, and keep the answer on screen.

import { byId, fill, h } from "../common/dom.js";
import { markFields } from "../common/fields.js";
import { t } from "../common/language.js";
import { problemCard, problemTitle } from "../common/messages.js";
import { Filters } from "../report/filters.js";
import { drawPrices, nodePrices } from "./prices.js";
import { drawSnapshot, onSnapshotChange, snapshot, snapshotProblem } from "./snapshot.js";
import { uploadWithClock } from "./upload.js";

const MOST_BYTES_RESENT_UNASKED = 2_000_000;

export class Planner {
  #name;
  #view;
  #form;
  #filters = new Filters();
  #sent = null; // the last request, even if it was cancelled
  #shown = {}; // a value or a problem, and the request that got it
  #inFlight = null;

  /**
   * `view.ask()` gives the request that the form describes, as `{route, query, beside}`, or null if none.
   * `view.cards(plan, context)` draws a reply, and `view.status(plan, request)` puts it in a sentence.
   * `view.onReply(plan, request)` and `view.markFaults(faults)` are optional.
   */
  constructor(name, view) {
    this.#name = name;
    this.#view = view;
    this.#form = this.#part("options");
    // A copy of the options that every safe plan takes.
    this.#form
      .querySelector("[data-safety-options]")
      .replaceWith(byId("safety-options").content.cloneNode(true));
    this.#form.addEventListener("change", () => this.update());
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      const wanted = this.#wanted();
      if (wanted && !(this.#inFlight && isSame(wanted, this.#sent))) this.#run(wanted);
    });
    onSnapshotChange(() => {
      if (this.#part("view").hidden) return;
      this.draw();
      this.update();
    });
  }

  /** A refusal for want of a token is tried again, since the view is opened anew when the token changes. */
  load() {
    if (this.#shown.problem?.scope && !this.#inFlight) this.#sent = null;
    this.update();
  }

  /** Plans again if the snapshot or an option has changed. */
  update() {
    const wanted = this.#wanted();
    if (!wanted) {
      this.#inFlight?.abort();
      this.#inFlight = this.#sent = null;
      this.#show({ problem: snapshotProblem() });
    } else if (wanted.snapshot !== this.#sent?.snapshot) this.#run(wanted);
    // An abandoned plan may still hold one of the server's few places, so a change waits for the one in flight.
    else if (!isSame(wanted, this.#sent) && !this.#inFlight && isSmall(wanted)) this.#run(wanted);
    else this.#drawState();
  }

  draw() {
    drawSnapshot(this.#form.parentElement);
    this.#show(this.#shown);
  }

  #part(name) {
    return byId(`${this.#name}-${name}`);
  }

  #wanted() {
    const asked = snapshot() && this.#view.ask();
    return asked && { ...asked, snapshot: snapshot(), beside: { ...asked.beside, ...nodePrices() } };
  }

  async #run(wanted) {
    this.#inFlight?.abort();
    const controller = (this.#inFlight = new AbortController());
    this.#sent = wanted;
    if (!this.#shown.value) this.#show({});
    this.#drawState();
    const answer = await uploadWithClock(wanted, this.#part("progress"), controller);
    if (this.#inFlight !== controller) return;
    this.#inFlight = null;
    if (controller.signal.aborted && this.#shown.value) return this.#drawState();
    if (wanted.snapshot !== this.#shown.wanted?.snapshot) this.#filters = new Filters();
    if (answer.value) this.#learnFrom(answer.value, wanted);
    this.#show({ ...answer, wanted });
    if (!controller.signal.aborted && !this.#part("view").hidden) this.update();
  }

  #learnFrom(plan, request) {
    const types = new Set(plan.nodes.flatMap(({ instanceType }) => instanceType ?? []));
    request.snapshot.instanceTypes ??= [...types].sort();
    this.#view.onReply?.(plan, request);
  }

  #show(outcome) {
    const { value, problem, request } = (this.#shown = outcome);
    if (!this.#part("view").hidden) drawPrices(this.#form.querySelector("[data-node-prices]"));
    const nameOf = markFields(this.#form, problem?.errors);
    this.#view.markFaults?.(problem?.errors ?? []);
    const retry = () => this.#form.requestSubmit();
    const context = { name: this.#name, request, filters: this.#filters };
    fill(
      this.#part("result"),
      value
        ? this.#view.cards(value, context)
        : problem
          ? problemCard(problem, retry, nameOf)
          : !snapshot() && welcome(),
    );
    this.#drawState();
  }

  #drawState() {
    const { value, problem, wanted: answered } = this.#shown;
    const wanted = this.#wanted();
    const latest = this.#inFlight ? this.#sent : answered;
    const stale = this.#part("stale");
    stale.hidden = !wanted || !latest || isSame(wanted, latest);
    if (!stale.hidden)
      stale.textContent = t(
        latest.snapshot === wanted.snapshot ? "plan.stale" : "plan.ofAnother",
        latest.snapshot,
      );
    this.#part("run").disabled = !wanted;
    this.#part("result").ariaBusy = String(this.#inFlight !== null);
    this.#part("status").textContent = this.#inFlight
      ? t("plan.planning")
      : value
        ? this.#view.status(value, answered)
        : problem && problemTitle(problem);
  }
}

function welcome() {
  const command = h("code.command", "podplan snapshot > cluster.json");
  return h("div.empty", h("h2", t("snapshot.emptyTitle")), h("p", t("snapshot.empty")), command);
}

function isSame(one, other) {
  const optionsText = ({ query, beside }) => JSON.stringify([query, beside]);
  return one.snapshot === other.snapshot && optionsText(one) === optionsText(other);
}

function isSmall({ snapshot: { body } }) {
  return body.size <= MOST_BYTES_RESENT_UNASKED;
}
