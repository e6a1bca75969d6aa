"""How many pods a set has, and for how long they run."""

from collections.abc import Sequence

import msgspec

from app.catalogs.money import MONTH
from app.errors import join_path
from app.pricing.findings import Findings
from app.pricing.manifest.pod_sets import PodSet
from app.pricing.quote.options import QuoteOptions
from app.pricing.quote.period import PricePeriod
from app.pricing.rating import JobRun
from app.pricing.reply import Scheduled
from app.pricing.schedules.runs import MONTHS_A_YEAR, RunCounter, Schedule
from app.pricing.tariff import SpecTable

ONE_NODE = "is priced for one node; set nodes to the number that it runs on"


class RunTime(msgspec.Struct, gc=False):
    pods: int  # at once
    seconds: Sequence[int]  # in each price period
    steps: list[str]
    yearly_seconds: int = MONTHS_A_YEAR * MONTH
    is_rounded: bool = False  # whether the minimum and the increment are already in the seconds
    is_summed: bool = False  # whether the seconds are those of all pods together, not of each
    scale: tuple[int, int] | None = None  # an autoscaler's least and most pods
    schedule: Scheduled | None = None

    @property
    def copies(self) -> int:
        """How many times the seconds are billed."""
        return 1 if self.is_summed else self.pods

    @property
    def copies_range(self) -> tuple[int, int]:
        """The same, with an autoscaler at its least and at its most."""
        return self.scale or (self.copies, self.copies)


def run_time(
    pods: PodSet,
    options: QuoteOptions,
    periods: Sequence[PricePeriod],
    tables: Sequence[SpecTable],
    counter: RunCounter,
    findings: Findings,
) -> RunTime:
    """`tables` has the pod's family in each period, which may have a minimum of its own."""
    count, steps = _count_pods(pods, options, findings)
    time = RunTime(count, [period.seconds for period in periods], steps)
    if pods.suspended:
        return RunTime(0, time.seconds, ["It is suspended, so it runs no pods"])
    if pods.scale:
        time.scale = pods.scale[0] * pods.pods_per_replica, pods.scale[1] * pods.pods_per_replica
    job = _job_run(pods, count, options)
    if pods.kind == "CronJob":
        if (schedule := _schedule_to_price(pods, job, options, findings)) and job:
            _run_on_schedule(time, schedule, job, periods, tables, counter)
    elif job and options.run_seconds and pods.kind != "Pod":
        _run_once(time, job, tables)
    elif job:
        _stop_at_deadline(time, job.seconds)
    elif pods.batch:
        steps.append("Time: it is taken to run for the whole period; set runSeconds to price one run")
    if not time.is_rounded and (billed := tables[0].billed_seconds(run := sum(time.seconds))) != run:
        steps.append(f"Time: {run} s is billed as {billed} s, by the minimum and increment")
    return time


def _count_pods(pods: PodSet, options: QuoteOptions, findings: Findings) -> tuple[int, list[str]]:
    if pods.per_node:
        return _count_nodes(pods, options, findings)
    replicas, steps = pods.scaled_replicas(), []
    if options.replicas is not None and pods.is_scalable:
        replicas = options.replicas
    elif replicas != pods.replicas:
        steps.append(f"Pods: the autoscaler brings {pods.replicas} to {replicas}")
    if pods.pods_per_replica != 1:
        steps.append(f"Pods: {replicas} x {pods.pods_per_replica} = {replicas * pods.pods_per_replica}")
    return replicas * pods.pods_per_replica, steps


def _count_nodes(pods: PodSet, options: QuoteOptions, findings: Findings) -> tuple[int, list[str]]:
    if options.nodes is not None:
        return options.nodes, [f"Pods: one on each of {options.nodes} nodes"]
    if options.replicas is not None:
        return options.replicas, []
    if pods.nodes_seen is not None:
        return pods.nodes_seen, [f"Pods: its status says that it runs on {pods.nodes_seen} nodes"]
    findings.warn("daemonset_one_node", pods.path, f"{pods.subject} {ONE_NODE}")
    return 1, []


