"""`podplan consolidate`."""

from typing import Any

import click

from app.cli import flags
from app.cli.flags import api_flag
from app.cli.planning import run_planner, shared_flags
from app.planning.consolidation.reply import ConsolidationPlan


@click.command(cls=flags.ApiCommand, schema="app.planning.consolidation.options:ConsolidationOptionsSchema")
@api_flag("nodeSelector", "-l", "--node-selector", metavar="SELECTOR")
@api_flag("maxFill", "--max-fill", metavar="PERCENT")
@api_flag("survive", "--survive", metavar="node|zone")
@api_flag("maxEvictions", "--max-evictions", metavar="N")
@api_flag("maxUnavailablePerWorkload", "--max-unavailable-per-workload", metavar="N|N%")
@api_flag("moveSystemPods", "--move-system-pods/--no-move-system-pods")
@api_flag("evictPodsWithPVC", "--evict-pods-with-pvc/--no-evict-pods-with-pvc")
@api_flag("evictPodsWithLocalStorage", "--evict-pods-with-local-storage/--no-evict-pods-with-local-storage")
@api_flag("evictJobs", "--evict-jobs/--no-evict-jobs")
@api_flag("allowDowntime", "--allow-downtime/--no-allow-downtime")
@api_flag("now", "--now", metavar="TIME")
@shared_flags
def consolidate(**given: Any) -> None:
    """Choose the nodes whose removal saves the most.

    Each FILE is as for podplan plan. With -o script, it prints a script that cordons and empties them.
    """
    run_planner("/consolidation-plan", "app.planning.requests:consolidation_plan", given, ConsolidationPlan)
