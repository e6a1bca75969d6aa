"""A pod that is due to leave a tainted node, the objects around it, and what plans make of it."""

import copy

from tests.support.objects import MAINTENANCE, blocked, evicted, node, plan, pod, what_if

PROFILES = ("AffinityAndTaints", "EvictPodsWithPVC")


def resource(kind, name, namespace="shop", metadata=None, **fields):
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace, **(metadata or {})}, **fields}


def owner(of, template=None, *, metadata=None, status=None, **spec):
    """Return the pod's controller. Its template is the pod's spec, with the changes in `template`."""
    reference = of["metadata"]["ownerReferences"][0]
    pod_spec = {key: value for key, value in copy.deepcopy(of["spec"]).items() if key != "nodeName"}
    spec["template"] = {"metadata": {"labels": of["metadata"]["labels"]}, "spec": pod_spec | (template or {})}
    metadata = {"uid": reference["uid"], **(metadata or {})}
    return resource(reference["kind"], reference["name"], metadata=metadata, spec=spec, status=status or {})


def container(cpu=None, name="app", image="web", limit=None, **fields):
    sides = {side: {"cpu": amount} for side, amount in (("requests", cpu), ("limits", limit)) if amount}
    return {"name": name, "image": image, "resources": sides, **fields}


def web(cpu="1", **fields):
    return pod("web-1", "old", cpu, **fields)


def cluster(*items):
    return [node("old", taints=[MAINTENANCE]), node("new", 4), *items]


def forecast(*items):
    return what_if(cluster(*items), evict=["shop/web-1"])["evictions"][0]["forecast"]


def fate(*items, **options):
    """Return the forecast for web-1, and the code under which a safe plan leaves it, if it does."""
    reply = plan(cluster(*items), *PROFILES, safe=True, **options)
    assert ("web-1" in evicted(reply)) != ("web-1" in blocked(reply))
    return forecast(*items)["outcome"], blocked(reply).get("web-1")


MOVES = ("moves", None)
NOT_REPLACED = ("gone", "not_replaced")
PENDS = ("pending", "would_pend")
NOT_MODELLED = ("unknown", "not_modelled")
IN_ROLLOUT = ("unknown", "rollout")
