"""Small resources of each operator that has a rule."""

from tests.support.manifests import container, size, template

SMALL = template()  # 1 core and 2 GiB
LARGE = template(container(size(4, "16Gi")))
RESOURCES = {"requests": size(4, "16Gi")}


def custom(api_version, kind, name="demo", metadata=None, status=None, **spec):
    metadata = {"name": name, "namespace": "shop", **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}


def ray_spec(group=None, **fields):
    workers = {"groupName": "gpu", "replicas": 3, "template": LARGE, **(group or {})}
    return {"headGroupSpec": {"template": SMALL}, "workerGroupSpecs": [workers], **fields}


def ray(kind="RayCluster", **spec):
    return custom("ray.io/v1", kind, **spec)


def leader_worker_set(**group):
    template = {"workerTemplate": LARGE, **group}
    return custom("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", replicas=2, leaderWorkerTemplate=template)


def job_set(**job):
    jobs = [{"name": "train", "replicas": 2, "template": {"spec": {"template": LARGE, **job}}}]
    return custom("jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=jobs)


def training_job(kind="PyTorchJob", key="pytorchReplicaSpecs", **spec):
    replicas = {"Master": {"template": SMALL}, "Worker": {"replicas": 3, "template": LARGE}}
    return custom("kubeflow.org/v1", kind, **{key: replicas}, **spec)


def spark(executor=None, **spec):
    spec = {"type": "Scala", "driver": {"memory": "1g"}, **spec}
    executor = {"cores": 2, "memory": "3g", **(executor or {})}
    return custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", executor=executor, **spec)


def knative(**scale):
    annotations = {f"autoscaling.knative.dev/{key.replace('_', '-')}": value for key, value in scale.items()}
    return custom("serving.knative.dev/v1", "Service", template=template(annotations=annotations))


def inference_service(**spec):
    return custom("serving.kserve.io/v1beta1", "InferenceService", **spec)


def postgres(**spec):
    return custom("postgresql.cnpg.io/v1", "Cluster", **{"instances": 3, "resources": RESOURCES, **spec})


def kafka(**spec):
    return custom("kafka.strimzi.io/v1beta2", "Kafka", **spec)


def node_pool(**spec):
    metadata = {"labels": {"strimzi.io/cluster": "demo"}}
    return custom("kafka.strimzi.io/v1beta2", "KafkaNodePool", "brokers", metadata, replicas=3, **spec)


def prometheus(kind="Prometheus", **spec):
    return custom("monitoring.coreos.com/v1", kind, **spec)


def rollout(**reference):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", **reference}
    return custom("argoproj.io/v1alpha1", "Rollout", replicas=5, workloadRef=reference)


def scaled_object(metadata=None, **spec):
    return custom(
        "keda.sh/v1alpha1", "ScaledObject", metadata=metadata, scaleTargetRef={"name": "web"}, **spec
    )


def warehouse(**spec):
    return custom("db.example.com/v1", "Warehouse", **spec)


def owned(child, owner, **labels):
    reference = {
        "apiVersion": owner.get("apiVersion"),
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
    }
    return child | {"metadata": child["metadata"] | {"ownerReferences": [reference], "labels": labels}}
