"""A pod's effective request, as the scheduler and the kubelet count it."""

from collections.abc import Iterable


def effective_request(containers: Iterable[int], init_containers: Iterable[tuple[int, bool]]) -> int:
    """Return, for one resource, app containers plus sidecars, or the peak during init if that is higher.

    `init_containers` holds, in order, each one's request and whether it is a sidecar.
    """
    sidecars = peak = 0
    for request, is_sidecar in init_containers:
        peak = max(peak, sidecars + request)
        if is_sidecar:
            sidecars += request
    return max(sum(containers) + sidecars, peak)