def guesses_nodes(pods: PodSet, options: QuoteOptions) -> bool:
    return pods.per_node and options.nodes is options.replicas is pods.nodes_seen is None


def _job_run(pods: PodSet, count: int, options: QuoteOptions) -> JobRun | None:
    """None if the pods run without end, or for a time that is not known."""
    if not (batch := pods.batch):
        return None
    deadline = None if batch.deadline_seconds is None else batch.deadline_seconds + batch.lingers_seconds
    if options.run_seconds is None or pods.kind == "Pod":
        return None if deadline is None else JobRun(deadline)
    if count and (batch.completions or 0) > count:
        return JobRun(options.run_seconds, count, batch.completions or 0, deadline)
    return JobRun(options.run_seconds + batch.lingers_seconds, deadline=deadline)


def _schedule_to_price(
    pods: PodSet, job: JobRun | None, options: QuoteOptions, findings: Findings
) -> Schedule | None:
    path = join_path(pods.path, "spec.schedule")
    if options.run_seconds and not pods.schedule:
        findings.refuse(path, "runSeconds needs a schedule; write one such as '0 2 * * *'")
    elif not (job and pods.schedule):
        message = "is priced as one run that lasts the whole period; set runSeconds to price its schedule"
        findings.warn("cronjob_one_run", path, f"{pods.subject} {message}")
    elif not options.run_seconds:
        message = f"is priced as if each run lasted until its deadline of {job.seconds} s; set runSeconds"
        findings.warn("priced_at_deadline", path, f"{pods.subject} {message}")
    return None if findings.faults else pods.schedule  # a fault may be in this schedule


def _run_on_schedule(
    time: RunTime,
    schedule: Schedule,
    job: JobRun,
    periods: Sequence[PricePeriod],
    tables: Sequence[SpecTable],
    counter: RunCounter,
) -> None:
    seconds, count = [], 0
    for period, table in zip(periods, tables, strict=True):
        start = int(period.start.timestamp()) + bool(period.start.microsecond)
        runs = counter.between(schedule, job.seconds, start, start + period.seconds)
        seconds.append(job.billed_seconds(runs, table))
        count += sum(runs.values())
    yearly_runs = counter.in_a_year(schedule, job.seconds)
    _bill_runs(time, job, seconds, job.billed_seconds(yearly_runs, tables[0]))
    time.schedule = Scheduled(schedule.cron, schedule.time_zone, count, job.seconds)
    time.steps += [
        f"Runs: '{schedule.cron}' ({schedule.time_zone}, concurrency {schedule.policy}) "
        f"starts {count} in the period, of up to {job.seconds} s each, billed as {sum(seconds)} s",
        f"Monthly: a twelfth of a year's {sum(yearly_runs.values())} runs, billed as {time.yearly_seconds} s",
    ]


def _run_once(time: RunTime, job: JobRun, tables: Sequence[SpecTable]) -> None:
    billed = job.billed_seconds({job.seconds: 1}, tables[0])
    _bill_runs(time, job, [billed] + [0] * (len(tables) - 1), MONTHS_A_YEAR * billed)
    time.steps.append(
        f"Time: it runs once, for {job.seconds} s, billed as {billed} s; a month holds that one run"
    )


def _bill_runs(time: RunTime, job: JobRun, seconds: list[int], yearly_seconds: int) -> None:
    time.seconds, time.yearly_seconds, time.is_rounded = seconds, yearly_seconds, True
    if job.completions > job.parallelism:
        time.is_summed, time.scale = True, None
        time.steps.append(
            f"Pods: {job.completions} completions of {job.pod_seconds} s, {job.parallelism} at a time"
        )


def _stop_at_deadline(time: RunTime, deadline: int) -> None:
    seconds, left = [], deadline
    for length in time.seconds:
        seconds.append(min(length, left))
        left -= seconds[-1]
    time.seconds, time.yearly_seconds = seconds, MONTHS_A_YEAR * min(deadline, MONTH)
    time.steps.append(f"Time: activeDeadlineSeconds ends it after {deadline} s, and it runs once")
