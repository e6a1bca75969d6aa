"""Judge one eviction of a plan again, against the cluster as it now is."""

from datetime import datetime

from app.intake.options import load
from app.planning.options import EmptyingSchema
from app.planning.report.hazards import hazards
from app.planning.report.reply import Eviction, Plan
from app.planning.simulation.actions import Evict, RemoveNode, SchedulePending
from app.planning.simulation.blockers import Blocker
from app.planning.simulation.simulation import Simulation
from app.planning.snapshot.model import Snapshot

_CHOOSE_NODES = ("Consolidation", "HighNodeUtilization")


def recheck(snapshot: Snapshot, plan: Plan, eviction: Eviction, now: datetime) -> Blocker | None:
    """Say what harm the eviction would now do that the plan did not foresee.

    Its pod has to be in the snapshot. A budget that is used up for the moment gives `pdb`, but only in a
    safe plan.
    """
    pod = snapshot.find_pod(f"{eviction.namespace}/{eviction.name}", "evictions")
    options = load(EmptyingSchema(), plan.options | {"surge": eviction.surge}, "options")
    is_chosen = plan.summary.safe and eviction.strategy in _CHOOSE_NODES
    simulation = Simulation(snapshot, options, now, safe=plan.summary.safe, chooses_nodes=is_chosen)
    simulation.apply(SchedulePending())
    if not plan.summary.safe:
        simulation.apply(Evict(pod, eviction.strategy, eviction.reason))
        found = hazards(simulation, simulation.steps[-1], simulation.cluster.workloads.is_last_ready(pod))
        accepted = {*eviction.hazards, "not_modelled"}  # a plain plan never promised a sure forecast
        return next((blocker for code, blocker in found.items() if code not in accepted), None)
    index = simulation.cluster.nodes.index
    if is_chosen:
        simulation.apply_all(RemoveNode(index[name]) for name in plan.summary.nodes_freed if name in index)
    # Where the pod's node stays open, coming back to it does no harm.
    must_move = is_chosen or (pod.node_name in index and bool(simulation.cluster.cordoned[pod.node]))
    return simulation.apply(
        Evict(
            pod,
            eviction.strategy,
            eviction.reason,
            must_move=must_move and pod.active,
            leads=eviction.leads,
            for_node=pod.node if is_chosen else None,
        )
    )
