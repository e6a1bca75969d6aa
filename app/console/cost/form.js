// The small form, which stands for a Deployment.

import { Problem } from "../common/api.js";
import { byId, fill, fillSelect, h } from "../common/dom.js";
import { inGiB, labelled, typed } from "../common/fields.js";
import { t, translatePage } from "../common/language.js";

// What each kind of field takes. The API's advice would be about a manifest, in which memory is not in GiB.
const FORMATS = {
  cores: /^(\d+\.?\d*|\.\d+)m?$/,
  memory: /^(\d+\.?\d*|\.\d+)([KMGT]i|[kMGT])?$/,
  count: /^\d{1,15}$/,
};
const GPU = "nvidia.com/gpu";
const FIELDS = [
  { text: "form.cpuRequest", side: "requests", resource: "cpu", format: "cores" },
  { text: "form.cpuLimit", side: "limits", resource: "cpu", format: "cores" },
  { text: "form.memoryRequest", side: "requests", resource: "memory", format: "memory" },
  { text: "form.memoryLimit", side: "limits", resource: "memory", format: "memory" },
  { text: "form.gpus", side: "limits", resource: GPU, format: "count" },
];
const NEW_CONTAINER = { "requests.cpu": "1", "requests.memory": "2" };
const INITIAL = { containers: [NEW_CONTAINER], replicas: "1", types: { cpu: "", gpu: "" } };

/** Rewrites a manifest that the form wrote for one catalog, so that it asks another for the same types. */
export const withAnnotationPrefix = (text, from, to) =>
  ["cpu", "gpu"].reduce(
    (rest, kind) => rest.replaceAll(`"${from}${kind}-type"`, `"${to}${kind}-type"`),
    text,
  );

export class WorkloadForm {
  #root = byId("cost-form");
  #list = byId("cost-containers");
  #replicas = byId("cost-replicas");
  #selects = { cpu: byId("cost-cpu-type"), gpu: byId("cost-gpu-type") };
  #types;
  #annotationPrefix = "";
  #gpuFamilies = [];
  #onChange;

  constructor(onChange, { containers, replicas, types } = INITIAL) {
    this.#onChange = onChange;
    this.#types = { ...types };
    this.#replicas.value = replicas;
    for (const values of containers) this.#add(values);
    for (const [kind, select] of Object.entries(this.#selects))
      select.addEventListener("input", () => (this.#types[kind] = select.value));
    this.#root.addEventListener("input", onChange);
    byId("cost-add").addEventListener("click", () => {
      this.#add(NEW_CONTAINER).querySelector("input").focus();
      onChange();
    });
  }

  /** What is typed in, in the shape that the constructor takes. */
  get values() {
    const containers = [...this.#list.children].map((container) =>
      Object.fromEntries([...container.querySelectorAll("input")].map(({ name, value }) => [name, value])),
    );
    return { containers, replicas: this.#replicas.value, types: this.#types };
  }

  get problem() {
    const errors = [...this.#root.querySelectorAll("[data-format]")]
      .filter(({ value, dataset }) => typed(value) && !FORMATS[dataset.format].test(typed(value)))
      .map(({ dataset }) => ({ path: dataset.path, messageKey: `format.${dataset.format}` }));
    return errors.length ? new Problem({ code: "invalid_input", errors }) : null;
  }

  get text() {
    const annotations = Object.entries(this.#types)
      .filter(([, name]) => name)
      .map(([kind, name]) => [`${this.#annotationPrefix}${kind}-type`, name]);
    const family = this.#gpuFamilies.find(({ name }) => name.toLowerCase() === this.#types.gpu.toLowerCase());
    const accelerator = (family ?? this.#gpuFamilies[0])?.accelerator ?? GPU;
    const template = {
      metadata: { annotations: Object.fromEntries(annotations) },
      spec: { containers: [...this.#list.children].map((each) => readContainer(each, accelerator)) },
    };
    const spec = { replicas: Number(typed(this.#replicas.value) || 1), template };
    const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "app" }, spec };
    return JSON.stringify(deployment, null, 2);
  }

  /** Offers the catalog's CPU and GPU types. A chosen type that it lacks stays chosen, and the API refuses it. */
  offer(catalog) {
    this.#annotationPrefix = catalog.annotationPrefix;
    this.#gpuFamilies = catalog.families.filter(({ kind }) => kind === "gpu");
    for (const [kind, select] of Object.entries(this.#selects)) {
      const families = catalog.families.filter((family) => family.kind === kind);
      const names = families.map(({ name }) => name);
      const wanted = this.#types[kind];
      const match = names.find((name) => name.toLowerCase() === wanted.toLowerCase());
      const usual = families.find((family) => family.default);
      const choices = [
        ["", usual ? t("form.defaultType", usual) : t("default")],
        ...names.map((name) => [name, name]),
        ...(wanted && !match ? [[wanted, t("form.absentType", { name: wanted })]] : []),
      ];
      fillSelect(select, choices, match ?? wanted);
      select.dataset.path = `spec.template.metadata.annotations.${catalog.annotationPrefix}${kind}-type`;
      select.closest("label").hidden = names.length < 2 && !wanted;
    }
  }

  #add(values) {
    const remove = h("button.quiet", { "data-text": "form.remove", onclick: () => this.#remove(container) });
    const fields = FIELDS.map((each) => field(each, values));
    const container = h("fieldset.container", h("legend"), h("div.fields", fields, remove));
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
      container.name = `container-${index + 1}`;
      fill(container.querySelector("legend"), container.name);
      container.querySelector("button").hidden = containers.length === 1;
      for (const input of container.querySelectorAll("input")) {
        input.dataset.path = `spec.template.spec.containers[${index}].resources.${input.name}`;
      }
    });
  }
}

function field({ text, side, resource, format }, values) {
  const name = `${side}.${resource}`;
  const input = h("input", { name, value: values[name], "data-format": format, autocomplete: "off" });
  return h("div", labelled(input, text));
}

function readContainer(container, accelerator) {
  const resources = { requests: {}, limits: {} };
  for (const { side, resource } of FIELDS) {
    const value = typed(container.elements[`${side}.${resource}`].value);
    const quantity = resource === "memory" ? inGiB(value) : value;
    if (value) resources[side][resource === GPU ? accelerator : resource] = quantity;
  }
  return { name: container.name, resources };
}
