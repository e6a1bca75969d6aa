"""The namespaces that belong to the cluster itself."""


def is_system_namespace(name: str) -> bool:
    return name in ("kube-system", "hypershift", "openshift") or name.startswith("openshift-")
