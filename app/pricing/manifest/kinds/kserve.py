"""What KServe makes of a part of an InferenceService: it merges in a serving runtime, and adds to the pod."""

import msgspec
from msgspec.structs import replace

from app.errors import shown
from app.kube.lenient import LenientPodSpec
from app.pricing.manifest.fields import Field
from app.pricing.manifest.kinds.pod_builder import POD_SPEC, PodBuilder
from app.pricing.manifest.kinds.rules import ContainerRule
from app.pricing.manifest.kinds.scope import Scope
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.quantities import GPU

KEYS_READ = ("name", "runtime")  # whose text is read here, and so has to reach a server
MOUNTED = ("pvc://", "oci://", "oci+native://")  # models that are not downloaded
_MODEL_SERVER = "kserve-container"
_STORAGE_INITIALIZER = "storage-initializer"
ACCELERATOR = "serving.kserve.io/gke-accelerator"
_MODE = "serving.kserve.io/deploymentMode"
_ACCELERATOR_LABEL = "cloud.google.com/gke-accelerator"
# Each was a field of the predictor before `model.modelFormat`, and still stands for that format.
_FRAMEWORKS = (
    *("huggingface", "lightgbm", "onnx", "paddle", "pmml"),
    *("pytorch", "sklearn", "tensorflow", "triton", "xgboost"),
)
# The runtimes that come with KServe, which all have the rule's default resources, and their formats.
_STOCK_FORMATS = frozenset({*_FRAMEWORKS, "autogluon", "mlflow", "tensorrt", "vLLM"})
_STOCK_RUNTIMES = frozenset(
    {"kserve-mlserver", "kserve-openvino", "kserve-tensorflow-serving", "kserve-torchserve"}
    | {f"kserve-{name}server" for name in ("autogluon", "huggingface", "lgb", "paddle", "pmml")}
    | {f"kserve-{name}server" for name in ("predictive", "sklearn", "triton", "vllm", "xgb")}
)
_ANNOTATIONS = msgspec.json.Decoder(dict[str, object])


def with_runtime(pod: PodBuilder, rules: list[ContainerRule]) -> list[ContainerRule]:
    """Give the pod what it inherits, and return the rules for its containers as its runtime changes them."""
    pod.inherit(LenientPodSpec(), pod.reader.metadata.annotations)
    model = pod.scope.find(["model", *_FRAMEWORKS])
    if not _downloads_model(pod.scope, model):
        rules = [each for each in rules if each.name != _STORAGE_INITIALIZER]
    if not model or not (runtime := _runtime(pod, model)):
        return rules
    spec, annotations = runtime.decode(POD_SPEC), runtime.get("annotations")
    inherited = LenientPodSpec(node_selector=spec.node_selector, affinity=spec.affinity)
    pod.inherit(inherited, annotations.decode(_ANNOTATIONS) if annotations else None)
    sizes = {str(each.name): each.resources or {} for each in spec.containers or ()}
    server = sizes.pop(_MODEL_SERVER, {})
    own = [replace(one, defaults=server) if one.name == _MODEL_SERVER else one for one in rules]
    return own + [ContainerRule(name, field=None, defaults=size) for name, size in sizes.items()]


def finish(pods: PodSet) -> None:
    stated = pods.origin.value(f"metadata.annotations[{_MODE}]") or pods.origin.value("status.deploymentMode")
    if not stated:  # then KServe's own settings choose
        pods.added_containers = (
            f"Without {_MODE}, Knative's queue-proxy may add 25m of CPU to each KServe pod"
        )
    _select_accelerator(pods.shape.spec, pods.shape.annotations)


def _select_accelerator(spec: LenientPodSpec, annotations: dict[str, object] | None) -> None:
    """KServe's webhook turns an annotation into a node selector, for a pod that is limited to some GPUs."""
    limits = [(each.resources or {}).get("limits") for each in spec.containers or ()]
    accelerator, selector = (annotations or {}).get(ACCELERATOR), spec.node_selector or {}
    has_gpus = any(isinstance(one, dict) and GPU in one for one in limits)
    if accelerator and has_gpus and isinstance(selector, dict):
        spec.node_selector = selector | {_ACCELERATOR_LABEL: accelerator}


def _downloads_model(scope: Scope, model: Field | None) -> bool:
    holder, listed = model or scope.find(["art", "alibi"]), scope.find("storageUris")
    uris = [each.value("uri") for each in listed.children().values()] if listed else []
    uris.append(holder and holder.value("storageUri"))
    is_fetched = any(uri and not str(uri).startswith(MOUNTED) for uri in uris)
    return is_fetched or bool(holder and holder.get("storage"))


def _runtime(pod: PodBuilder, model: Field) -> Field | None:
    """Return the spec of the model's runtime, if the manifest has it. The namespace's own come first."""
    reader, name = pod.reader, model.value("runtime")
    model_format = model.value("modelFormat.name") or model.path.rpartition(".")[2]
    for kind in ("ServingRuntime", "ClusterServingRuntime"):
        runtimes = pod.scope.manifest.of_kind(kind, reader.metadata.namespace_or_default)
        if name and (named := runtimes.get(str(name))):
            return named.get("spec")
        if not name and (offered := _offered(runtimes, str(model_format))):
            # KServe then goes by versions, protocols and priorities, which matters only if the pods differ.
            if len(set(map(_priced_part, offered))) > 1:
                reason = "Runtimes of different sizes serve its model's format; set model.runtime to name one"
                reader.price_in_part("not_modelled", reason)
            return offered[0]
    if name and name not in _STOCK_RUNTIMES:
        reason = f"Its serving runtime {shown(name)} may add to its size, and is not in the manifest; add it"
        reader.price_in_part("missing_object", reason)
    elif not (name or model_format in _STOCK_FORMATS or model.get("resources")):
        reason = "Its model has the size of its serving runtime, which is not in the manifest; add it"
        reader.price_in_part("missing_object", reason)
    return None


def _offered(runtimes: dict[str, Field], model_format: str) -> list[Field]:
    """Return the specs of the runtimes that offer themselves for a format."""
    return [
        spec
        for name in sorted(runtimes)
        if (spec := runtimes[name].get("spec"))
        and not (spec.value("disabled") or spec.value("multiModel") or spec.get("workerSpec"))
        and (formats := spec.get("supportedModelFormats"))
        and any(
            each.value("name") == model_format and each.value("autoSelect")
            for each in formats.children().values()
        )
    ]


def _priced_part(runtime: Field) -> bytes:
    return msgspec.json.encode(runtime.decode(POD_SPEC), order="sorted")
