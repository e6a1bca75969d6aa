"""How many pods a set has, and for how long they run."""

from collections.abc import Sequence

import msgspec

from app.catalogs.money import MONTH
from app.errors import join_path
from app.pricing.findings import Findings
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.quote.options import QuoteOptions
from app.pricing.quote.period import PricePeriod
from app.pricing.reply import Scheduled
from app.pricing.schedules.runs import MONTHS_A_YEAR, RunCounter, Runs, Schedule
from app.pricing.tariff import Tariff


class RunTime(msgspec.Struct, gc=False):
    pods: int
    seconds: Sequence[int]  # for one pod, in each price period
    steps: Sequence[str] = ()
    yearly_seconds: int = MONTHS_A_YEAR * MONTH
    schedule: Scheduled | None = None  # with a schedule, each run has already been rounded up


def run_time(
    pods: PodSet,
    options: QuoteOptions,
    periods: Sequence[PricePeriod],
    counter: RunCounter,
    findings: Findings,
) -> RunTime:
    count, steps = _count_pods(pods, options, findings)
    seconds = [period.seconds for period in periods]
    if pods.suspended:
        return RunTime(0, seconds, ["It is suspended, so it runs no pods"])
    if pods.kind == "CronJob":
        path = join_path(pods.path, "spec.schedule")
        if options.run_seconds is None:
            message = "is priced as one run that lasts the whole period; set runSeconds to price its schedule"
            findings.warn("cronjob_one_run", path, f"{pods.subject} {message}")
        elif not pods.schedule:
            findings.refuse(path, "runSeconds needs a schedule; write one such as '0 2 * * *'")
        elif not findings.faults:  # one of them may be in this schedule
            return _scheduled(count, pods.schedule, options.run_seconds, periods, counter)
    if (billed := periods[0].tariff.billed_seconds(sum(seconds))) != sum(seconds):
        steps.append(f"Time: {sum(seconds)} s is billed as {billed} s, by the minimum and increment")
    return RunTime(count, seconds, steps)


def _count_pods(pods: PodSet, options: QuoteOptions, findings: Findings) -> tuple[int, list[str]]:
    if pods.kind == "DaemonSet" and options.nodes is not None:
        return options.nodes, [f"Pods: one on each of {options.nodes} nodes"]
    if options.replicas is not None:
        return options.replicas, []
    if pods.kind == "DaemonSet":
        seen = "" if pods.nodes_seen is None else f" (its status says {pods.nodes_seen})"
        message = f"{pods.subject} is priced for one node; set nodes to the number that it runs on{seen}"
        findings.warn("daemonset_one_node", pods.path, message)
    elif pods.scale and pods.replicas:  # an autoscaler leaves a workload at 0 alone
        count = min(max(pods.replicas, pods.scale[0]), pods.scale[1])
        if count != pods.replicas:
            return count, [f"Pods: the autoscaler brings {pods.replicas} to {count}"]
    return pods.replicas, []


def _scheduled(
    pods: int, schedule: Schedule, run_seconds: int, periods: Sequence[PricePeriod], counter: RunCounter
) -> RunTime:
    seconds, count = [], 0
    for period in periods:
        start = int(period.start.timestamp()) + bool(period.start.microsecond)
        runs = counter.between(schedule, run_seconds, start, start + period.seconds)
        seconds.append(_billed(runs, period.tariff))
        count += sum(runs.values())
    yearly = _billed(counter.in_a_year(schedule, run_seconds), periods[0].tariff)
    step = (
        f"Runs: '{schedule.cron}' ({schedule.time_zone}, concurrency {schedule.policy}) "
        f"starts {count} in the period, of up to {run_seconds} s each, billed as {sum(seconds)} s"
    )
    scheduled = Scheduled(schedule.cron, schedule.time_zone, count, run_seconds)
    return RunTime(pods, seconds, [step], yearly, scheduled)


def _billed(runs: Runs, tariff: Tariff) -> int:
    return sum(tariff.billed_seconds(seconds) * count for seconds, count in runs.items())
