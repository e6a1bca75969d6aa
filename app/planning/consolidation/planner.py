"""From a snapshot to a consolidation plan."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
from msgspec.structs import asdict

from app.errors import Notice
from app.kube.selectors import describe
from app.planning.cluster.state import Cluster
from app.planning.consolidation.explanation import Explanation, assurance
from app.planning.consolidation.options import ConsolidationOptions
from app.planning.consolidation.problem import Problem
from app.planning.consolidation.reply import ConsolidationNode, ConsolidationPlan, ConsolidationSummary
from app.planning.consolidation.search import Search
from app.planning.policy.configs import operator_configs
from app.planning.report.builder import PlanBuilder
from app.planning.report.placements import placements
from app.planning.report.reply import NodeRow, Summary
from app.planning.report.saving import UnitRates
from app.planning.snapshot.model import ZONE, Snapshot


def consolidate(
    snapshot: Snapshot, options: ConsolidationOptions, now: datetime, rates: UnitRates | None
) -> ConsolidationPlan:
    cluster = Cluster(snapshot)
    builder = PlanBuilder(cluster, cluster.nodes.ready)
    problem = Problem(cluster, options, now, rates)
    search = Search(problem)
    search.run()
    explanation, simulation = Explanation(problem, search), problem.simulation
    simulation.commit(search.nodes, search.drain.moved)
    for pins in explanation.pins.values():
        for refusal, pod in pins:
            if pod and pins[0].pod:  # no pod is wanted from a node that stays for a reason of its own
                simulation.evictor.block(simulation.proposal(pod), refusal)
    builder.notices += _notices(problem)
    freed = np.flatnonzero(search.nodes).tolist()
    plan = builder.build(simulation.evictor, simulation.scheduler.scoring, options.node_prices, rates, freed)
    plan.summary.safe = True
    plan.placements = placements(simulation.scheduler, simulation.scheduler.pending)
    added: dict[str, Any] = {
        "summary": _summary(plan.summary, problem, search),
        "nodes": [_node_row(row, node, problem, explanation) for node, row in enumerate(plan.nodes)],
        "obstacles": explanation.obstacles(),
    }
    return ConsolidationPlan(**asdict(plan) | added)


def _summary(summary: Summary, problem: Problem, search: Search) -> ConsolidationSummary:
    nodes = problem.simulation.cluster.snapshot.nodes
    empty = np.flatnonzero(search.nodes & (problem.packing.counts == 0))
    return ConsolidationSummary(
        **asdict(summary),
        nodes_already_empty=[nodes[node].name for node in empty],
        monthly_saving_bound=problem.prices.monthly(problem.bound, problem.candidates),
        share_of_bound=math.floor(search.saving / problem.bound * 1000) / 10 if problem.bound else 100,
        assurance=assurance(search.drain),
    )


def _node_row(row: NodeRow, node: int, problem: Problem, explanation: Explanation) -> ConsolidationNode:
    cost = problem.prices.monthly_cost(node)
    return ConsolidationNode(**asdict(row), monthly_cost=cost, stays_because=explanation.stays_because(node))


def _notices(problem: Problem) -> Iterator[Notice]:
    nodes, options = problem.simulation.cluster.nodes, problem.options
    if operator_configs(problem.simulation.cluster.snapshot.configs):
        message = (
            "The snapshot's KubeDescheduler does not apply here, so the plan may evict pods that its "
            "namespaces or priority threshold protect. An opt-out annotation keeps a pod"
        )
        yield Notice("setting_not_honoured", message)
    if not problem.prices.are_known:
        message = (
            "Some nodes have no price, so the plan frees the most nodes instead; give nodePrices for all"
        )
        yield Notice("unpriced_nodes", message, "nodePrices")
    if options.node_selector and not nodes.selected(options.node_selector).any():
        yield Notice("no_node_selected", f"No node matches {describe(options.node_selector)}", "nodeSelector")
    if options.survive == "zone" and len(set(nodes.domains(ZONE).of_node.tolist())) < 2:
        message = f"The nodes' {ZONE} labels show only one zone, whose loss strands every pod in any plan"
        yield Notice("one_zone", message, "survive")
