// The small form, which stands for a Deployment. The API checks its values, so they are sent as typed.

import { byId, fillSelect, h } from "../common/dom.js";
import { typed } from "../common/fields.js";
import { translatePage } from "../common/language.js";

const FIELDS = [
  { text: "form.cpuRequest", side: "requests", resource: "cpu", initial: "1" },
  { text: "form.cpuLimit", side: "limits", resource: "cpu" },
  { text: "form.memoryRequest", side: "requests", resource: "memory", initial: "2" },
  { text: "form.memoryLimit", side: "limits", resource: "memory" },
  { text: "form.gpus", side: "limits", resource: "nvidia.com/gpu" },
];

export class WorkloadForm {
  #list = byId("cost-containers");
  #types = { cpu: byId("cost-cpu-type"), gpu: byId("cost-gpu-type") };
  #added = 0;
  #annotationPrefix = "";
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    byId("cost-form").addEventListener("input", onChange);
    byId("cost-add").addEventListener("click", () => {
      this.#add().querySelector("input").focus();
      onChange();
    });
    this.#add();
  }

  get text() {
    const replicas = typed(byId("cost-replicas").value) || "1";
    const types = Object.entries(this.#types).filter(([, select]) => select.value);
    const annotations = types.map(([kind, select]) => [
      `${this.#annotationPrefix}${kind}-type`,
      select.value,
    ]);
    const template = {
      metadata: { annotations: Object.fromEntries(annotations) },
      spec: { containers: [...this.#list.children].map(readContainer) },
    };
    const spec = { replicas: /^-?\d{1,15}$/.test(replicas) ? Number(replicas) : replicas, template };
    return JSON.stringify(
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "app" }, spec },
      null,
      2,
    );
  }

  /** Offers the catalog's CPU and GPU types, where it has a choice of them. */
  offer(catalog) {
    this.#annotationPrefix = catalog?.annotationPrefix;
    for (const [kind, select] of Object.entries(this.#types)) {
      const families = catalog?.families.filter((family) => family.kind === kind) ?? [];
      fillSelect(
        select,
        families.map((family) => [family.default ? "" : family.name, family.name]),
      );
      select.closest("label").hidden = families.length < 2;
    }
  }

  #add() {
    const name = `container-${++this.#added}`;
    const remove = h("button.quiet", { "data-text": "form.remove", onclick: () => this.#remove(container) });
    const container = h(
      "fieldset.container",
      { name },
      h("legend", name),
      h("div.fields", FIELDS.map(field), remove),
    );
    translatePage(container);
    this.#list.append(container);
    this.#renumber();
    return container;
  }

  #remove(container) {
    container.remove();
    byId("cost-add").focus();
    this.#renumber();
    this.#onChange();
  }

  #renumber() {
    const containers = [...this.#list.children];
    containers.forEach((container, index) => {
      container.querySelector("button").hidden = containers.length === 1;
      for (const input of container.querySelectorAll("input")) {
        input.dataset.path = `spec.template.spec.containers[${index}].resources.${input.name}`;
      }
    });
  }
}

function field({ text, side, resource, initial }) {
  const input = h("input", { name: `${side}.${resource}`, value: initial, autocomplete: "off" });
  return h("div", h("label", h("span", { "data-text": text }), input));
}

function readContainer(container) {
  const resources = { requests: {}, limits: {} };
  for (const { side, resource } of FIELDS) {
    const value = typed(container.elements[`${side}.${resource}`].value);
    // The field is labelled GiB, but Kubernetes would read a bare number as bytes.
    if (value)
      resources[side][resource] = resource === "memory" && /^[+-]?[\d.]+$/.test(value) ? `${value}Gi` : value;
  }
  return { name: container.name, resources };
}
