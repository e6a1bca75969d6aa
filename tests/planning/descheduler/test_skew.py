import random
from itertools import permutations

import numpy as np

from app.planning.descheduler.strategies.skew import moves_needed


def fewest_moves(sizes, max_skew):
    states, moves = {tuple(sorted(sizes))}, 0
    while all(state[-1] - state[0] > max_skew for state in states):
        states = {
            tuple(sorted(size - (place == giver) + (place == taker) for place, size in enumerate(state)))
            for state in states
            for giver, taker in permutations(range(len(state)), 2)
            if state[giver]
        }
        moves += 1
    return moves


def test_the_moves_that_a_spread_needs_are_those_that_a_full_search_finds():
    chance = random.Random(1)
    for _ in range(300):
        sizes, max_skew = [chance.randrange(9) for _ in range(chance.randint(1, 4))], chance.randint(1, 3)
        needed = moves_needed(np.array(sizes), max_skew)
        assert needed(None) == fewest_moves(sizes, max_skew)
        assert needed(sizes[0]) == fewest_moves([sizes[0] + 1, *sizes[1:]], max_skew)
