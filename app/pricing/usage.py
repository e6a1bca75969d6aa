"""How many pods a workload runs, and for how many billed seconds."""

from collections.abc import Sequence

import msgspec

from app.catalogs.money import MONTH
from app.errors import join_path
from app.pricing.findings import Findings
from app.pricing.options import QuoteOptions
from app.pricing.period import Span
from app.pricing.reply import Scheduled
from app.pricing.runs import MONTHS_A_YEAR, RunCounter, Runs, Timetable
from app.pricing.tariff import Tariff
from app.pricing.workloads import Workload


class Usage(msgspec.Struct, gc=False):
    pods: int
    seconds: Sequence[int]  # billed for one pod, in each span
    yearly_seconds: int = MONTHS_A_YEAR * MONTH
    steps: Sequence[str] = ()
    schedule: Scheduled | None = None


class Meter:
    """Measures the workloads of one request."""

    __slots__ = ("_counter", "_options", "_seconds", "_spans", "_steps")

    def __init__(self, options: QuoteOptions, spans: Sequence[Span], counter: RunCounter) -> None:
        self._options = options
        self._spans = spans
        self._counter = counter
        self._seconds = [span.seconds for span in spans] if len(spans) > 1 else [options.duration_seconds]
        self._steps: tuple[str, ...] = ()
        # A pod that runs through a price change is still one run: it is rounded once, at its end.
        billed = spans[0].tariff.billed_seconds(options.duration_seconds)
        if extra := billed - options.duration_seconds:
            self._seconds[-1] += extra
            self._steps = (
                f"Time: {options.duration_seconds} s is billed as {billed} s, by the minimum and increment",
            )

    def usage(self, workload: Workload, findings: Findings) -> Usage:
        pods, steps = self._pods(workload, findings)
        if workload.suspended:
            return Usage(0, self._seconds, steps=["It is suspended, so it runs no pods"])
        if workload.kind == "CronJob":
            path = join_path(workload.path, "spec.schedule")
            if self._options.run_seconds is None:
                message = (
                    "is priced as one run that lasts the whole period; set runSeconds to price its schedule"
                )
                findings.warn("cronjob_one_run", path, f"{workload.subject} {message}")
            elif not workload.timetable:
                findings.refuse(path, "runSeconds needs a schedule; write one such as '0 2 * * *'")
            elif not findings.faults:  # one of them may be in this schedule
                return self._scheduled(pods, workload.timetable, self._options.run_seconds)
        return Usage(pods, self._seconds, steps=steps + self._steps)

    def _pods(self, workload: Workload, findings: Findings) -> tuple[int, tuple[str, ...]]:
        options = self._options
        if workload.kind == "DaemonSet" and options.nodes is not None:
            return options.nodes, (f"Pods: one on each of {options.nodes} nodes",)
        if options.replicas is not None:
            return options.replicas, ()
        if workload.kind == "DaemonSet":
            seen = "" if workload.nodes_seen is None else f" (its status says {workload.nodes_seen})"
            message = (
                f"{workload.subject} is priced for one node; set nodes to the number that it runs on{seen}"
            )
            findings.warn("daemonset_one_node", workload.path, message)
        elif workload.scale and workload.replicas:  # an autoscaler leaves a workload at 0 alone
            least, most = workload.scale
            pods = min(max(workload.replicas, least), most)
            if pods != workload.replicas:
                return pods, (f"Pods: the autoscaler brings {workload.replicas} to {pods}",)
        return workload.replicas, ()

    def _scheduled(self, pods: int, timetable: Timetable, run_seconds: int) -> Usage:
        seconds, count = [], 0
        for span in self._spans:
            start = int(span.start.timestamp()) + bool(span.start.microsecond)
            runs = self._counter.between(timetable, run_seconds, start, start + span.seconds)
            seconds.append(_billed(runs, span.tariff))
            count += sum(runs.values())
        yearly = _billed(self._counter.in_a_year(timetable, run_seconds), self._spans[0].tariff)
        step = (
            f"Runs: '{timetable.schedule}' ({timetable.time_zone}, concurrency {timetable.policy}) "
            f"starts {count} in the period, of up to {run_seconds} s each, billed as {sum(seconds)} s"
        )
        return Usage(
            pods,
            seconds,
            yearly,
            [step],
            Scheduled(timetable.schedule, timetable.time_zone, count, run_seconds),
        )


def _billed(runs: Runs, tariff: Tariff) -> int:
    return sum(tariff.billed_seconds(seconds) * count for seconds, count in runs.items())
