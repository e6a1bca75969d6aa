"""Plans carried out on a real API server and scheduler: five seeds, 30 nodes, 600 pods, with budgets."""

from collections import Counter

from rich.console import Console
from rich.table import Table

from tests.support.clusters import Shape, make_cluster
from tests.support.objects import carried_out, for_placement, plan
from tests.support.replay import tally

PROFILE_SETS = [("AffinityAndTaints", "TopologyAndDuplicates", "LongLifecycle"), ("CompactAndScale",)]
COLUMNS = ("evictions", "right", "same node", "refused", "pending", "placement", "returned", "freed", "again")


def run():
    table = Table("Profiles", "Plan", *COLUMNS, title="Replays")
    for profiles in PROFILE_SETS:
        for safe in (False, True):
            totals = Counter()
            for seed in range(1, 6):
                items = make_cluster(seed, Shape(30, 600, pdbs=True))
                reply = plan(items, *profiles, safe=safe)
                totals += tally(items, reply)
                totals["again"] += len(for_placement(plan(carried_out(items, reply), *profiles, safe=safe)))
            table.add_row(
                "\n".join(profiles), "safe" if safe else "plain", *(str(totals[each]) for each in COLUMNS)
            )
    Console(width=140).print(table)
