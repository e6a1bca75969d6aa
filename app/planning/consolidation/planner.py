"""From a snapshot to a consolidation plan."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np

from app.errors import Notice
from app.kube.selectors import describe, parse_selector
from app.planning.cluster.nodes import Mask
from app.planning.consolidation.advice import Advisor, share
from app.planning.consolidation.explanation import Stays
from app.planning.consolidation.options import ConsolidationOptions
from app.planning.consolidation.problem import NodeProblem, Question, Stay
from app.planning.consolidation.purchases import Searches
from app.planning.consolidation.reply import ConsolidationNode, ConsolidationPlan, ConsolidationSummary
from app.planning.policy.configs import operator_configs
from app.planning.report.builder import Report
from app.planning.report.gaps import some
from app.planning.report.prices import NodePrices
from app.planning.simulation.blockers import Cause
from app.planning.snapshot.model import ZONE, Snapshot


def consolidate(
    snapshot: Snapshot, options: ConsolidationOptions, now: datetime, prices: NodePrices
) -> ConsolidationPlan:
    question = Question(snapshot, options, now, prices)
    searches = Searches(question)
    advisor = Advisor(question, searches)
    for search in searches.ranked:
        problem, simulation, stays = search.problem, search.problem.simulation, Stays(search)
        assurance = search.take()
        # A purchase may not pay once a removal has been dropped, so the next best plan takes over.
        if (freed := _left_out(problem)).sum() == search.nodes.sum():
            break
    for node in np.flatnonzero(search.nodes & ~freed).tolist():
        stays.of_node[node] = [Stay(simulation.kept.get(node, Cause.UNSURE()))]
    for found in stays.of_node.values():
        for blocker, pod, _ in reversed(found):  # so that a pod's first blocker is the one that is listed
            if pod and found[0].pod:  # no pod is wanted from a node that stays for a reason of its own
                simulation.block(problem.eviction(pod), blocker)
    simulation.blocked = dict(
        sorted(simulation.blocked.items(), key=lambda each: (each[0].node, each[0].index))
    )

    bound = searches.bounding.bound
    report = Report(simulation, prices, assurance, notices=_notices(searches))
    were_empty = freed & ~problem.for_sale & (problem.packing.counts == 0)
    summary = report.summary(
        ConsolidationSummary,
        nodes_already_empty=[snapshot.nodes[node].name for node in np.flatnonzero(were_empty)],
        monthly_saving_bound=prices.monthly(bound) if problem.is_priced.any() else None,
        share_of_bound=share(problem.saving(freed), bound) if bound else 100,
    )
    rows = [
        report.node_row(
            node,
            ConsolidationNode,
            monthly_cost=(cost := prices.cost([problem.nodes[node]])) and cost.amount,
            stays_because=stays.because(node, advisor.worth_of_node(node)),
        )
        for node in report.node_places()
    ]
    more = {"obstacles": advisor.obstacles(), "remedies": advisor.remedies, "trade_offs": advisor.trade_offs}
    return report.plan(ConsolidationPlan, summary, nodes=rows, **more)


def _left_out(problem: NodeProblem) -> Mask:
    nodes = ~problem.simulation.cluster.present
    nodes[problem.simulation.removed_nodes()] = True
    return nodes


def _notices(searches: Searches) -> Iterator[Notice]:
    problem = searches.ranked[0].problem
    nodes, options = problem.simulation.cluster.nodes, problem.options
    configs = operator_configs(problem.simulation.cluster.snapshot.configs)
    if any("thresholdPriority" in str(each.data) for each in configs):
        message = (
            "The KubeDescheduler's priority threshold does not apply here. An opt-out annotation keeps a pod"
        )
        yield Notice("setting_not_honoured", message)
    if not problem.is_priced.any():
        message = "The nodes have no prices, so the plan frees the most nodes instead; give nodePrices"
        yield Notice("unpriced_nodes", message, "nodePrices")
    if options.node_selector and not nodes.selected(options.node_selector).any():
        yield Notice("no_node_selected", f"No node matches {describe(options.node_selector)}", "nodeSelector")
    if unmatched := [key for key in options.min_nodes if not nodes.selected(parse_selector(key)).any()]:
        yield Notice("no_node_selected", f"No node matches {some(unmatched)}", "minNodes")
    offered = {node.instance_type for node in searches.bounding.nodes if node.like}
    if unused := [kind.name for kind in options.node_types if kind.name not in offered]:
        why = "no node that may go has their zone, pool, architecture and kind of capacity"
        yield Notice("unused_prices", f"The types {some(unused)} cannot be bought: {why}", "nodeTypes")
    if options.survive == "zone" and len(set(nodes.domains(ZONE).of_node.tolist())) < 2:
        message = f"The nodes' {ZONE} labels show only one zone, whose loss strands every pod in any plan"
        yield Notice("one_zone", message, "survive")
