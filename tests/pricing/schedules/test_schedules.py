from datetime import UTC, datetime, timedelta

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from app.pricing.schedules import cron
from app.settings import Limits
from tests.support.manifests import NOW, codes, cron_job, item, priced, refusal

DAY = 86400


def runs(schedule, start="2030-01-01T00:00:00Z", seconds=DAY, run=60, **spec):
    return item(cron_job(schedule, **spec), start=start, durationSeconds=seconds, runSeconds=run)["schedule"][
        "runs"
    ]


def test_without_run_seconds_a_cron_job_is_one_run_with_a_warning():
    reply = priced(cron_job("*/5 * * * *"))
    assert (reply["total"], codes(reply)) == ("0.22", ["cronjob_one_run"])


def test_a_cron_job_is_billed_for_each_run():
    reply = priced(cron_job("0 */6 * * *"), durationSeconds=DAY, runSeconds=1800)
    assert (reply["total"], reply["monthlyTotal"], reply["warnings"]) == ("0.44", "13.38", [])


def test_each_run_is_rounded_up_to_the_minimum():
    short, minute = (priced(cron_job("* * * * *"), "aws-fargate", runSeconds=run) for run in (5, 60))
    assert short["exactTotal"] == minute["exactTotal"] != "0.00"


@pytest.mark.parametrize(
    ("schedule", "in_a_year"),
    [
        ("@hourly", 8760),
        ("@daily", 365),
        ("@weekly", 52),
        ("@monthly", 12),
        ("@yearly", 1),
        ("@every 90m", 5840),
        ("0 9 ? * mon-fri", 261),
        ("0 0 31 2 *", 0),
        ("0 0 * * 1/2", 156),  # Monday, Wednesday and Friday, but not Sunday as 7
        ("0 0 13 * FRI", 62),  # either day will do
        ("0 0 */31 * FRI", 61),  # a star with a step is a restriction like any other
    ],
)
def test_schedules_are_read_as_kubernetes_reads_them(schedule, in_a_year):
    assert runs(schedule, seconds=365 * DAY) == in_a_year


def test_a_period_holds_a_run_at_its_start_but_not_one_at_its_end():
    assert runs("0 0 * * *") == 1
    assert runs("0 0 * * *", "2030-01-01T00:00:00.5Z", DAY - 1) == 0


def test_the_schedule_is_read_in_its_time_zone():
    assert runs("0 8 * * *", seconds=3600) == 0
    assert runs("0 8 * * *", seconds=3600, timeZone="Asia/Shanghai") == 1
    assert runs("CRON_TZ=Asia/Shanghai 0 8 * * *", seconds=3600) == 1


@pytest.mark.parametrize(
    ("schedule", "start", "hours", "expected"),
    [
        ("30 2 * * *", "2030-03-10T00:00:00-05:00", 23, 0),
        ("30 1 * * *", "2030-11-03T00:00:00-04:00", 25, 2),
        ("@hourly", "2030-03-10T00:00:00-05:00", 23, 23),
        ("@hourly", "2030-11-03T00:00:00-04:00", 25, 25),
    ],
)
def test_a_skipped_hour_does_not_fire_and_a_repeated_one_fires_twice(schedule, start, hours, expected):
    assert runs(schedule, start, hours * 3600, timeZone="America/New_York") == expected


@pytest.mark.parametrize(
    ("spec", "count", "amount"),
    [
        ({"concurrencyPolicy": "Allow"}, 24, "7.92"),
        ({"concurrencyPolicy": "Replace"}, 24, "5.28"),
        ({"concurrencyPolicy": "Forbid"}, 16, "5.28"),  # a missed run starts as soon as it can
        ({"concurrencyPolicy": "Forbid", "startingDeadlineSeconds": 60}, 12, "3.96"),
    ],
)
def test_runs_that_overlap_follow_the_concurrency_policy(spec, count, amount):
    quoted = item(cron_job("@hourly", **spec), durationSeconds=DAY, runSeconds=5400)
    assert (quoted["schedule"]["runs"], quoted["amount"]) == (count, amount)


def test_ten_years_of_minutes_are_counted_by_the_day():
    manifest = cron_job("* * * * *", concurrencyPolicy="Forbid", timeZone="Europe/Berlin")
    limits = Limits(max_schedule_steps=1_500_000)
    quoted = item(manifest, durationSeconds=3650 * DAY, runSeconds=30, limits=limits)
    assert quoted["schedule"]["runs"] == 3650 * 1440


def test_too_much_counting_is_refused_by_name():
    manifest = cron_job("@every 1s", concurrencyPolicy="Forbid")
    assert "PODPLAN_MAX_SCHEDULE_STEPS" in refusal(manifest, durationSeconds=3650 * DAY, runSeconds=5).detail


@pytest.mark.parametrize(
    ("manifest", "path"),
    [
        *(
            (cron_job(text), "spec.schedule")
            for text in ("* * * *", "61 * * * *", "0 0 L * *", "*/0 * * * *", "@often", None)
        ),
        (cron_job("@daily", timeZone="Asia/Shangai"), "spec.timeZone"),
        (cron_job("@daily", concurrencyPolicy="forbid"), "spec.concurrencyPolicy"),
    ],
)
def test_a_bad_schedule_is_refused_at_its_field(manifest, path):
    assert [fault.path for fault in refusal(manifest, runSeconds=60).faults] == [path]


@given(
    st.tuples(
        *map(
            st.sampled_from,
            (["0", "*/20", "5-7"], ["*", "3,15"], ["*", "1-10"], ["*", "JAN"], ["*", "0", "2-4"]),
        )
    ),
    st.integers(0, 60 * DAY),
    st.integers(1, 10 * DAY),
)
def test_counting_by_the_day_agrees_with_stepping_through_the_firings(fields, offset, seconds):
    start, schedule = NOW + timedelta(seconds=offset), " ".join(fields)
    firings, expected = CronSim(schedule, start - timedelta(seconds=1)), 0
    while next(firings, datetime.max.replace(tzinfo=UTC)) < start + timedelta(seconds=seconds):
        expected += 1
    assert runs(schedule, start.isoformat(), seconds) == expected


def test_a_bad_time_zone_is_compared_with_the_known_ones_once(monkeypatch):
    calls = []
    monkeypatch.setattr(cron, "suggestion", lambda name, zones: calls.append(name) or "")
    jobs = [cron_job("@daily", timeZone="Asia/Nowhere") | {"metadata": {"name": n}} for n in range(1000)]
    assert (len(refusal(jobs).faults), calls) == (1000, ["Asia/Nowhere"])
