import random
from itertools import permutations, product

import numpy as np

from app.planning.descheduler.strategies.skew import added_moves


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


def test_the_moves_that_a_move_adds_are_those_that_a_full_search_finds():
    chance = random.Random(1)
    for _ in range(100):
        sizes, max_skew = [chance.randrange(9) for _ in range(chance.randint(1, 4))], chance.randint(1, 3)
        # The pod comes from, or goes to, the first domain, the last one, or a node that does not count.
        for places in product([0, len(sizes) - 1, None], repeat=2):
            before, after = (
                fewest_moves([size + (place == own) for place, size in enumerate(sizes)], max_skew)
                for own in places
            )
            given = (None if place is None else sizes[place] for place in places)
            assert added_moves(np.array(sizes), *given, max_skew) == after - before
