import pytest

from app.kube.resources import PodResources, Resources

UNSET = Resources({}, {})


def cpu(request=None, limit=None):
    return Resources(*({} if amount is None else {"cpu": amount} for amount in (request, limit)))


@pytest.mark.parametrize(
    ("containers", "inits", "pod_level", "expected"),
    [
        ([cpu(100), cpu(limit=300)], [], None, 400),
        ([cpu(100)], [(cpu(50), True), (cpu(500), False)], None, 550),
        ([cpu(100)], [(cpu(120), False), (cpu(50), True)], None, 150),
        ([UNSET], [], cpu(limit=4000), 4000),
        ([cpu(100), UNSET], [], cpu(limit=4000), 100),
        ([cpu(100)], [], cpu(2000, 4000), 2000),
    ],
)
def test_effective_request(containers, inits, pod_level, expected):
    assert PodResources(containers, inits, pod_level, {}).request("cpu") == expected
    assert PodResources(containers, inits, pod_level, {"cpu": 7}).request("cpu") == expected + 7


def test_a_default_counts_only_for_containers_that_set_nothing():
    assert PodResources([cpu(0), cpu(limit=5), UNSET], [], None, {}).request("cpu", default=100) == 105
