"""The fuzzer's targets, on their seeds and on prefixes of those."""

import pytest

from tests.fuzz import targets


@pytest.mark.parametrize("target", targets.SEEDS, ids=lambda target: target.__name__)
def test_no_prefix_of_a_seed_breaks_a_parser(target):
    for seed in targets.SEEDS[target]:
        for end in range(len(seed), -1, -1 - len(seed) // 50):
            target(seed[:end])
